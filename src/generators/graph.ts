import { pruned } from "../graph/edit.js";
import { allNodes, type Graph, inputsOf, readsOf } from "../graph/graph.js";
import { type Feature, FEATURES, type Value } from "../ops/draft.js";
import { SETTLED_OPSET } from "../ops/old-opsets.js";
import type { DType } from "../tensor/dtype.js";
import type { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import type { Tensors } from "../tensor/tensor.js";
import { need } from "./builder.js";
import { drawNode, drawnOpsOf, type Growth, needUseful, subjectFor } from "./grow.js";
import { LargeSketch } from "./large/sketch.js";
import { asOutput, drawableTypes, isNarrow, portTypeOf } from "./narrow-types.js";
import { mutated } from "./patterns/mutate.js";
import { PATTERNS } from "./patterns/table.js";
import { repeated } from "./replay.js";
import { Sketch } from "./sketch.js";
import { type CaseSpace, isExcluded } from "./space.js";

export interface FedGraph {
  readonly graph: Graph;
  readonly inputs: Tensors;
}

const FEATURE_CHANCES: Partial<Record<Feature, number>> = {
  empty: 0.04,
  nonFinite: 0.08,
  runtimeOperands: 0.1,
  constantData: 0.08,
  square: 0.22,
  negativeAxes: 0.4,
  richSubgraphs: 0.5,
  smallIntegers: 0.2,
};
const COMMON_TYPES: readonly DType[] = [
  ...Array<DType>(9).fill("float32"),
  ...Array<DType>(4).fill("float16"),
  "float64",
  "float64",
  "int32",
  "int64",
  "int64",
];
/** The share of cases that may have bfloat16, float8 and 4-bit integers, and the first opset that has them all. */
const NARROW_CHANCE = 0.08;
const NARROW_OPSET = 21;
/** The oldest opsets have few operators, and few models are left that use them. */
const OLD_OPSET_CHANCE = 0.05;
/** Real graphs are mostly made of these, and so are the optimizers' rules. */
export const COMMON_OPS =
  "Add Sub Mul Div MatMul Gemm Conv Relu Reshape Transpose Concat Split Slice Gather Cast ReduceSum ReduceMean Softmax Pad MaxPool Where Attention Attention".split(
    " ",
  );
const USUAL_NAMES = [...PATTERNS.keys()].filter((name) => !PATTERNS.get(name)!.onRequest);
const PATTERN_NAMES = USUAL_NAMES.filter((name) => !PATTERNS.get(name)!.isBlock);
const BLOCK_NAMES = USUAL_NAMES.filter((name) => PATTERNS.get(name)!.isBlock);
/** The share of patterns that are taken from those that the backend asks for. */
const REQUESTED_CHANCE = 0.4;
/** Who asks for fewer nodes than the default wants small graphs, and gets no blocks. */
export const takesBlocks = ({ nodes }: CaseSpace): boolean => nodes >= 10;
/** About as many nodes as the longest block has. */
const BLOCK_NODES = 40;
/** Half of all mutations don't apply to their pattern, or make it invalid. */
const PATTERN_TRIES = 6;

/** One graph in the making. */
export class Drawing {
  readonly sketch: Sketch;
  /** Values that become outputs although something reads them. */
  readonly shared: Value[] = [];
  readonly #growth: Growth;
  readonly #features: Set<Feature>;

  constructor(
    readonly rng: Rng,
    readonly space: CaseSpace,
    opset?: number,
    /** For a large case: about how many elements a new input has at most. */
    elements?: number,
  ) {
    const { support } = space;
    const newest = support.opsets[1];
    const oldest = Math.min(Math.max(support.opsets[0], SETTLED_OPSET), newest);
    const hasNarrow = rng.chance(NARROW_CHANCE);
    const dtypes = drawableTypes(support).filter(
      (dtype) => space.dtypes?.includes(dtype) ?? (hasNarrow || !isNarrow(dtype)),
    );
    const narrow = dtypes.filter(isNarrow);
    const features = new Set(FEATURES.filter((feature) => rng.chance(FEATURE_CHANCES[feature] ?? 0.14)));
    if (!support.dynamicShapes) features.delete("runtimeOperands");
    // The newer of two draws, as later opsets have more operators.
    const first =
      narrow.length > 0 && newest >= NARROW_OPSET && rng.chance(0.8) ? Math.max(oldest, NARROW_OPSET) : oldest;
    if (support.opsets[0] < oldest && rng.chance(OLD_OPSET_CHANCE))
      opset ??= rng.between(support.opsets[0], oldest - 1);
    opset ??= Math.max(rng.between(first, newest), rng.between(oldest - 4, newest));
    if (opset < SETTLED_OPSET) features.delete("negativeAxes");
    this.#features = features;
    const setting = { opset, support, dtypes, features };
    this.sketch = elements ? new LargeSketch(rng, setting, elements) : new Sketch(rng, setting);
    const common = COMMON_TYPES.filter((dtype) => dtypes.includes(dtype));
    this.#growth = {
      dtype: rng.pick(
        narrow.length > 0 && rng.chance(0.5) ? narrow : common.length > 0 && rng.chance(0.85) ? common : dtypes,
      ),
      loose: !elements && rng.chance(0.1),
      anyResult: space.ops !== undefined,
    };
  }

  addNode(op: string): boolean {
    const { sketch, space } = this;
    // A sequence takes several nodes, which must fit unless the user asked for its operators and nothing else is there.
    const most = space.ops && sketch.nodes.length === 0 ? Infinity : Math.max(space.nodes, sketch.nodes.length + 1);
    return (
      sketch.attempt(() => (drawNode(sketch, op, this.#growth) && sketch.nodes.length <= most) || undefined) ?? false
    );
  }

  /** Adds a pattern as it matches, or with one thing changed, if the graph then has at `most` so many nodes. */
  addPattern(name: string, nearMiss: boolean, twice = false, most = twice ? Infinity : this.space.nodes): boolean {
    const { sketch, rng, space } = this;
    if (isExcluded(space.support, name)) return false;
    const pattern = PATTERNS.get(name)!;
    const shared: Value[] = [];
    const added = sketch.attempt(() => {
      const [nodes, values] = [sketch.nodes.length, sketch.values.length];
      const x = subjectFor(sketch, pattern.dtypes, this.#growth, pattern.ranks);
      const build = (): Value => pattern.build(sketch, x);
      const changed = rng.below(rng.pick(pattern.isBlock ? [9, BLOCK_NODES / 2, BLOCK_NODES] : [1, 2, 3, 9]));
      const once = nearMiss ? mutated(sketch, changed, (value) => shared.push(value), build) : build();
      const result = twice ? repeated(sketch, sketch.nodes.slice(nodes), once) : once;
      const fresh = sketch.nodes.slice(nodes);
      need(pattern.isBlock || sketch.nodes.length <= most);
      need(
        [...sketch.inputs.values()].every(
          ({ dtype }) => space.dtypes?.some((own) => portTypeOf(space.support, own) === dtype) ?? true,
        ),
      );
      need(fresh.every(({ op }) => space.ops?.includes(op) ?? true));
      needUseful(sketch, [result], this.#growth);
      needUseful(
        sketch,
        sketch.values
          .slice(values)
          .filter(({ name: value, container }) => !container && fresh.some(({ outputs }) => outputs.includes(value))),
        { ...this.#growth, loose: true },
      );
      return true;
    });
    if (added) this.shared.push(...shared);
    return added ?? false;
  }

  /** Adds nodes and patterns until there are as many nodes as the space asks for. */
  fill(): void {
    const { sketch, rng, space } = this;
    const all = space.ops ?? drawnOpsOf(space.support);
    // A case that keeps to a few operators repeats them, and pairs them up, far more often.
    const favourites = space.ops ?? (rng.chance(0.5) ? COMMON_OPS : range(8).map(() => rng.pick(all)));
    // Few operators take float8 or 4-bit integers, so chance alone seldom leads to them.
    if (sketch.setting.dtypes.some(isNarrow) && rng.chance(0.6)) this.addPattern("narrowAndBack", rng.chance(0.3));
    for (let tries = 0; sketch.nodes.length < space.nodes && tries < 30 * space.nodes; tries++) {
      if (rng.chance(0.1)) this.addPattern(rng.pick(this.#patternNames()), rng.chance(0.6));
      else this.addNode(rng.pick(rng.chance(0.35) ? favourites : all));
    }
  }

  addAnyPattern(): void {
    this.#addOneOf(this.#patternNames(), this.rng.chance(0.65), takesBlocks(this.space) && this.rng.chance(0.05));
  }

  /** Fills the graph with patterns alone, nearly all of them near misses. The last one may overshoot. */
  addNearMisses(): void {
    const { sketch, rng, space } = this;
    // A wrong axis or a swapped operand leaves a graph valid only where sides are equal.
    if (rng.chance(0.5)) this.#features.add("square");
    let [name, length] = ["", 0];
    for (let tries = 0; sketch.nodes.length < space.nodes && tries < space.nodes; tries++) {
      // A long pattern has more ways to miss than a short one, so it often comes again.
      if (!rng.chance(length / space.nodes)) name = rng.pick(this.#patternNames());
      const before = sketch.nodes.length;
      const isAdded = this.#addOneOf([name], rng.chance(0.85), false, Infinity);
      length = sketch.nodes.length - before;
      // What follows may hide a wrong value, as a Relu or a maximum does.
      if (isAdded && rng.chance(0.4)) this.shared.push(sketch.values.at(-1)!);
    }
  }

  addAnyBlock(): void {
    this.#addOneOf(BLOCK_NAMES, this.rng.chance(0.5), this.rng.chance(0.25));
  }

  #patternNames(): readonly string[] {
    const requested = this.space.support.patterns?.filter((name) => PATTERNS.has(name) && !PATTERNS.get(name)!.isBlock);
    return requested?.length && this.rng.chance(REQUESTED_CHANCE) ? requested : PATTERN_NAMES;
  }

  #addOneOf(names: readonly string[], nearMiss: boolean, twice: boolean, most?: number): boolean {
    const name = this.rng.pick(names);
    return range(PATTERN_TRIES).some(() => this.addPattern(name, nearMiss, twice, most));
  }

  /** What nothing reads becomes an output, and now and then something else too. */
  finish(): FedGraph | undefined {
    const { sketch, rng } = this;
    const read = new Set(allNodes(sketch.graph([])).flatMap(readsOf));
    const produced = new Set(sketch.nodes.flatMap(({ outputs }) => outputs));
    const isOutput = (value: Value): boolean =>
      produced.has(value.name) &&
      !value.container &&
      (!read.has(value.name) || this.shared.includes(value) || rng.chance(0.3 / Math.max(10, sketch.nodes.length)));
    const outputs = sketch.values
      .filter(isOutput)
      .flatMap((value) => asOutput(sketch, value) ?? [])
      .filter(({ dtype }) => sketch.support.dtypes.includes(dtype));
    const graph = pruned(sketch.graph(outputs));
    return outputs.length > 0 ? { graph, inputs: inputsOf(graph, sketch.inputs) } : undefined;
  }
}
