// Envelopes widen with every layer. A deep model is therefore cut into pieces that are each still tight, and each
// piece is judged as a model of its own, fed with the backend's own intermediate values.
import { type Case, type Graph, inputsOf, type Node, type Port, portOf, readsOf } from "../graph/graph.js";
import { encodeModel } from "../onnx/encode.js";
import { NoResult } from "../ops/operator.js";
import { isFloat } from "../tensor/dtype.js";
import type { Envelope } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import type { Tensor, Tensors } from "../tensor/tensor.js";
import { tightShare } from "../tensor/tightness.js";
import { analyze, evaluateNode, storedEnvelope } from "./envelopes.js";
import type { Runner } from "./runner.js";

/** A node is judged tightly when at least this share of its elements is tight. */
const TIGHT_NODE = 0.5;
const PIECE_ELEMENTS = 2 ** 24;

export interface Piece {
  readonly subject: Case;
  readonly tightNodes: number;
}

/** `graph` with these values as further outputs. */
export function exposing(graph: Graph, ports: readonly Port[]): Graph {
  const present = new Set(graph.outputs.map(({ name }) => name));
  return { ...graph, outputs: [...graph.outputs, ...ports.filter(({ name }) => name && !present.has(name))] };
}

/** Every value whose type we know, as the least optimized configuration computes it. */
export async function intermediatesOf(graph: Graph, inputs: Tensors, runner: Runner): Promise<Tensors | undefined> {
  const ports: Port[] = [];
  analyze(graph, inputs, { outputsOnly: true, onResult: (name, envelope) => ports.push(portOf(name, envelope)) });
  const [outcome] = await runner.run([
    { model: encodeModel(exposing(graph, ports)), inputs: inputsOf(graph, inputs), config: runner.configs[0], runs: 1 },
  ]);
  return outcome.kind === "ran" ? new Map([...inputs, ...outcome.outputs]) : undefined;
}

/** A shape or an axis, which compilers need as a constant. */
export const isStructural = ({ dtype, data }: Tensor): boolean =>
  !isFloat(dtype) && dtype !== "bool" && data.length <= 8;

/** `nodes` of `graph` as a model of their own. What they read from the rest comes from `values`. */
export function excerpt(
  graph: Graph,
  nodes: readonly Node[],
  outputs: readonly Port[],
  values: (name: string) => Tensor,
): Case {
  const produced = new Set(nodes.flatMap((node) => node.outputs));
  const [inputs, constants] = [new Map<string, Tensor>(), new Map<string, Tensor>()];
  for (const name of new Set(nodes.flatMap(readsOf))) {
    if (produced.has(name)) continue;
    const tensor = graph.constants.get(name) ?? values(name);
    (graph.constants.has(name) || isStructural(tensor) ? constants : inputs).set(name, tensor);
  }
  return {
    model: {
      opset: graph.opset,
      nodes,
      outputs,
      constants,
      inputs: [...inputs].map(([name, tensor]) => portOf(name, tensor)),
    },
    inputs,
  };
}

export function* piecesOf(graph: Graph, values: Tensors): Generator<Piece> {
  const lastRead = new Map<string, number>();
  graph.nodes.forEach((node, at) => readsOf(node).forEach((name) => lastRead.set(name, at)));
  for (const { name } of graph.outputs) lastRead.set(name, Infinity);
  const stored = (name: string): Tensor | undefined => graph.constants.get(name) ?? values.get(name);
  const own = new Map<string, Envelope>();
  let [nodes, tightNodes, elements]: [Node[], number, number] = [[], 0, 0];

  const evaluated = (node: Node): Envelope[] | undefined => {
    if (!readsOf(node).every((name) => own.has(name) || stored(name))) return undefined;
    try {
      return evaluateNode(node, graph.opset, (name) => own.get(name) ?? storedEnvelope(stored(name)!), {
        remember: false,
      });
    } catch (error) {
      if (error instanceof NoResult || error instanceof InputError) return undefined;
      throw error;
    }
  };
  const isTight = (results?: Envelope[]): boolean =>
    results?.every((result) => tightShare(result) >= TIGHT_NODE) ?? false;
  function* close(end: number): Generator<Piece> {
    const outputs = [...own]
      .filter(([name]) => name && (lastRead.get(name) ?? Infinity) >= end)
      .map(([name, envelope]) => portOf(name, envelope));
    const piece = { subject: excerpt(graph, nodes, outputs, (name) => stored(name)!), tightNodes };
    [nodes, tightNodes, elements] = [[], 0, 0];
    own.clear();
    if (outputs.length > 0) yield piece;
  }

  for (const [at, node] of graph.nodes.entries()) {
    let results = evaluated(node);
    if (nodes.length > 0 && (!isTight(results) || elements > PIECE_ELEMENTS)) {
      yield* close(at);
      results = evaluated(node);
    }
    if (!results) continue;
    results.forEach((result, position) => own.set(node.outputs[position], result));
    nodes.push(node);
    elements += results[0].lo.length;
    if (isTight(results)) tightNodes++;
  }
  yield* close(graph.nodes.length);
}
