// A compiler may compute a value twice, and otherwise the second time, as when it fuses nodes whose results are outputs
// too. So a node need not have read the operand that its run shows, and a result outside that envelope is only accused.
import { type Node, portOf, readsOf } from "../../graph/graph.js";
import { OPERATORS } from "../../ops/table.js";
import type { Tensors } from "../../tensor/tensor.js";
import { costOf } from "../budget.js";
import { excerpt } from "../excerpt.js";
import { excessOf, isSlight } from "./distance.js";
import type { Probe } from "./probe.js";
import { type Bound, boundOf, isBound, isTight, walk } from "./walk.js";

/** No fusion that computes a value again begins more nodes than this before the accused one. */
export const FUSION_DEPTH = 8;
/** The share of the budget that one envelope from further up may take. */
const APPEAL_SHARE = 1 / 10;

const stretchOf = ({ levels }: Probe, shown: Tensors, names: readonly string[]): Node[] =>
  levels.stretchOf(names, (name) => shown.has(name));

/** Those of the accused values that are wrong too when their nodes are cut out and fed. One model holds them all. */
export async function wrongAlone(
  probe: Probe,
  config: string,
  shown: Tensors,
  accused: readonly Bound[],
): Promise<Set<Bound>> {
  if (accused.length === 0) return new Set();
  probe.options.onActivity?.(`running the accused nodes by themselves with ${config}`);
  const alone = probe.namer("alone");
  // With its result renamed, a node feeds no other accused one.
  const nodes = stretchOf(
    probe,
    shown,
    accused.map(({ name }) => name),
  ).map((node) => ({ ...node, outputs: node.outputs.map((name) => (shown.has(name) ? alone(name) : name)) }));
  const ports = accused.map(({ name, envelope }) => portOf(alone(name), envelope));
  const subject = excerpt(probe.graph, nodes, ports, (name) => shown.get(name) ?? probe.inputs.get(name)!);
  const results = await probe.show([], config, subject);
  return new Set(
    accused.filter(({ node, name, envelope }) => {
      const actual = results?.get(alone(name));
      return actual && boundOf(node, name, actual, envelope).kind === "outside";
    }),
  );
}

/** `shown` without what the stretch to `name` reads, or nothing if the stretch can't begin any further up. */
function furtherUp(probe: Probe, shown: Tensors, name: string): Tensors | undefined {
  const { levels, random, shapes, options } = probe;
  const isComputed = (operand: string): boolean => {
    const producer = levels.producerOf(operand);
    return (
      producer !== undefined && !levels.fixed.has(operand) && OPERATORS.has(producer.op) && !random.includes(producer)
    );
  };
  const operands = stretchOf(probe, shown, [name]).flatMap(readsOf);
  const fewer = new Map(shown);
  for (const operand of operands.filter(isComputed)) fewer.delete(operand);
  if (fewer.size === shown.size) return undefined;
  const seconds = stretchOf(probe, fewer, [name]).reduce((sum, node) => sum + costOf(node, shapes).seconds, 0);
  return seconds <= APPEAL_SHARE * options.budget.seconds ? fewer : undefined;
}

export interface Sighting {
  readonly bound: Bound;
  /** The envelope is wide only where it allows something. */
  readonly isSighted: boolean;
}

/** Bounds one value from the nearest of the given ones before it. */
export function boundFrom(probe: Probe, given: Tensors, name: string): Sighting | undefined {
  const bound = [...walk(probe, given, [name])].find(isBound);
  return bound && { bound, isSighted: isTight(bound) || probe.levels.staysSighted(stretchOf(probe, given, [name])) };
}

/** Whether an envelope from further up that holds an accused value speaks for it. A blind one excuses only a slight error. */
export const excuses = ({ tightWidth }: Probe, { isSighted }: Sighting, { actual, envelope }: Bound): boolean =>
  isSighted || isSlight(excessOf(actual, envelope), actual, tightWidth);

function acquittalOf(probe: Probe, shown: Tensors, accused: Bound): Bound | undefined {
  let given: Tensors | undefined = shown;
  for (let depth = 0; depth < FUSION_DEPTH && (given = furtherUp(probe, given, accused.name)); depth++) {
    const appeal = boundFrom(probe, given, accused.name);
    if (appeal?.bound.kind !== "outside") return appeal && excuses(probe, appeal, accused) ? appeal.bound : undefined;
  }
  return undefined;
}

/** For each accused value of one run, the bound that stands: its own, or one from further up that holds it. */
export async function tried(probe: Probe, config: string, shown: Tensors, accused: readonly Bound[]): Promise<Bound[]> {
  const guilty = await wrongAlone(probe, config, shown, accused);
  return accused.map((bound) => (guilty.has(bound) ? bound : (acquittalOf(probe, shown, bound) ?? bound)));
}
