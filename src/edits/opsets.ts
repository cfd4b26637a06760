// The same nodes under another opset, which may want a parameter as an operand where this one has an attribute.
import { freshName, namesOf } from "../graph/edit.js";
import { allGraphs, everywhere } from "../graph/form.js";
import { allNodes, type Attribute, type Node } from "../graph/graph.js";
import { NEWEST_OPSET, signatureOf, versionsOf } from "../graph/signature.js";
import { OLDEST_OPSET, SETTLED_OPSET } from "../ops/old-opsets.js";
import type { DType } from "../tensor/dtype.js";
import { numbersOf, type Tensor, tensorOf } from "../tensor/tensor.js";
import type { Recipe } from "../oracles/recipe.js";
import type { Specimen } from "./reducer.js";
import { ofCase } from "./setting.js";
import type { Variation } from "./variation.js";

/** The parameters that got another name when they became operands. */
const OPERAND_NAMES: Readonly<Record<string, string>> = { value: "constant_value", k: "K" };

function operandFor(name: string, value: Attribute, dtype: DType): Tensor {
  const numbers = [value as number | number[]].flat();
  const shape = typeof value === "number" && name !== "k" ? [] : [numbers.length];
  return tensorOf(
    dtype,
    shape,
    numbers.map((own) => (dtype === "int64" && own >= 2 ** 63 ? 2n ** 63n - 1n : own)),
  );
}

export function underOpset(specimen: Specimen, opset: number): Recipe {
  const { graph, envelopes } = specimen;
  const taken = namesOf(graph);
  const stored = new Map(allGraphs(graph).flatMap(({ constants }) => [...constants]));
  const added = new Map<string, Tensor>();
  function converted(node: Node): Node {
    const [from, to] = [signatureOf(node.op, graph.opset), signatureOf(node.op, opset)];
    if (!from || !to || from === to) return node;
    const [inputs, attrs] = [[...node.inputs], { ...node.attrs }];
    const positionOf = (name: string, { inputs: operands } = to): number =>
      operands.findIndex((operand) => operand.name === (OPERAND_NAMES[name] ?? name));
    for (const [name, { type }] of to.attrs) {
      const tensor = stored.get(inputs[positionOf(name, from)]);
      if (!tensor) continue;
      const numbers = [...numbersOf(tensor)].map((own) => (type.startsWith("f") ? Math.fround(own) : own));
      attrs[name] = type.endsWith("s") ? numbers : numbers[0];
      inputs[positionOf(name, from)] = "";
    }
    for (const name of Object.keys(attrs).filter((own) => !to.attrs.has(own))) {
      const at = positionOf(name);
      if (at >= 0) {
        const dtype = from.attrs.get(name)?.type.startsWith("f") ? envelopes.get(inputs[0])?.dtype : "int64";
        added.set((inputs[at] = freshName("c", taken)), operandFor(name, attrs[name], dtype ?? "float32"));
      }
      if (at >= 0 || attrs[name] === from.defaults[name] || name === "num_outputs") delete attrs[name];
    }
    while (inputs.length > 0 && !inputs.at(-1)) inputs.pop();
    if (to.attrs.has("num_outputs") && inputs.length === 1) attrs.num_outputs = node.outputs.length;
    return { ...node, inputs: Array.from(inputs, (name) => name ?? ""), attrs };
  }
  const moved = everywhere(graph, (own) => ({ ...own, opset, nodes: own.nodes.map(converted) }));
  return { ...specimen, graph: { ...moved, constants: new Map([...moved.constants, ...added]) } };
}

export const oldOpset = ofCase(
  `each opset before ${SETTLED_OPSET}`,
  ({ graph }) => graph.opset < SETTLED_OPSET,
  (specimen) => [underOpset(specimen, SETTLED_OPSET)],
);

/** Optimizers and importers switch on these, whatever operators a model has. */
const LANDMARKS = [OLDEST_OPSET, 9, SETTLED_OPSET, 13, 18];

/** Most new versions of an operator only add types. */
const wordingOf = (op: string, opset: number): string => {
  const { inputs = [], attrs = [] } = signatureOf(op, opset) ?? {};
  return JSON.stringify([inputs.map(({ name }) => name), [...attrs]]);
};

/** On either side of each opset that words one of the graph's operators anew. */
export function opsetsAround(specimen: Specimen): number[] {
  const ops = [...new Set(allNodes(specimen.graph).map(({ op }) => op))];
  const edges = ops.flatMap((op) =>
    versionsOf(op).flatMap(({ since }) =>
      wordingOf(op, since) === wordingOf(op, since - 1) ? [] : [since - 1, since],
    ),
  );
  return [...new Set([...LANDMARKS, ...edges])]
    .filter((opset) => opset >= OLDEST_OPSET && opset <= NEWEST_OPSET && opset !== specimen.graph.opset)
    .filter((opset) => ops.every((op) => signatureOf(op, opset)?.deprecated === false))
    .sort((a, b) => a - b);
}

export const otherOpsets: Variation = (specimen) =>
  opsetsAround(specimen).map((opset) => () => [underOpset(specimen, opset)]);
