// The tasks of a pool thread. This one runs a range of cases.
import { loadCases } from "../cases/feed.js";
import { LoadFailure } from "../executor/host/host.js";
import { type Answer, answer, type Pulse } from "../executor/pool.js";
import { firstFailing } from "../findings/minimize.js";
import { isLargeAt } from "../generators/space.js";
import { allNodes } from "../graph/graph.js";
import { judge } from "../oracles/judge.js";
import { jobOf } from "../oracles/runner.js";
import { isFinding, type Judgement, SIDES, VERDICTS } from "../oracles/verdict.js";
import { InputError, messageOf } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import type { Choice } from "./atlas.js";
import type { ReadyCase } from "./cases.js";
import { cutDown } from "./cutting.js";
import type { Guiding } from "./guide.js";
import type { Reach } from "./lookout.js";
import { indexAt } from "./plan.js";
import { type Attempt, screened, type Trial } from "./screening.js";
import { probeAt, probeLost, sortOut } from "./sorting.js";
import { type CloserLook, closerLook } from "./suspicion.js";
import { type Batch, count, emptyBatch } from "./tally.js";
import { type Assignment, type ThreadState, threadStateFor } from "./thread-state.js";

export { retire } from "./thread-state.js";
export { runTriage } from "./triage-task.js";

/** Of the cases that pass, one in so many is run on the baseline too, to count what the head has fixed. A prime. */
const BASELINE_SAMPLING = 13;
/** Logging passes slows the backend, so only every so many cases do. A prime, so that every shard gets its share. */
const PASS_SAMPLING = 17;
/** The first cases all do, or a short campaign would call passes unexercised that it has reached. */
const ALL_LOGGED_BELOW = { usually: 1000, whereSlow: 100 };

export interface Range {
  readonly position: number;
  readonly length: number;
  /** Absent if all its cases are drawn ones. */
  readonly guiding?: Guiding;
  /** A model of the user's, to run as it is in place of any case. */
  readonly path?: string;
}

async function tried(
  { backend, lookout, assignment: { plan } }: ThreadState,
  index: number,
  ready: ReadyCase,
): Promise<Trial> {
  const [{ subject, options, runs: first, origin }, covers] = [ready, lookout.map !== undefined];
  if (backend.greeting.screening && first && !plan.strict)
    return screened(subject, backend, {
      options,
      covers,
      runs: first,
      isNew: origin?.passes !== undefined && origin.edits.length === 0,
      rng: new Rng(`${plan.seed}:${index}:screening`),
    });
  const { logsSlowly } = backend.greeting;
  // Whole blocks are few, and reach passes that nothing else does.
  const isBlock = subject.model.nodes.length > 2 * plan.nodes;
  const logPasses =
    (origin && (!logsSlowly || !origin.passes)) ||
    plan.focus !== undefined ||
    isBlock ||
    index < ALL_LOGGED_BELOW[logsSlowly ? "whereSlow" : "usually"] ||
    index % PASS_SAMPLING === 0;
  const judgement = await judge(subject, backend, { logPasses, covers, first, runs: subject.earlier ? 1 : 2, options });
  return { last: { subject, options, judgement }, others: [], cuts: 0, isLogged: logPasses };
}

/** A backend that declines what it has run before has stopped working, and its silence says nothing. */
async function checkRefusal(
  thread: ThreadState,
  { subject, options, judgement }: Attempt,
  { tally }: Batch,
): Promise<void> {
  const { backend, canary } = thread;
  if (judgement.ran && judgement.faults.length === 0 && !backend.greeting.screening)
    thread.canary ??= { ...jobOf(subject), config: backend.configs.at(-1)!, options, runs: 1 };
  else if (canary && judgement.verdict === "unsupported" && (await backend.run([canary]))[0].kind === "unsupported")
    tally.withdrawn++;
}

async function compareWithBaseline(
  { baseline, backend }: ThreadState,
  { subject, options }: Attempt,
  { tally }: Batch,
): Promise<void> {
  const theirs = await baseline!.judged({ ...subject, equivalent: undefined }, backend.configs.at(-1)!, options);
  tally.compared++;
  if (theirs && isFinding(theirs.verdict)) tally.fixed++;
}

/** Says whether the case has passed. */
async function enter(
  thread: ThreadState,
  index: number,
  pair: ReadyCase,
  { last, others, cuts }: Trial,
  batch: Batch,
): Promise<boolean> {
  const [{ backend, baseline }, { plan }, { tally }] = [thread, thread.assignment, batch];
  const { subject, options, judgement } = last;
  const {
    faults: [gravest],
    difference: widest,
  } = judgement;
  const runs = gravest ? gravest.suspicion && [gravest] : widest?.againstExact ? undefined : widest?.runs;
  const { models, doubt, proved }: CloserLook = runs
    ? await closerLook(subject, backend, options, runs)
    : { models: 0 };
  const unproved: Judgement = gravest?.suspicion && !plan.strict ? { ...judgement, verdict: "precision" } : judgement;
  const concluded = { ...last, ...(proved ?? { judgement: unproved }) };
  const failed = [...others, concluded].filter(
    ({ judgement: { verdict } }) => isFinding(verdict, plan.strict) || (baseline && verdict === "unsupported"),
  );
  const verdicts = [concluded, ...failed.filter((own) => own.judgement.verdict !== "unsupported")].map(
    (own) => own.judgement.verdict,
  );
  if (doubt !== undefined) {
    tally.suspected++;
    batch.suspicions.push({ index, message: doubt.slice(0, 500) });
  }
  for (const attempt of [...others, last]) tally.models += attempt.judgement.models;
  tally.models += models;
  tally.cutOut += cuts;
  if (judgement.ran) tally.ran++;
  if (judgement.ran) tally.tightMillionths += Math.round(judgement.tight * 1e6);
  if (judgement.difference && !judgement.difference.againstExact) tally.toleranceAlarms++;
  count(
    tally.verdicts,
    VERDICTS.find((verdict) => verdicts.includes(verdict))!,
  );
  if (judgement.ran || (judgement.models > 0 && !gravest)) {
    tally.accepted++;
    const taken = SIDES.filter(
      (side) => !judgement.faults.some((own) => own.side === side && own.verdict === "unsupported"),
    );
    for (const { op } of taken.flatMap((side) => (subject[side] ? allNodes(subject[side]) : []))) count(tally.ops, op);
    const isRewritten = last.side ? last.side === "equivalent" : taken.includes("equivalent");
    for (const { rewrite } of isRewritten ? pair.recipe.steps : []) count(tally.rewrites, rewrite);
  }
  await checkRefusal(thread, last, batch);
  if (failed.length > 0)
    await sortOut(
      thread,
      { index, original: pair.subject, attempts: failed, isDrawn: !pair.origin, group: pair.origin?.group },
      batch,
    );
  else if (baseline && judgement.ran && !gravest && index % BASELINE_SAMPLING === 0)
    await compareWithBaseline(thread, last, batch);
  await probeAt(thread, index, batch);
  await probeLost(thread, index, batch);
  return [...others, last].every((attempt) => attempt.judgement.faults.length === 0) && !proved && judgement.models > 0;
}

function reachIn({ last, others, isLogged }: Trial): Reach {
  const union = <T>(of: (judgement: Judgement) => readonly T[] | undefined): T[] => [
    ...new Set([...others, last].flatMap(({ judgement }) => of(judgement) ?? [])),
  ];
  return { passes: isLogged ? union(({ passes }) => passes) : undefined, points: union(({ reached }) => reached) };
}

async function runCases(thread: ThreadState, { position: first, length, guiding }: Range, batch: Batch): Promise<void> {
  const [{ cases, lookout }, { plan, guided }] = [thread, thread.assignment];
  const caseAt = (position: number, choice?: Choice): ReadyCase =>
    cases.at(indexAt(plan, position), choice, (entry) => guiding!.parents[entry]);
  // Generating all cases before running any keeps each side's code and data in the processor's caches.
  const results = await Promise.allSettled(
    range(length).map(async (at) => {
      const ready = caseAt(first + at, guiding?.orders[at].choice);
      return [ready, await tried(thread, indexAt(plan, first + at), ready)] as const;
    }),
  );
  for (const [at, result] of results.entries()) {
    const [position, { choice, lead } = {}] = [first + at, guiding?.orders[at]];
    const index = indexAt(plan, position);
    batch.tally.cases++;
    try {
      if (result.status === "rejected") throw result.reason;
      const [[ready, trial], reach] = [result.value, reachIn(result.value[1])];
      for (const pass of reach.passes ?? []) count(batch.tally.passes, pass);
      batch.reached = batch.reached.concat(lookout.fresh(position, reach));
      const hasPassed = await enter(thread, index, ready, trial, batch);
      const sighting =
        guided && hasPassed && (choice || !isLargeAt(index, plan)) && lookout.sighted(position, ready, reach);
      if (sighting) batch.sightings.push({ ...sighting, choice });
      const cut = lead && (await cutDown(caseAt(lead.position, lead.choice), lead, lookout));
      if (cut) batch.sightings.push(lookout.sighted(position, ...cut, true)!);
    } catch (error) {
      // A fault of ours in one case must not end a campaign of days.
      if (error instanceof LoadFailure) throw error;
      batch.tally.internalErrors++;
      batch.mishaps.push({ index, message: messageOf(error).slice(0, 500) });
    }
  }
}

async function runGiven(thread: ThreadState, path: string, batch: Batch): Promise<void> {
  const [{ backend }, { strict, seed }] = [thread, thread.assignment.plan];
  try {
    const { original, subject, judgement } = await firstFailing(loadCases(path, { seed }), backend, strict);
    const { verdict, faults, reason, ran } = judgement;
    count(batch.tally.verdicts, verdict);
    if (!ran && !isFinding(verdict)) batch.unusable = `${verdict}: ${faults[0]?.message ?? reason ?? "nothing ran"}`;
    const attempts = [{ subject, options: backend.set, judgement }];
    if (faults.length > 0 || verdict === "precision")
      await sortOut(thread, { index: null, original, attempts, isGiven: true }, batch);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    batch.unusable = error.message.replace(`${path}: `, "");
  }
}

export const runRange = ({
  assignment,
  range: own,
  pulse,
}: {
  assignment: Assignment;
  range: Range;
  pulse: Pulse;
}): Promise<Answer<Batch>> =>
  answer(async () => {
    const [thread, batch] = [await threadStateFor(assignment), emptyBatch()];
    const [{ tally }, start, backendStart] = [batch, performance.now(), thread.backend.host.milliseconds];
    await (own.path === undefined ? runCases(thread, own, batch) : runGiven(thread, own.path, batch));
    thread.history.forgetDeaths();
    tally.caseSeconds = Math.max(0, (performance.now() - start) / 1000 - tally.knownSeconds - tally.shrinkSeconds);
    tally.backendSeconds = (thread.backend.host.milliseconds - backendStart) / 1000;
    return batch;
  }, pulse);
