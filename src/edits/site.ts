// Finds the nodes of a small graph again in a large one, and parts them from the rest.
import { allNodes, type Graph, hasSubgraphs, type Node, portOf, producerOf, readsOf } from "../graph/graph.js";
import { familyHeadOf } from "../ops/kin.js";
import { candidateOf } from "./candidate.js";
import { type Specimen, withGraph } from "./reducer.js";
import { fed, opened } from "./structure.js";

/** Among a node's operators: any will do, as it only has to compute an operand or to read a result. */
export const ANY_OPERATOR = "*";

export interface Motif {
  readonly graph: Graph;
  /** For each node, the other operators that may stand in its place. */
  readonly relatives?: readonly (readonly string[])[];
  /** Those of a node's family may too. */
  readonly byFamily?: boolean;
}

/** For each node of a motif, the one that stands for it. */
export type Match = readonly Node[];

export const COMMUTATIVE = new Set(["Add", "Mul", "Max", "Min", "Sum", "And", "Or", "Xor", "Equal"]);
const MOST_MATCHES = 8;
const MOST_STEPS = 5000;

export const isBystander = ({ relatives }: Motif, at: number): boolean =>
  relatives?.[at]?.includes(ANY_OPERATOR) ?? false;

const innerFamiliesOf = (node: Node): string[] =>
  allNodes({ nodes: [node] } as unknown as Graph).map(({ op }) => familyHeadOf(op));

function standsFor(motif: Motif, at: number, node: Node): boolean {
  const own = motif.graph.nodes[at];
  if (isBystander(motif, at)) return true;
  if (own.op !== node.op)
    return (
      motif.relatives?.[at]?.includes(node.op) || (motif.byFamily! && familyHeadOf(own.op) === familyHeadOf(node.op))
    );
  return (
    !hasSubgraphs(own) || innerFamiliesOf(own).every((op) => op === "Identity" || innerFamiliesOf(node).includes(op))
  );
}

const feeds = (from: Node, to: Node): boolean => readsOf(to).some((name) => from.outputs.includes(name));

/** The first few ways in which the graph has the motif's operators, each feeding those that it feeds there. */
export function matchesOf(motif: Motif, graph: Graph, isWanted: (match: Match) => boolean = () => true): Match[] {
  const { nodes } = motif.graph;
  const candidates = nodes.map((_, at) => graph.nodes.filter((node) => standsFor(motif, at, node)));
  if (candidates.some(({ length }) => length === 0)) return [];
  const [found, match]: [Match[], Node[]] = [[], []];
  let steps = 0;
  function extend(at: number): void {
    if (at < 0 && isWanted(match)) found.push([...match]);
    for (const node of candidates[at] ?? []) {
      if (found.length === MOST_MATCHES || steps++ > MOST_STEPS) return;
      const fits = (later: Node, own: number): boolean =>
        own <= at || (match[own] !== node && (!feeds(nodes[at], later) || feeds(node, match[own])));
      if (!nodes.every(fits)) continue;
      match[at] = node;
      extend(at - 1);
    }
  }
  extend(nodes.length - 1);
  return found;
}

/** Matched nodes as a case of their own. */
export interface Site {
  readonly specimen: Specimen;
  /** For each node of the motif, its position here. */
  readonly positions: readonly number[];
}

/** What tells the two operands of a commutative node apart. */
const originsOf = (graph: Graph, nodes: readonly Node[], { inputs }: Node): string[] =>
  inputs.map((name) =>
    graph.constants.has(name) ? "constant" : String(nodes.findIndex(({ outputs }) => outputs.includes(name))),
  );

/** The nodes whose results a compiler can know without running the model. */
function foldable({ nodes, constants }: Graph): Set<Node> {
  const [known, found] = [new Set(constants.keys()), new Set<Node>()];
  for (const node of nodes) {
    if (!readsOf(node).every((name) => known.has(name))) continue;
    found.add(node);
    for (const name of node.outputs) known.add(name);
  }
  return found;
}

/** The match, fed with the values that it gets in the whole. Its outputs and its symbolic sides are like the motif's. */
export function siteOf(whole: Specimen, { graph: own }: Motif, match: Match, keepsHistory: boolean): Site | undefined {
  const specimen = keepsHistory ? whole : { ...whole, earlier: [] };
  const { graph, envelopes } = specimen;
  const read = new Set(match.flatMap(readsOf));
  const exposed = match.flatMap(({ outputs }, at) =>
    outputs.filter(
      (name, place) =>
        envelopes.has(name) &&
        (!read.has(name) || own.outputs.some((port) => port.name === own.nodes[at].outputs[place])),
    ),
  );
  const outputs = exposed.map((name) => portOf(name, envelopes.get(name)!));
  const kept = graph.outputs.filter(({ name }) => !envelopes.has(name) && match.includes(producerOf(graph, name)!));
  const others = graph.nodes.filter((node) => !match.includes(node));
  const constant = foldable(graph);
  const folded = fed(
    specimen,
    others.filter((node) => constant.has(node)),
    true,
  );
  const cut = fed({ ...specimen, ...folded }, others);
  const isOpen = (ports: Graph["inputs"]): boolean =>
    ports.some(({ shape }) => shape?.some((side) => typeof side === "string"));
  const sized = isOpen(own.inputs) && isOpen(graph.inputs) ? opened(specimen, cut) : cut;
  const nodes = sized.graph.nodes.map((node) => {
    const at = match.indexOf(node);
    if (at < 0 || !COMMUTATIVE.has(node.op) || node.inputs.length !== 2) return node;
    const [theirs, ours] = [originsOf(own, own.nodes, own.nodes[at]), originsOf(sized.graph, match, node)];
    const isSwapped = ours[0] !== ours[1] && ours.toReversed().join() === theirs.join();
    return isSwapped ? { ...node, inputs: node.inputs.toReversed() } : node;
  });
  const part = candidateOf({ ...specimen, deadEnds: [] }, withGraph(sized, { nodes, outputs: [...outputs, ...kept] }));
  const positions = match.map(
    ({ outputs: names }) => part?.graph.nodes.findIndex((node) => node.outputs === names) ?? -1,
  );
  return part && !positions.includes(-1) ? { specimen: part, positions } : undefined;
}
