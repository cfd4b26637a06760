// One fault often shows through many operators: in the code that a family shares, or after any bystander. Trying the
// plainest relative makes those one finding.
import { namesOf } from "../graph/edit.js";
import { portOf, producerOf, readsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { FUNCTIONS } from "../ops/elementary.js";
import { OPERATORS } from "../ops/table.js";
import { middleOf } from "../tensor/envelope.js";
import type { Recipe } from "../oracles/recipe.js";
import { hasLongSide } from "./long-sides.js";
import { type Reducer, withGraph } from "./reducer.js";
import { replacing } from "./structure.js";

const MOST_TRIED = 12;

export const plainOperators: Reducer = function* (specimen) {
  const { nodes, opset } = specimen.graph;
  // Two relatives that both fail when long may have a threshold and a fault each.
  if (hasLongSide(specimen)) return;
  for (const node of nodes.slice(-MOST_TRIED)) {
    const family = OPERATORS.get(node.op)?.family;
    // A lone elementwise node has a kernel of its own, and two such faults on one input are still two.
    if (!family || (nodes.length === 1 && family.ownKernels)) continue;
    for (const op of family.plainest) {
      if (op === node.op) break;
      const attrs = Object.entries(node.attrs).filter(([name]) => signatureOf(op, opset)?.attrs.has(name));
      yield replacing(specimen, node, { ...node, op, attrs: Object.fromEntries(attrs) });
    }
  }
};

/** A fault may need an operand to be computed, or a result to be read, by no matter what. Abs then stands in. */
export const standIns: Reducer = function* (specimen) {
  const { graph, inputs, envelopes } = specimen;
  if (graph.nodes.length === 1 || hasLongSide(specimen)) return;
  const [read, names] = [new Set(graph.nodes.flatMap(readsOf)), namesOf(graph)];
  for (const node of graph.nodes.slice(-MOST_TRIED)) {
    const [result] = node.outputs;
    if (FUNCTIONS.plainest.includes(node.op) || !envelopes.has(result)) continue;
    const reading = (operand: string): Recipe =>
      replacing(specimen, node, { op: "Abs", inputs: [operand], outputs: [result], attrs: {} });
    if (!read.has(result)) {
      yield* node.inputs.filter((operand) => producerOf(graph, operand)).map(reading);
      continue;
    }
    const [name, tensor] = [`${result}_fed`, middleOf(envelopes.get(result)!)];
    if (names.has(name)) continue;
    const fed = withGraph(reading(name), { inputs: [...graph.inputs, portOf(name, tensor)] });
    yield { ...fed, inputs: new Map(inputs).set(name, tensor) };
  }
};
