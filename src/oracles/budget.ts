// What bounding a node will cost, estimated from shapes alone. The estimate is the same on every machine, so that a
// verdict doesn't depend on how busy it is.
import { type Graph, type Node, readsOf } from "../graph/graph.js";
import { nodeLabel } from "../graph/text.js";
import { InputError } from "../tensor/input-error.js";
import { type Shape, sizeOf } from "../tensor/shape.js";

/** What equifuzz may spend on the envelopes of one graph. The backend's own time and memory come on top. */
export interface Budget {
  readonly seconds: number;
  readonly megabytes: number;
}

export const BUDGET: Budget = { seconds: 30, megabytes: 1024 };

/** A case would cost more than the budget allows. */
export class PastBudget extends InputError {}

const NANOSECONDS = { operand: 10, result: 200, product: 1.5, tap: 15, weight: 80 };
const BYTES = { operand: 10, result: 64, kept: 24 };

/** A value whose shape is unknown counts as empty. */
export type Shapes = ReadonlyMap<string, Shape>;

const sizeIn = (shapes: Shapes, names: readonly string[]): number =>
  names.reduce((sum, name) => sum + sizeOf(shapes.get(name) ?? [0]), 0);

export const isMatrixProduct = ({ op }: Node): boolean => /Conv|MatMul|Gemm|Einsum|Attention/.test(op);

/** The work that the sizes of a node's operands and results don't show. */
function innerNanoseconds(node: Node, shapes: Shapes): number {
  const { op, inputs, outputs, attrs } = node;
  const [first = [], result = [0]] = [shapes.get(inputs[0]), shapes.get(outputs[0])];
  if (op.endsWith("Pool") && Array.isArray(attrs.kernel_shape))
    return sizeOf(result) * sizeOf(attrs.kernel_shape as Shape) * NANOSECONDS.tap;
  if (op.includes("Conv")) {
    const weights = inputs.slice(1).map((name) => shapes.get(name) ?? []);
    const [channels = 1, ...window] = weights.find(({ length }) => length > 2) ?? [];
    const taps = sizeOf(op.includes("Transpose") ? first : result) * sizeOf(window);
    return taps * (NANOSECONDS.product + NANOSECONDS.tap / channels);
  }
  if (op.endsWith("MatMulNBits"))
    return Number(attrs.K) * (Number(attrs.N) * NANOSECONDS.weight + sizeOf(result) * NANOSECONDS.product) || 0;
  const terms = op === "Gemm" && attrs.transA ? first[0] : first.at(-1);
  return isMatrixProduct(node) ? sizeOf(result) * (terms ?? 1) * NANOSECONDS.product : 0;
}

export function costOf(node: Node, shapes: Shapes): Budget {
  const [operands, results] = [sizeIn(shapes, readsOf(node)), sizeIn(shapes, node.outputs)];
  return {
    seconds: (operands * NANOSECONDS.operand + results * NANOSECONDS.result + innerNanoseconds(node, shapes)) / 1e9,
    megabytes: (operands * BYTES.operand + results * BYTES.result) / 2 ** 20,
  };
}

/** The cost of bounding a graph from end to end, which keeps each envelope until its last reader is done. */
export function costOfWhole(graph: Graph, shapes: Shapes): Budget {
  const lastReaders = new Map(graph.nodes.flatMap((node) => readsOf(node).map((name) => [name, node] as const)));
  for (const { name } of graph.outputs) lastReaders.delete(name);
  const alive = new Set<string>();
  let [seconds, megabytes, kept] = [0, 0, 0];
  for (const node of graph.nodes) {
    const own = costOf(node, shapes);
    seconds += own.seconds;
    megabytes = Math.max(megabytes, own.megabytes + (kept * BYTES.kept) / 2 ** 20);
    for (const name of node.outputs) alive.add(name);
    const done = readsOf(node).filter((name) => lastReaders.get(name) === node && alive.delete(name));
    kept += sizeIn(shapes, node.outputs) - sizeIn(shapes, done);
  }
  return { seconds, megabytes };
}

export const fits = (cost: Budget, budget: Budget): boolean =>
  cost.seconds <= budget.seconds && cost.megabytes <= budget.megabytes;

/** The nodes to leave out, the costliest first, so that the rest fit the budget when bounded one at a time. */
export function nodesPast(budget: Budget, nodes: readonly Node[], shapes: Shapes): Set<Node> {
  const costs = nodes.map((node) => ({ node, ...costOf(node, shapes) })).sort((a, b) => a.seconds - b.seconds);
  const past = new Set<Node>();
  let spent = 0;
  for (const { node, seconds, megabytes } of costs) {
    if (fits({ seconds: spent + seconds, megabytes }, budget)) spent += seconds;
    else past.add(node);
  }
  return past;
}

const wholeText = (amount: number): string => Math.ceil(amount).toLocaleString("en");
const costText = ({ seconds, megabytes }: Budget): string => `${wholeText(seconds)} s and ${wholeText(megabytes)} MB`;

/** Refuses inputs that couldn't even be held within the budget, before they are drawn. */
export function requireAffordableInputs(shapes: readonly Shape[], budget: Budget): void {
  const megabytes = (shapes.reduce((sum, shape) => sum + sizeOf(shape), 0) * BYTES.kept) / 2 ** 20;
  if (megabytes <= budget.megabytes) return;
  throw new PastBudget(
    `its inputs would take about ${wholeText(megabytes)} MB, which is past the budget of ${wholeText(budget.megabytes)} MB (see --budget-memory)`,
  );
}

/** Refuses a graph of which half or more would go unjudged. */
export function requireAffordable(graph: Graph, shapes: Shapes, budget: Budget): void {
  const nodes = graph.nodes.filter(({ op }) => op !== "Constant");
  const past = [...nodesPast(budget, nodes, shapes)];
  if (past.length === 0 || 2 * past.length < nodes.length) return;
  throw new PastBudget(
    `judging it would take about ${costText(costOfWhole(graph, shapes))}, which is past the budget of ${costText(budget)}. ` +
      `Its costliest node is ${nodeLabel(past.at(-1)!)}. Give it smaller inputs, or raise --budget and --budget-memory`,
  );
}
