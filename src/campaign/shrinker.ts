// The task of a pool thread that shrinks one hit.
import type { MessagePort } from "node:worker_threads";
import { z } from "zod";
import type { Backend } from "../executor/backend.js";
import { type Answer, answer } from "../executor/pool.js";
import type { Diagnosis, Failure, Suspect } from "../findings/diagnosis.js";
import { thisCpu } from "../findings/folder.js";
import { diagnose } from "../findings/triage.js";
import { unfinishedFacts } from "../findings/unfinished.js";
import { judgeIfValid, withLeastOptimized } from "../oracles/symptom.js";
import { isFinding, type Judgement } from "../oracles/verdict.js";
import { messageOf } from "../tensor/input-error.js";
import { optionsOfHit } from "./conditions.js";
import { type Assignment, type Desk, deskFor } from "./desk.js";
import { packed, packedCaseSchema, type Parcel, unpacked } from "./parcel.js";
import { pursued } from "./pursuit.js";
import { partOf } from "./screening.js";
import { hitSchema } from "./tally.js";

/** Most shrinks are over before their first report. */
const REPORT_MILLISECONDS = 1000;

export const shrinkSchema = z.object({
  hit: hitSchema,
  corpusSize: z.int().min(0),
  /** If false, the hit is only blamed and confirmed. */
  reduces: z.boolean(),
  /** How far an earlier try got. */
  start: packedCaseSchema.optional(),
});

export type Shrink = z.infer<typeof shrinkSchema>;

async function failureOf({ backend, source }: Desk, assignment: Assignment, task: Shrink): Promise<Failure> {
  const { index, judgedBy, fault, difference, isCutOut, bucket } = task.hit;
  const { subject: pair, recipe } = source(index, task.corpusSize);
  const subject = partOf(pair, task.hit.part);
  const verdict = fault?.verdict ?? "precision";
  const judgement: Judgement = { verdict, judgedBy, faults: fault ? [fault] : [], difference, tight: 0, models: 0 };
  const options = optionsOfHit(assignment.plan, task.hit, backend.set);
  const whole: Failure = {
    subject,
    judgement,
    options,
    recipe: assignment.from && fault ? undefined : recipe,
    support: assignment.plan.support,
    bucket,
  };
  const smaller = task.start && (await takenUp(whole, task.start, backend));
  return smaller || { ...whole, ...(isCutOut && (await pursued(subject, backend, options, [fault!])).proved) };
}

/** The failure as the case of an unfinished shrink has it, if that still fails. */
async function takenUp(
  whole: Failure,
  start: NonNullable<Shrink["start"]>,
  backend: Backend,
): Promise<Failure | undefined> {
  const subject = unpacked(start);
  const judgement = await judgeIfValid(subject, backend, {
    configs: withLeastOptimized(backend, whole.judgement.faults[0].config),
    options: whole.options,
    byTolerance: whole.judgement.judgedBy === "tolerance",
  });
  return judgement && isFinding(judgement.verdict) ? { ...whole, subject, judgement } : undefined;
}

export interface ShrinkTask {
  readonly assignment: Assignment;
  readonly task: Shrink;
  /** Gets the smallest case so far, now and then. */
  readonly port: MessagePort;
}

export const shrinkHit = ({ assignment, task, port }: ShrinkTask): Promise<Answer<Parcel>> =>
  answer(async () => {
    const desk = await deskFor(assignment);
    const { backend, reported } = desk;
    const start = performance.now();
    const parcelOf = (diagnosis: Omit<Diagnosis, "original">, mishap?: string): Parcel => ({
      ...diagnosis,
      subject: packed(diagnosis.subject),
      cpu: thisCpu(),
      seconds: (performance.now() - start) / 1000,
      mishap,
    });
    let unreported: Suspect | undefined;
    const reporter = setInterval(() => {
      if (unreported)
        port.postMessage(
          parcelOf({ facts: unfinishedFacts(unreported, backend, task.hit), subject: unreported.subject }),
        );
      unreported = undefined;
    }, REPORT_MILLISECONDS);
    try {
      const failure = await failureOf(desk, assignment, task);
      let mishap: string | undefined;
      const { original: _, ...diagnosis } = await diagnose(failure, backend, {
        calls: task.reduces ? backend.shrinkCalls : 0,
        isReported: (id) => reported.size === reported.add(id).size,
        onProgress: (_best, suspect) => (unreported = suspect),
      }).catch((error: unknown) => {
        mishap = `while shrinking: ${messageOf(error).slice(0, 500)}`;
        return diagnose(failure, backend, { calls: 0 });
      });
      return parcelOf(diagnosis, mishap);
    } finally {
      clearInterval(reporter);
      port.close();
    }
  });
