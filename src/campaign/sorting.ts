// What a thread does at once with a case's failures. Those that the baseline or a given record explains are only counted.
import { type Failure, failureOf } from "../findings/diagnosis.js";
import { recordedFailure } from "../findings/live-records.js";
import { withItsProgram } from "../findings/sequence.js";
import { antidotedCases } from "../findings/sites.js";
import { Triage } from "../findings/triage.js";
import { plainProbe } from "../generators/probes.js";
import { type Case, dataSetsOf } from "../graph/graph.js";
import { judge } from "../oracles/judge.js";
import { withSettings } from "../oracles/runner.js";
import { judgeIfValid, sameSymptom, symptomOf, withLeastOptimized } from "../oracles/symptom.js";
import { type Fault, isFinding } from "../oracles/verdict.js";
import type { Tensors } from "../tensor/tensor.js";
import { packed, withPackedCases } from "./packing.js";
import type { Attempt } from "./screening.js";
import { type Batch, isCampaignCase, type Pending } from "./tally.js";
import type { ThreadState } from "./thread-state.js";

/** A case that failed. `index` is null for one that the generator didn't draw. */
export interface Failed {
  readonly index: number | null;
  readonly original: Case;
  readonly attempts: readonly Attempt[];
  /** It is the user's, so it keeps its names. */
  readonly isGiven?: boolean;
  readonly isDrawn?: boolean;
  readonly group?: string;
}

/**
 * The gravest fault of each graph, the base graph's first. Against a baseline, declining a model is one too. A rewritten
 * graph that gives the very same wrong value or message adds nothing.
 */
function failuresOf(
  { baseline, backend }: ThreadState,
  attempts: readonly Attempt[],
): (Failure & { isRewritten: boolean; sets: readonly Tensors[] })[] {
  const isEcho = (fault: Fault, base: Fault): boolean =>
    base.side !== fault.side &&
    sameSymptom(symptomOf(fault, backend), symptomOf(base, backend)) &&
    (!fault.verdict.startsWith("wrong") || fault.message === base.message);
  return attempts
    .flatMap(({ subject, options, judgement, side }) =>
      judgement.faults
        .filter((fault, at, all) => all.findIndex((other) => other.side === fault.side) === at)
        .filter((fault, _, all) => fault.side === "model" || !all.some((base) => isEcho(fault, base)))
        .filter(({ verdict }) => judgement.verdict !== "precision" && (isFinding(verdict) || baseline))
        .map((fault) => ({
          ...failureOf(subject, judgement, options, fault),
          isRewritten: (side ?? fault.side) === "equivalent",
          sets: dataSetsOf(subject),
        })),
    )
    .sort((a, b) => Number(a.isRewritten) - Number(b.isRewritten));
}

export async function sortOut(
  thread: ThreadState,
  { index, original, attempts, ...provenance }: Failed,
  batch: Batch,
): Promise<void> {
  const [{ live, records, baseline, history, met, assignment }, start] = [thread, performance.now()];
  const triage = new Triage(live, records, { baseline });
  const failures: Pending["failures"] = [];
  const { bugs } = triage.outcome;
  let hasFinding = false;
  for (const { isRewritten, sets, ...cut } of failuresOf(thread, attempts)) {
    const failure = await withItsProgram(cut, sets, thread.backend);
    const [counted, before] = [bugs.length, history.before(failure)];
    const left = await triage.unexplained(failure);
    hasFinding ||= isFinding(failure.fault.verdict);
    for (const bug of bugs.slice(counted))
      batch.hits.push({
        index,
        bug,
        isRewritten,
        original: met.fresh([bug], index ?? Infinity).length > 0 ? packed(original) : undefined,
      });
    if (!left) continue;
    const mayFollow = before.length > 0 && left === failure;
    const isRepeated = !(mayFollow || baseline !== undefined) || (await history.repeats(left));
    const isDoubted = !isRepeated || (await baseline?.standing(left))?.kind === "differs";
    failures.push({
      ...withPackedCases({ ...left, before: !isRepeated && mayFollow ? before : undefined }),
      isRewritten,
      isDoubted,
    });
  }
  const rounding =
    assignment.plan.strict && !baseline && attempts.find(({ judgement }) => judgement.verdict === "precision");
  if (failures.length > 0 || rounding) {
    const { difference, judgedBy } = rounding ? rounding.judgement : ({} as Partial<Attempt["judgement"]>);
    const disagreement =
      rounding && difference ? { difference, judgedBy: judgedBy!, options: rounding.options } : undefined;
    batch.pending.push({ index, original: packed(original), failures, disagreement, counted: bugs, ...provenance });
  }
  if (triage.outcome.isOld && hasFinding && isCampaignCase({ index, ...provenance })) batch.tally.old++;
  batch.tally[bugs.length > 0 || triage.outcome.isOld ? "knownSeconds" : "shrinkSeconds"] +=
    (performance.now() - start) / 1000;
}

/** Beside each of the first cases, the head is given one plain model of a kind that only the baseline takes. */
export async function probeLost(thread: ThreadState, index: number, batch: Batch): Promise<void> {
  const [{ backend }, lost] = [thread, thread.assignment.plan.lost?.[index]];
  if (!lost) return;
  const { graph: model, inputs } = plainProbe(lost.opset, lost.dtype);
  const [subject, options] = [{ model, inputs }, backend.set];
  const attempts = [{ subject, options, judgement: await judge(subject, backend) }];
  await sortOut(thread, { index: null, original: subject, attempts }, batch);
}

/**
 * Beside each of the first cases, one of a record's cases is run. Its antidoted ones all passed, so one that fails now
 * is a new bug. Against a baseline its own case comes first, and tells whether the head has fixed it or brought it back.
 */
export async function probeAt(thread: ThreadState, index: number, batch: Batch): Promise<void> {
  const { backend, baseline, probes, assignment } = thread;
  const [record, round] = [probes[index % probes.length], Math.floor(index / probes.length) - (baseline ? 1 : 0)];
  if (!record?.facts.shrunk || round >= (record.facts.antidotes?.length ?? 0) || backend.greeting.screening) return;
  const [{ config, blame, ops, id }, { plan, request }] = [record.facts, assignment];
  const isWanted = ops.every((op) => (plan.ops?.includes(op) ?? true) && !plan.exclude?.includes(op));
  const options = { ...blame.options, ...backend.set };
  const isOffered = Object.keys(options).every((key) => Object.hasOwn(backend.greeting.options, key));
  const hasConfig = backend.configs.includes(config) || (!request.configs && config in backend.greeting.extraConfigs);
  if (!isWanted || plan.dtypes || plan.focus || assignment.from || !isOffered || !hasConfig) return;
  const subject = round < 0 ? record.subject : antidotedCases(record)[round];
  const runner = withSettings(backend, { options }, withLeastOptimized(backend, config));
  const judgement = subject && (await judgeIfValid(subject, runner, { first: [{ side: "model", config }] }));
  if (judgement?.faults.some(({ suspicion }) => !suspicion))
    await sortOut(thread, { index: null, original: subject, attempts: [{ subject, options, judgement }] }, batch);
  else if (round < 0 && judgement?.ran && (await recordedFailure(record, baseline!.backend))) batch.fixed.push(id);
}
