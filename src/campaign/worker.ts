// The tasks of a pool thread. This one runs a range of cases.
import type { Backend } from "../executor/backend.js";
import { type Answer, answer } from "../executor/pool.js";
import { bucketOf } from "../findings/bucket.js";
import type { Pair } from "../generators/rewrites/draw.js";
import { isLargeAt } from "../generators/space.js";
import { allNodes } from "../graph/graph.js";
import { InvalidNode } from "../ops/operator.js";
import { judge, NotEquivalent } from "../oracles/judge.js";
import { isFinding, type Judgement, VERDICTS } from "../oracles/verdict.js";
import { InputError, messageOf } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { optionsAt, runsAt } from "./conditions.js";
import { type Assignment, type Desk, deskFor } from "./desk.js";
import { pursued, type Pursuit } from "./pursuit.js";
import { type Attempt, screened, type Trial } from "./screening.js";
import { indexAt } from "./state.js";
import { type Batch, count, emptyTally, type Hit } from "./tally.js";

export { retire } from "./desk.js";
export { shrinkHit } from "./shrinker.js";

/** Logging passes slows the backend, so only every so many cases do. A prime, so that every shard gets its share. */
const PASS_SAMPLING = 17;
/** The first cases all do, or a short campaign would call passes unexercised that it has reached. */
const ALL_LOGGED_BELOW = { usually: 1000, whereSlow: 100 };

export interface Range {
  readonly position: number;
  readonly length: number;
  readonly corpusSize: number;
}

/** The passes that a case reached, alone, in pairs and with its first type. For a backend that logs none, its pairs of neighbours. */
function featuresOf({ subject: { model } }: Pair, passes: readonly string[], logsPasses: boolean): string[] {
  if (!logsPasses)
    return model.nodes.flatMap((node) =>
      model.nodes.filter(({ inputs }) => inputs.includes(node.outputs[0])).map(({ op }) => `${node.op}>${op}`),
    );
  return passes.flatMap((pass) => [
    pass,
    `${pass}:${model.outputs[0].dtype}`,
    ...passes.filter((other) => other > pass).map((other) => `${pass}+${other}`),
  ]);
}

async function tried(
  { backend, source }: Desk,
  { plan, corpus }: Assignment,
  index: number,
  corpusSize: number,
): Promise<[Pair, Trial]> {
  const pair = source(index, corpusSize);
  const [{ subject }, options, first] = [pair, optionsAt(plan, index, backend.set), runsAt(plan, index)];
  if (backend.greeting.screening && first && !plan.strict)
    return [
      pair,
      await screened(subject, backend, { options, runs: first, rng: new Rng(`${plan.seed}:${index}:screening`) }),
    ];
  // Whole blocks are few, and reach passes that nothing else does.
  const isBlock = subject.model.nodes.length > 2 * plan.nodes;
  const logPasses =
    corpus !== undefined ||
    plan.aims !== undefined ||
    isBlock ||
    index < ALL_LOGGED_BELOW[backend.greeting.logsSlowly ? "whereSlow" : "usually"] ||
    index % PASS_SAMPLING === 0;
  const judgement = await judge(subject, backend, { logPasses, first, runs: subject.earlier ? 1 : 2, options });
  return [pair, { last: { subject, options, judgement }, others: [], cuts: 0 }];
}

async function hitOf(backend: Backend, index: number, { subject, options, part, judgement }: Attempt): Promise<Hit> {
  const {
    judgedBy,
    faults: [fault],
    difference,
  } = judgement;
  return {
    index,
    bucket: await bucketOf(subject, judgement, backend, options),
    part,
    options: backend.greeting.screening && options,
    judgedBy,
    fault,
    difference: fault ? undefined : difference,
  };
}

async function enter(
  { backend, features }: Desk,
  { plan, corpus }: Assignment,
  index: number,
  [pair, { last, others, cuts }]: [Pair, Trial],
  batch: Batch,
): Promise<void> {
  const { tally } = batch;
  const { subject, options, judgement } = last;
  const {
    faults: [gravest],
    difference: widest,
  } = judgement;
  const runs = gravest ? gravest.suspicion && [gravest] : widest?.againstExact ? undefined : widest?.runs;
  const { models, doubt, proved }: Pursuit = runs ? await pursued(subject, backend, options, runs) : { models: 0 };
  const unproved: Judgement = gravest?.suspicion && !plan.strict ? { ...judgement, verdict: "precision" } : judgement;
  const concluded = { ...last, ...(proved ?? { judgement: unproved }) };
  const failures = [...others, concluded].filter((attempt) => isFinding(attempt.judgement.verdict, plan.strict));
  const verdicts = [concluded, ...failures].map((attempt) => attempt.judgement.verdict);
  const passes = [...new Set([...others, last].flatMap((attempt) => attempt.judgement.passes ?? []))];
  if (doubt !== undefined) {
    tally.suspected++;
    batch.suspicions.push({ index, message: doubt.slice(0, 500) });
  }
  for (const attempt of [...others, last]) tally.models += attempt.judgement.models;
  tally.models += models;
  tally.cutOut += cuts;
  if (judgement.ran) tally.ran++;
  tally.tightMillionths += Math.round(judgement.tight * 1e6);
  if (judgement.difference && !judgement.difference.againstExact) tally.toleranceAlarms++;
  count(
    tally.verdicts,
    VERDICTS.find((verdict) => verdicts.includes(verdict))!,
  );
  for (const { op } of allNodes(pair.subject.equivalent!)) count(tally.ops, op);
  for (const { op } of pair.subject.model.nodes) count(tally.ops, op);
  for (const { rewrite } of pair.recipe.steps) count(tally.rewrites, rewrite);
  for (const pass of passes) count(tally.passes, pass);
  for (const failure of failures) {
    const hit = await hitOf(backend, index, failure);
    // Both graphs of a pair mostly have the same faulty node.
    if (!batch.hits.some((other) => other.index === index && other.bucket === hit.bucket))
      batch.hits.push({ ...hit, isCutOut: failure === concluded ? proved && true : undefined });
  }
  if (failures.length === 0 && corpus !== undefined && judgement.faults.length === 0 && !isLargeAt(index, plan)) {
    const fresh = featuresOf(pair, passes, backend.greeting.passes.length > 0).filter(
      (feature) => features.size < features.add(feature).size,
    );
    if (fresh.length > 0) batch.novel.push({ index, features: fresh });
  }
}

export const runRange = ({ assignment, range }: { assignment: Assignment; range: Range }): Promise<Answer<Batch>> =>
  answer(async () => {
    const own = await deskFor(assignment);
    const batch: Batch = { tally: emptyTally(), hits: [], mishaps: [], suspicions: [], novel: [] };
    const [start, backendStart] = [performance.now(), own.backend.host.milliseconds];
    const indices = Array.from({ length: range.length }, (_, at) => indexAt(assignment.plan, range.position + at));
    // Generating all cases before running any keeps each side's code and data in the processor's caches.
    const results = await Promise.allSettled(indices.map((index) => tried(own, assignment, index, range.corpusSize)));
    for (const [at, result] of results.entries()) {
      const index = indices[at];
      batch.tally.cases++;
      try {
        if (result.status === "rejected") throw result.reason;
        await enter(own, assignment, index, result.value, batch);
      } catch (error) {
        // A fault of ours in one case must not end a campaign of days.
        if (error instanceof InputError && !(error instanceof NotEquivalent) && !(error instanceof InvalidNode))
          throw error;
        batch.tally.internalErrors++;
        batch.mishaps.push({ index, message: messageOf(error).slice(0, 500) });
      }
    }
    batch.tally.caseSeconds = (performance.now() - start) / 1000;
    batch.tally.backendSeconds = (own.backend.host.milliseconds - backendStart) / 1000;
    return batch;
  });
