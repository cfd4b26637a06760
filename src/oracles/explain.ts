import { pruned } from "../graph/edit.js";
import { type Case, type Graph, type Node, readsOf } from "../graph/graph.js";
import { nameText, nodeLabel } from "../graph/text.js";
import { isFloat } from "../tensor/dtype.js";
import type { Envelope } from "../tensor/envelope.js";
import { stridesOf } from "../tensor/shape.js";
import type { Tensors } from "../tensor/tensor.js";
import { sizeText } from "./compare.js";
import { emulate } from "./emulate.js";
import { analyze } from "./envelopes.js";
import type { Difference, RunName } from "./verdict.js";

/** Where a legal difference comes from. */
export interface Explanation {
  /** The node whose rounding the runs disagree on. */
  readonly source: Node;
  /** The node that makes that rounding large. */
  readonly magnifier: Node;
}

/** Emulating costs a pass a node. */
const EMULATED_ELEMENTS = 3e6;

/** One rounding explains a difference when it moves the element as far, to within this factor. */
const NEAR = 8;
/** An envelope allows for the worst case. One that is still wider than this many differences explains nothing. */
const WORST_CASE = 1000;

const distanceAt = (a: Float64Array, b: Float64Array, i: number): number =>
  a[i] === b[i] ? 0 : Math.abs(a[i] - b[i]) || Infinity;
const greatestDistance = (a: Float64Array, b: Float64Array): number =>
  a.reduce((most, _, i) => Math.max(most, distanceAt(a, b, i)), 0);

/** The node across which a deviation grows most. */
function magnifierOf(graph: Graph, deviationOf: (name: string) => number, source: Node): Node {
  let [magnifier, most] = [source, 1];
  for (const node of graph.nodes) {
    const before = Math.max(0, ...readsOf(node).map(deviationOf));
    const growth = before > 0 ? Math.max(...node.outputs.map(deviationOf)) / before : 0;
    if (growth > most) [magnifier, most] = [node, growth];
  }
  return magnifier;
}

/** Tries each node's rounding on its own, and takes the one that moves the element most nearly as far as was seen. */
function byEmulation(graph: Graph, inputs: Tensors, { output, index, distance }: Difference): Explanation | undefined {
  const wide = emulate(graph, inputs, () => false);
  const result = wide.get(output);
  const elements = [...wide.values()].reduce((sum, { lo }) => sum + lo.length, 0);
  if (!result || elements * graph.nodes.length > EMULATED_ELEMENTS) return undefined;
  const at = stridesOf(result.shape).reduce((sum, stride, axis) => sum + stride * index[axis], 0);
  let best: { source: Node; values: Map<string, Envelope>; miss: number } | undefined;
  for (const source of graph.nodes.filter((node) => isFloat(wide.get(node.outputs[0])?.dtype ?? "bool"))) {
    const values = emulate(graph, inputs, (node) => node === source);
    const moved = distanceAt(result.lo, (values.get(output) ?? result).lo, at);
    const miss = moved === distance ? 0 : Math.abs(Math.log(moved / distance));
    if (miss < (best?.miss ?? Math.log(NEAR))) best = { source, values, miss };
  }
  if (!best) return undefined;
  const { source, values } = best;
  const deviationOf = (name: string): number =>
    wide.has(name) && values.has(name) ? greatestDistance(wide.get(name)!.lo, values.get(name)!.lo) : 0;
  return { source, magnifier: magnifierOf(graph, deviationOf, source) };
}

/** When no one result's rounding accounts for it, as with the order of a sum: follows the widest operands back. */
function byWidths(graph: Graph, inputs: Tensors, { output, distance }: Difference): Explanation | undefined {
  const widths = new Map<string, number>();
  analyze(graph, inputs, {
    outputsOnly: true,
    onResult: (name, { lo, hi }) => widths.set(name, greatestDistance(lo, hi)),
  });
  const widthOf = (name: string): number => widths.get(name) ?? 0;
  if (!(widthOf(output) >= distance && widthOf(output) <= WORST_CASE * distance)) return undefined;
  const path: Node[] = [];
  let wanted: string | undefined = output;
  for (const node of graph.nodes.toReversed()) {
    if (wanted === undefined || !node.outputs.includes(wanted)) continue;
    path.unshift(node);
    wanted = readsOf(node)
      .filter(widthOf)
      .sort((a, b) => widthOf(b) - widthOf(a))[0];
  }
  return path[0] && { source: path[0], magnifier: magnifierOf({ ...graph, nodes: path }, widthOf, path[0]) };
}

/** Gives nothing unless the rounding that it names accounts for the size of the difference. */
export function explain(subject: Case, difference: Difference): Explanation | undefined {
  if (difference.againstExact) return undefined;
  const graphs = [...new Set(difference.runs.map(({ side }) => subject[side]!))].map((graph) =>
    pruned({ ...graph, outputs: graph.outputs.filter(({ name }) => name === difference.output) }),
  );
  for (const graph of graphs.filter(({ nodes }) => nodes.length <= 200)) {
    const explanation = byEmulation(graph, subject.inputs, difference);
    if (explanation) return explanation;
  }
  return byWidths(graphs[0], subject.inputs, difference);
}

export function differenceText(
  { output, index, runs, values, distance, againstExact, noise }: Difference,
  explanation?: Explanation,
): string {
  const run = ({ side, config }: RunName): string => `${side}, ${config}`;
  const element = `${nameText(output)}[${index.join(",")}]`;
  if (againstExact)
    return `${element} is NaN (${run(runs[0])}), although the exact result is ${values[1]}. Only an intermediate result that cancels or overflows makes that legal.`;
  const seen = `${element} differs by ${Number(distance.toPrecision(6))}: ${values[0]} (${run(runs[0])}) and ${values[1]} (${run(runs[1])}).`;
  if (!explanation)
    return noise === undefined
      ? seen
      : `${seen} Legal rounding was measured to move this output by ${sizeText(noise)}.`;
  const { source, magnifier } = explanation;
  return `${seen} The runs round ${nodeLabel(source)} differently${source === magnifier ? "" : `, and ${nodeLabel(magnifier)} magnifies that`}.`;
}
