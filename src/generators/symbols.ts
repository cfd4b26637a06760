// Symbolic dimensions as exporters write them: a batch or a sequence that runs through the graph, and shapes computed from it.
import { type Prelude, readingComputedShapes } from "../edits/computed-shapes.js";
import { type Sizes, withSymbolicSides } from "../edits/symbolic-sides.js";
import { freePrefix, namesOf } from "../graph/edit.js";
import { type Graph, type Port, readsOf } from "../graph/graph.js";
import { valueOf } from "../ops/draft.js";
import { storedEnvelope } from "../oracles/envelopes.js";
import type { Rng } from "../tensor/rng.js";
import { Builder } from "./builder.js";
import type { FedGraph } from "./graph.js";
import type { CaseSpace } from "./space.js";

/** Where a constant shape spells out a symbol's size, has the graph compute it from the input's shape. */
function withComputedShapes(
  rng: Rng,
  { graph, inputs }: FedGraph,
  sizes: Sizes,
  { support }: CaseSpace,
): Graph | undefined {
  const b = new Builder(graph.opset, support, freePrefix("s_", [...namesOf(graph)]), (name) =>
    inputs.has(name) ? storedEnvelope(inputs.get(name)!) : undefined,
  );
  const prelude: Prelude = {
    op: (op, operands, attrs) =>
      b.op(
        op,
        operands.map((name) => valueOf(name, b.lookup(name)!)),
        attrs,
      ).name,
    stored: (tensor) => b.stored(tensor).name,
  };
  const nodes = b.attempt(() => readingComputedShapes(rng, graph, sizes, prelude));
  if (!nodes || b.nodes.length === 0) return undefined;
  const read = new Set([...nodes.flatMap(readsOf), ...graph.outputs.map(({ name }) => name)]);
  const constants = new Map([...[...graph.constants].filter(([name]) => read.has(name)), ...b.constants]);
  return { ...graph, constants, nodes: [...b.nodes, ...nodes] };
}

/** The graph with one or two symbols among the sizes of `ports`. Whether it takes other sizes for them is yet to be seen. */
export function drawSymbols(
  rng: Rng,
  fed: FedGraph,
  ports: readonly Port[],
  space: CaseSpace,
): { graph: Graph; sizes: Sizes } | undefined {
  const marked = withSymbolicSides(rng, fed.graph, ports, rng.chance(0.3) ? 2 : 1);
  if (!marked) return undefined;
  const { graph, sizes } = marked;
  // Those nodes are beyond the operators that a user may have asked for.
  const computed = !space.ops && rng.chance(0.7) && withComputedShapes(rng, { ...fed, graph }, sizes, space);
  return { graph: computed || graph, sizes };
}
