// Finds the node of a case that a backend fails on, and parts it from the rest.
import { type Case, type Node, portOf, producerOf, readsOf } from "../graph/graph.js";
import { leastWhere } from "../oracles/bisection.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import { candidateOf } from "./candidate.js";
import { settled, specimenOf, withGraph } from "./reducer.js";
import { fed, prefixOf } from "./structure.js";

/** The last node of the shortest start of a failing graph that still fails. `failing` is the share of tries that should. */
export async function firstFailingNode(
  subject: Case,
  fails: (prefix: Case) => Promise<unknown>,
  failing?: number,
): Promise<Node | undefined> {
  const specimen = specimenOf(recipeOf(subject));
  if (!specimen) return undefined;
  const { nodes } = specimen.graph;
  async function failsWith(count: number): Promise<unknown> {
    const prefix = settled(prefixOf(specimen!, count), []);
    return prefix && fails(caseOf(prefix));
  }
  return nodes[(await leastWhere(nodes.length, failsWith, failing)) - 1];
}

/** One node of a case by itself, fed with the values that it gets there. */
export function onlyNode(subject: Case, node: Node): Case | undefined {
  const specimen = specimenOf(recipeOf(subject));
  const own = specimen && producerOf(specimen.graph, node.outputs.find(Boolean)!);
  if (!own) return undefined;
  const { envelopes, graph } = specimen;
  const outputs = own.outputs.filter((name) => envelopes.has(name)).map((name) => portOf(name, envelopes.get(name)!));
  const others = graph.nodes.filter((other) => other !== own);
  const candidate = candidateOf(specimen, withGraph(fed(specimen, others), { outputs }));
  return candidate && caseOf(candidate);
}

/** Without the node that gives `result`. Its results are fed, and its operands become outputs. Nothing if no node is left. */
export function cutOut(subject: Case, result: string): Case | undefined {
  const specimen = specimenOf(recipeOf(subject));
  const node = specimen && producerOf(specimen.graph, result);
  if (!node) return undefined;
  const { envelopes } = specimen;
  const rest = fed(specimen, [node]);
  const operands = readsOf(node)
    .filter((name) => envelopes.has(name) && producerOf(rest.graph, name))
    .map((name) => portOf(name, envelopes.get(name)!));
  const candidate = candidateOf(specimen, withGraph(rest, { outputs: [...rest.graph.outputs, ...operands] }));
  return candidate && !producerOf(candidate.graph, result) ? caseOf(candidate) : undefined;
}
