import { type Backend, withBackend } from "../../src/executor/backend.js";
import { failureOf } from "../../src/findings/diagnosis.js";
import { LiveRecords } from "../../src/findings/live-records.js";
import type { BugRecord } from "../../src/findings/record.js";
import { Triage } from "../../src/findings/triage.js";
import type { Case } from "../../src/graph/graph.js";
import { judge } from "../../src/oracles/judge.js";
import { caseOf, node, vector } from "./models.js";
import { plugIn } from "./plug-in.js";

export const chainOf = (...ops: string[]) =>
  caseOf(
    ops.map((op, at) => node(op, [at ? `t${at - 1}` : "x"], `t${at}`)),
    { x: vector("float32", 1, 2) },
  );

export const on = <T>(parts: Parameters<typeof plugIn>[0], use: (backend: Backend) => Promise<T>) =>
  withBackend({ backend: plugIn(parts) }, use);

/** What a campaign that has these records makes of a failing case. */
export async function outcomeIn(subject: Case, backend: Backend, records: readonly BugRecord[] = [], options = {}) {
  const failure = failureOf(subject, await judge(subject, backend, { options }), options);
  return new Triage(new LiveRecords(backend, 100), records, { isGenerated: true }).all(failure);
}

/** The record of its first bug. */
export async function triaged(subject: Case, backend: Backend, options = {}) {
  const { bugs, made } = await outcomeIn(subject, backend, [], options);
  return made.find(({ key }) => key === bugs[0])!;
}
