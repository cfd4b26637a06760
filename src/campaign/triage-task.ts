// The task of a pool thread that puts one case's failures down to their bugs.
import type { MessagePort } from "node:worker_threads";
import { z } from "zod";
import { type Answer, answer, type Pulse } from "../executor/pool.js";
import type { Diagnosis, Failure } from "../findings/diagnosis.js";
import { curesSchema } from "../findings/finding.js";
import { thisCpu } from "../findings/folder.js";
import { LiveRecords } from "../findings/live-records.js";
import { diagnosePrecision, roundingCause } from "../findings/precision.js";
import { type BugRecord, concerning, keyOf, looksAlike } from "../findings/record.js";
import { Triage, type Triaged } from "../findings/triage.js";
import { symptomOf } from "../oracles/symptom.js";
import { messageOf } from "../tensor/input-error.js";
import { keySchema, recordSchema, unpacked, withCases, withPackedCases } from "./packing.js";
import { pendingSchema } from "./tally.js";
import { type Assignment, type ThreadState, threadStateFor } from "./thread-state.js";

/** Most shrinks are over before their first report. */
const REPORT_MILLISECONDS = 1000;

export const triageTaskSchema = z.object({
  pending: pendingSchema,
  /** Those that the campaign has made or loosened, and that concern this case. The result rests on nothing else. */
  records: z.array(recordSchema),
});

export type TriageTask = z.infer<typeof triageTaskSchema>;

export const triageResultSchema = z.object({
  bugs: z.array(z.object({ bug: keySchema, isRewritten: z.boolean() })),
  made: z.array(recordSchema),
  loosened: z.record(keySchema, curesSchema),
  isOld: z.boolean(),
  /** Of the machine on which it failed. */
  cpu: z.string().max(200),
  seconds: z.number().min(0),
  /** The fault of ours that kept it from being shrunk. */
  mishap: z.string().max(2000).optional(),
});

export type TriageResult = Omit<z.infer<typeof triageResultSchema>, "made"> & {
  readonly made: (z.infer<typeof recordSchema> & Pick<Diagnosis, "evidence">)[];
};

async function addRounding(
  thread: ThreadState,
  task: TriageTask,
  records: readonly BugRecord[],
  outcome: Triaged,
): Promise<void> {
  const [{ backend, cases, live }, { index, original, disagreement, isDrawn }] = [thread, task.pending];
  const { options, ...judgement } = disagreement!;
  const subject = unpacked(original);
  const facts = { verdict: "precision", cause: roundingCause({ subject, judgement }), shrunk: true } as const;
  const same = records.find((own) => looksAlike(own.facts, facts));
  if (same) return void outcome.bugs.push(same.bug);
  // Only its recipe lets a pair shrink and stay equivalent.
  const { recipe } = index !== null && isDrawn ? cases.at(index) : { recipe: undefined };
  const { support } = thread.assignment.plan;
  const diagnosis = await diagnosePrecision({ subject, recipe, judgement, options, support }, backend, {
    calls: live.calls,
  });
  const key = keyOf(diagnosis);
  outcome.made.push({ ...diagnosis, key, bug: key });
  outcome.bugs.push(key);
}

async function triaged(
  thread: ThreadState,
  task: TriageTask,
  live: LiveRecords,
  onProgress?: (best: Failure) => void,
): Promise<Pick<TriageResult, "bugs" | "made" | "loosened" | "isOld">> {
  const [{ backend, baseline, assignment }, { pending }] = [thread, task];
  const [own, failures] = [task.records.map(withCases), pending.failures.map(withCases)];
  const given = thread.records.filter(
    (record) =>
      record.facts.verdict === "precision" ||
      failures.some(
        ({ subject, fault }) => concerning([record], subject, symptomOf(fault, backend), backend).length > 0,
      ),
  );
  const records = [...new Map([...given, ...own].map((record) => [record.key, record])).values()];
  const isGenerated = !pending.isGiven && !assignment.from;
  const triage = new Triage(live, records, { baseline, isGenerated, onProgress });
  const { outcome } = triage;
  const bugs: TriageResult["bugs"] = [];
  const note = (isRewritten: boolean): unknown =>
    bugs.push(...outcome.bugs.slice(bugs.length).map((bug) => ({ bug, isRewritten })));
  for (const { isRewritten, ...failure } of failures) {
    await triage.all(failure);
    note(isRewritten);
  }
  if (pending.disagreement) await addRounding(thread, task, records, outcome);
  note(false);
  return {
    bugs,
    made: outcome.made.map(withPackedCases),
    loosened: Object.fromEntries(outcome.loosened),
    isOld: outcome.isOld,
  };
}

export interface TriageOrder {
  readonly assignment: Assignment;
  readonly task: TriageTask;
  /** Gets the smallest case so far, now and then. */
  readonly port: MessagePort;
  readonly pulse: Pulse;
}

export const runTriage = ({ assignment, task, port, pulse }: TriageOrder): Promise<Answer<TriageResult>> =>
  answer(async () => {
    const [thread, start] = [await threadStateFor(assignment), performance.now()];
    let unreported: Failure | undefined;
    const reporter = setInterval(() => {
      if (unreported) port.postMessage(withPackedCases(unreported));
      unreported = undefined;
    }, REPORT_MILLISECONDS);
    try {
      let mishap: string | undefined;
      const result = await triaged(thread, task, thread.live, (best) => (unreported = best)).catch((error: unknown) => {
        mishap = `while shrinking: ${messageOf(error).slice(0, 500)}`;
        return triaged(
          { ...thread, records: [] },
          { ...task, records: task.records.filter(({ facts }) => !facts.shrunk) },
          new LiveRecords(thread.backend, 0),
        );
      });
      return { ...result, mishap, cpu: thisCpu(), seconds: (performance.now() - start) / 1000 };
    } finally {
      clearInterval(reporter);
      port.close();
    }
  }, pulse);
