// What the generator draws for an edit.
import { type Specimen, withGraph } from "../edits/reducer.js";
import type { Drawer } from "../edits/variation.js";
import { freePrefix, namesOf } from "../graph/edit.js";
import { portOf } from "../graph/graph.js";
import { FEATURES, valueOf } from "../ops/draft.js";
import { subjectTypes } from "../ops/kin.js";
import { OPERATORS } from "../ops/table.js";
import type { Rng } from "../tensor/rng.js";
import { COMMON_OPS } from "./graph.js";
import { drawnOpsOf } from "./grow.js";
import { drawTensor } from "./inputs.js";
import { drawableTypes } from "./narrow-types.js";
import { Sketch } from "./sketch.js";
import type { CaseSpace } from "./space.js";

/** These have edits of their own, or would leave little to judge. */
const UNWANTED = new Set(["runtimeOperands", "nonFinite", "empty", "vectorSizes"]);
const FEATURE_CHANCE = 0.15;

export function drawerOf(rng: Rng, { support, ops, dtypes = drawableTypes(support) }: CaseSpace): Drawer {
  const features = new Set(FEATURES.filter((feature) => !UNWANTED.has(feature) && rng.chance(FEATURE_CHANCE)));
  const around: Drawer["around"] = (specimen: Specimen, op, name) => {
    const [{ graph, lookup }, { draw, takes } = { draw: undefined, takes: undefined }] = [specimen, OPERATORS.get(op)];
    const [x, [least, most]] = [lookup(name), takes?.ranks ?? [0, 5]];
    if (!draw || !x || x.container || x.shape.length < least || x.shape.length > most) return undefined;
    if (!subjectTypes(op, graph.opset).includes(x.dtype)) return undefined;
    const prefix = freePrefix("d_", [...namesOf(graph)]);
    const sketch = new Sketch(rng, { opset: graph.opset, support, dtypes, features }, prefix, lookup);
    sketch.isOuterConstant = (value) => graph.constants.has(value);
    const added = sketch.attempt(() => {
      const drawn = draw(sketch, valueOf(name, x));
      return drawn && sketch.add(op, drawn, true);
    });
    if (!added) return undefined;
    const recipe = withGraph(specimen, {
      inputs: [...graph.inputs, ...[...sketch.inputs].map(([input, tensor]) => portOf(input, tensor))],
      constants: new Map([...graph.constants, ...sketch.constants]),
      nodes: [...graph.nodes, ...sketch.nodes],
    });
    return [{ ...recipe, inputs: new Map([...specimen.inputs, ...sketch.inputs]) }, sketch.nodes.at(-1)!];
  };
  return {
    rng,
    around,
    tensor: (dtype, shape) => drawTensor(rng, dtype, shape, (feature) => features.has(feature as never)),
    operator: () => rng.pick(ops ?? (rng.chance(0.5) ? COMMON_OPS : drawnOpsOf(support))),
  };
}
