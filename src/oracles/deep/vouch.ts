// Vouches for one run: the least optimized configuration shows every value, and each node is judged from the
// backend's own operands.
import { type Node, portOf, readsOf } from "../../graph/graph.js";
import { OPERATORS } from "../../ops/table.js";
import { isExact } from "../../tensor/envelope.js";
import type { Tensor, Tensors } from "../../tensor/tensor.js";
import { nodesPast } from "../budget.js";
import { needlessNaN } from "../cancellation.js";
import { downstreamOf } from "../random.js";
import type { Difference } from "../verdict.js";
import { excerptFrom } from "./isolate.js";
import type { Probe } from "./probe.js";
import { type Proof, proofOf } from "./proof.js";
import { tried } from "./trial.js";
import { type Bound, isBound, isTight, type Unbound, walk } from "./walk.js";

export interface Vouched {
  /** The outputs, and as many other values as memory allows. */
  readonly values: Tensors;
  readonly proofs: readonly Proof[];
  readonly gaps: readonly Unbound[];
  readonly pastBudget: ReadonlySet<Node>;
  /** The nodes that were bounded at all. */
  readonly bounded: ReadonlySet<Node>;
  readonly tight: ReadonlySet<Node>;
  /** The nodes whose results were bounded exactly. */
  readonly exact: ReadonlySet<Node>;
  /** The values that no rounding has touched. */
  readonly unrounded: Set<string>;
  /** The values that two right runs need not agree on, as they are random or undefined. */
  readonly arbitrary: ReadonlySet<string>;
  readonly needlessNaN?: Difference;
}

/** One value that a backend can't show spoils a run, so a batch that fails is halved, up to this often. */
const MOST_SPLITS = 6;

const valuesAt = (node: Node): string[] => [...readsOf(node), ...node.outputs];

/** Runs of nodes whose operands and results fit in memory together. */
function batchesOf(probe: Probe, nodes: readonly Node[]): Node[][] {
  const batches: Node[][] = [];
  let [names, elements] = [new Set<string>(), Infinity];
  for (const node of nodes) {
    if (elements > probe.capacity) {
      [names, elements] = [new Set(), 0];
      batches.push([]);
    }
    batches.at(-1)!.push(node);
    for (const name of valuesAt(node))
      if (probe.canShow(name) && names.size < names.add(name).size) elements += probe.sizeOf(name);
  }
  return batches;
}

/** Runs that together show the operands and results of all these nodes. */
async function* showings(probe: Probe, nodes: readonly Node[]): AsyncGenerator<[shown: Tensors, targets: string[]]> {
  let splits = 0;
  for (const open = batchesOf(probe, nodes); open.length > 0;) {
    const batch = open.shift()!;
    const shown = await probe.show(batch.flatMap(valuesAt));
    if (shown) yield [shown, batch.flatMap(({ outputs }) => outputs).filter((name) => shown.has(name))];
    else if (batch.length > 1 && splits++ < MOST_SPLITS) open.unshift(batch.splice(0, batch.length >> 1), batch);
  }
}

/** The smallest values that fit in memory together. */
function keptOf(probe: Probe): Set<string> {
  const names = probe.graph.nodes.flatMap(({ outputs }) => outputs).sort((a, b) => probe.sizeOf(a) - probe.sizeOf(b));
  let elements = 0;
  return new Set([
    ...names.filter((name) => (elements += probe.sizeOf(name)) <= probe.capacity / 2),
    ...probe.graph.outputs.map(({ name }) => name),
  ]);
}

function needlessNaNAt(probe: Probe, shown: Tensors, { name, actual, envelope }: Bound): Difference | undefined {
  const run = { side: probe.side, config: probe.runner.configs[0] };
  return needlessNaN(run, name, actual, envelope, () => excerptFrom(probe, shown, [portOf(name, actual)]));
}

/** Gives nothing when the backend can't run the model with its values exposed. */
export async function vouch(probe: Probe): Promise<Vouched | undefined> {
  const { graph, runner, shapes, options } = probe;
  const pastBudget = nodesPast(options.budget, graph.nodes, shapes);
  const kept = keptOf(probe);
  const values = new Map<string, Tensor>();
  const [proofs, gaps]: [Proof[], Unbound[]] = [[], []];
  const [bounded, loose, inexact, unrounded] = [new Set<Node>(), new Set<Node>(), new Set<Node>(), new Set<string>()];
  let nan: Difference | undefined;
  const nodes = graph.nodes.filter((node) => !pastBudget.has(node) && node.op !== "Constant");
  for await (const [shown, targets] of showings(probe, nodes)) {
    for (const [name, tensor] of shown) if (kept.has(name)) values.set(name, tensor);
    const accused: Bound[] = [];
    for (const step of walk(probe, shown, targets, unrounded)) {
      options.onActivity?.(`judging node ${bounded.size + gaps.length + 1} of ${nodes.length}`);
      if (!isBound(step)) {
        gaps.push(step);
        continue;
      }
      bounded.add(step.node);
      if (!isTight(step)) loose.add(step.node);
      if (!isExact(step.envelope)) inexact.add(step.node);
      if (step.kind === "outside") accused.push(step);
      else nan ??= needlessNaNAt(probe, shown, step);
    }
    for (const step of await tried(probe, runner.configs[0], shown, accused)) {
      if (step.kind === "outside") proofs.push(proofOf(probe, runner.configs[0], shown, step));
      else if (!isTight(step)) loose.add(step.node);
    }
  }
  if (values.size === 0) return undefined;
  const undefinedNodes = gaps.filter(({ kind }) => kind === "undefined").map(({ node }) => node);
  return {
    values,
    proofs,
    gaps,
    pastBudget,
    bounded,
    tight: new Set([...bounded].filter((node) => !loose.has(node))),
    exact: new Set([...bounded].filter((node) => !inexact.has(node))),
    unrounded,
    arbitrary: downstreamOf(graph, [...probe.random, ...undefinedNodes]),
    needlessNaN: nan,
  };
}

/** The share of `judged` among the nodes that compute. Moving data is no evidence, and a random node has no right result. */
export function shareOf({ levels, random, graph }: Probe, { exact }: Vouched, judged: ReadonlySet<Node>): number {
  const nodes = (levels.flowing.length > 0 ? levels.flowing : graph.nodes).filter((node) => !random.includes(node));
  const computing = nodes.filter((node) => !exact.has(node) || OPERATORS.get(node.op)?.family);
  const counted = computing.length > 0 ? computing : nodes;
  return counted.filter((node) => judged.has(node)).length / Math.max(1, counted.length);
}
