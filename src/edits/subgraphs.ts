// Reducers for what lies inside a subgraph, and for what passes through its ports.
import { pruned, redirected, withSubgraphs } from "../graph/edit.js";
import { type Graph, hasSubgraphs, type Node, portOf, storedBy, subgraphsOf } from "../graph/graph.js";
import { middleOf } from "../tensor/envelope.js";
import { gathered } from "../tensor/resized.js";
import { sizeOf } from "../tensor/shape.js";
import type { Tensor } from "../tensor/tensor.js";
import { type Reducer, withGraph } from "./reducer.js";
import { runsOf } from "./runs.js";
import { replacing } from "./structure.js";

const identity = (from: string, to: string): Node => ({ op: "Identity", inputs: [from], outputs: [to], attrs: {} });

/** Its inputs are matched by position, so even those that nothing reads stay. */
const trimmed = (subgraph: Graph): Graph => ({ ...pruned(subgraph), inputs: subgraph.inputs });

/** Replaces a loop by its first or last round, fed with what that round got. */
export const inlineRounds: Reducer = function* (specimen) {
  const { graph, lookup } = specimen;
  for (const node of graph.nodes) {
    for (const body of subgraphsOf(node).filter(({ inputs }) => inputs.length > 0)) {
      const runs = runsOf(node, graph.opset, lookup)?.get(body) ?? [];
      for (const { inputs: given } of new Set([...runs.slice(0, 1), ...runs.slice(-1)])) {
        if (given.some(({ container }) => container)) continue;
        const fed = body.inputs.map(({ name }, at) => [name, middleOf(given[at])] as const);
        // Where the rounds make the items of a sequence, this one makes its only item.
        const results = body.outputs.slice(-node.outputs.length).map(({ name }, at) => ({
          ...identity(name, node.outputs[at]),
          ...(lookup(node.outputs[at])?.container && { op: "SequenceConstruct" }),
        }));
        yield {
          ...withGraph(replacing(specimen, node, ...body.nodes, ...results), {
            inputs: [...graph.inputs, ...fed.map(([name, tensor]) => portOf(name, tensor))],
            constants: new Map([...graph.constants, ...body.constants]),
          }),
          inputs: new Map([...specimen.inputs, ...fed]),
        };
      }
    }
  }
};

/** Drops a result that nothing reads. If it is carried from round to round, the body reads its first value instead. */
export const dropSubgraphPorts: Reducer = function* (specimen) {
  const { graph } = specimen;
  for (const node of graph.nodes.filter((own) => hasSubgraphs(own) && own.outputs.length > 1)) {
    // A Loop's body has a condition before its results, and a counter and a condition before what it carries.
    const extra = subgraphsOf(node)[0].outputs.length - node.outputs.length;
    for (const [at, result] of node.outputs.entries()) {
      const outputs = graph.outputs.filter(({ name }) => name !== result);
      const without = {
        ...withSubgraphs(node, (body) => trimmed({ ...body, outputs: body.outputs.toSpliced(at + extra, 1) })),
        outputs: node.outputs.toSpliced(at, 1),
      };
      const place = at + 2 * extra;
      const uncarried = (body: Graph): Graph => ({
        ...body,
        inputs: body.inputs.toSpliced(place, 1),
        nodes: redirected(body.nodes, new Map([[body.inputs[place]?.name, node.inputs[place]]])),
      });
      if (place < node.inputs.length) {
        const fresh = { ...withSubgraphs(without, uncarried), inputs: node.inputs.toSpliced(place, 1) };
        yield withGraph(replacing(specimen, node, fresh), { outputs });
      }
      yield withGraph(replacing(specimen, node, without), { outputs });
    }
  }
};

type Simplifier = (subgraph: Graph) => Iterable<Graph>;

function* withSimplerSubgraph(node: Node, simplify: Simplifier): Generator<Node> {
  for (const subgraph of subgraphsOf(node)) {
    const holding = (simpler: Graph): Node => withSubgraphs(node, (own) => (own === subgraph ? trimmed(simpler) : own));
    for (const simpler of simplify(subgraph)) yield holding(simpler);
    for (const [at, inner] of subgraph.nodes.entries())
      for (const simpler of withSimplerSubgraph(inner, simplify))
        yield holding({ ...subgraph, nodes: subgraph.nodes.with(at, simpler) });
  }
}

/** Simplifies one subgraph at a time, at any depth. */
const inSubgraphs = (simplify: Simplifier): Reducer =>
  function* (specimen) {
    for (const node of specimen.graph.nodes)
      for (const simpler of withSimplerSubgraph(node, simplify)) yield replacing(specimen, node, simpler);
  };

/** Replaces a node by one of its operands. */
export const bypassInnerNodes = inSubgraphs(function* (subgraph) {
  for (const [at, node] of subgraph.nodes.entries()) {
    const [result] = node.outputs;
    const leaves = subgraph.outputs.some(({ name }) => name === result);
    for (const operand of new Set(node.inputs.filter(Boolean))) {
      if (!leaves) yield { ...subgraph, nodes: redirected(subgraph.nodes, new Map([[result, operand]])) };
      else if (node.op !== "Identity") yield { ...subgraph, nodes: subgraph.nodes.with(at, identity(operand, result)) };
    }
  }
});

/** Its first element alone, as a scalar or with its rank. */
const firstsOf = (tensor: Tensor): Tensor[] =>
  sizeOf(tensor.shape) > 1 ? [[], tensor.shape.map(() => 1)].map((shape) => gathered(tensor, shape, [0])) : [];

export const lowerInnerConstants = inSubgraphs(function* (subgraph) {
  for (const [name, tensor] of subgraph.constants)
    for (const first of firstsOf(tensor))
      yield { ...subgraph, constants: new Map(subgraph.constants).set(name, first) };
  for (const [at, node] of subgraph.nodes.entries()) {
    const stored = storedBy(node);
    for (const first of stored ? firstsOf(stored) : [])
      yield { ...subgraph, nodes: subgraph.nodes.with(at, { ...node, attrs: { value: first } }) };
  }
});
