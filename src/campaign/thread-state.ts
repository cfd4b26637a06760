// What a pool thread keeps from task to task. It owns its backends' processes for as long as it lives.
import { randomUUID } from "node:crypto";
import { Backend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { Baseline } from "../findings/baseline.js";
import { LiveRecords } from "../findings/live-records.js";
import type { BugRecord } from "../findings/record.js";
import { History } from "../findings/sequence.js";
import type { Job } from "../oracles/runner.js";
import { InputError } from "../tensor/input-error.js";
import { Cases } from "./cases.js";
import { Lookout } from "./lookout.js";
import { type PackedRecord, withCases } from "./packing.js";
import type { Plan } from "./plan.js";
import { Reported } from "./reported.js";
import type { Settings, State } from "./state.js";

/** The records that a campaign starts with. */
export interface Given {
  /** These explain failures. */
  readonly records: readonly PackedRecord[];
  /** Their cases are run beside the drawn ones. */
  readonly probes: readonly PackedRecord[];
}

export interface Assignment {
  /** Stands for all that follows, which a thread sets up once. */
  readonly key: string;
  readonly plan: Plan;
  readonly request: BackendRequest;
  readonly baseline?: BackendRequest;
  /** If false, failures are only blamed and confirmed. */
  readonly shrinks: boolean;
  readonly from?: Settings["from"];
  readonly guided: boolean;
  /** That of the code whose points the campaign counts. */
  readonly fingerprint?: string;
  /** `Given` as JSON. Every task has the assignment, and shared memory isn't copied. */
  readonly given: SharedArrayBuffer;
}

export function shared(json: string): SharedArrayBuffer {
  const buffer = new SharedArrayBuffer(Buffer.byteLength(json));
  Buffer.from(buffer).write(json);
  return buffer;
}

export function assignmentOf({ plan, settings, code }: State, given: string): Assignment {
  const { request, baseline, from, guided, shrink: shrinks } = settings;
  const { fingerprint } = code ?? {};
  return { key: randomUUID(), plan, request, baseline, shrinks, from, guided, fingerprint, given: shared(given) };
}

export interface ThreadState {
  readonly assignment: Assignment;
  readonly backend: Backend;
  readonly baseline?: Baseline;
  readonly cases: Cases;
  readonly lookout: Lookout;
  readonly live: LiveRecords;
  readonly history: History;
  readonly records: readonly BugRecord[];
  readonly probes: readonly BugRecord[];
  /** The known bugs that it has met. */
  readonly met: Reported;
  /** The last model that ran. */
  canary?: Job;
}

let state: ThreadState | undefined;

export async function retire(): Promise<void> {
  await Promise.all([state?.backend.close(), state?.baseline?.backend.close()]);
  state = undefined;
}

export async function threadStateFor(assignment: Assignment): Promise<ThreadState> {
  if (state?.assignment.key === assignment.key) return state;
  await retire();
  const { plan, request, from, shrinks, fingerprint } = assignment;
  const opening = Promise.all([Backend.open(request), assignment.baseline && Backend.open(assignment.baseline)]);
  const given = JSON.parse(Buffer.from(assignment.given).toString()) as Given;
  const [records, probes] = [given.records, given.probes].map((own) => own.map(withCases));
  const [backend, baseline] = await opening;
  const map = await backend.code();
  if (map?.fingerprint !== fingerprint) {
    await Promise.all([backend.close(), baseline?.close()]);
    throw new InputError(`refused: the code of ${request.backend} here isn't that on which the campaign runs`);
  }
  return (state = {
    assignment,
    backend,
    baseline: baseline && new Baseline(backend, baseline),
    cases: new Cases(plan, backend.set, from),
    lookout: new Lookout(plan, backend, map),
    live: new LiveRecords(backend, shrinks ? backend.shrinkCalls : 0),
    history: new History(backend),
    records,
    probes: [...records, ...probes],
    met: new Reported(),
  });
}
