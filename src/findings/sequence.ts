// A process may die of what it has done before. Such a failure's case is all that the process was given.
import { chunksOf } from "../edits/reducer.js";
import type { Backend } from "../executor/backend.js";
import { dataSetsOf } from "../graph/graph.js";
import { type Job, jobOf, type Outcome, type Runner } from "../oracles/runner.js";
import { type Fault, isDeadly } from "../oracles/verdict.js";
import type { Tensors } from "../tensor/tensor.js";
import type { Compilation, Failure } from "./diagnosis.js";
import { Investigation } from "./investigation.js";

/** A longer history is cut at its start. */
const REMEMBERED = { jobs: 1000, bytes: 2 ** 25 };
/** Each try of a shorter sequence costs a process. */
const MOST_TRIES = 16;

const isDeath = ({ kind }: Outcome): boolean => isDeadly(kind);

const weightOf = ({ model, inputs }: Job): number =>
  [...inputs.values()].reduce((sum, { data }) => sum + data.byteLength, model.length);

/** Remembers what a backend's process has compiled since it last died. */
export class History {
  #jobs: Job[] = [];
  #bytes = 0;
  #deaths = new WeakMap<object, readonly Job[]>();

  constructor(readonly backend: Backend) {
    backend.onOutcome = (job, outcome) => this.#note(job, outcome);
  }

  #note(job: Job, outcome: Outcome): void {
    if (isDeath(outcome)) {
      if (job.subject) this.#deaths.set(job.subject.model, this.#jobs);
      [this.#jobs, this.#bytes] = [[], 0];
    } else if (job.subject) {
      this.#jobs.push(job);
      this.#bytes += weightOf(job);
      while (this.#jobs.length > REMEMBERED.jobs || this.#bytes > REMEMBERED.bytes)
        this.#bytes -= weightOf(this.#jobs.shift()!);
    }
  }

  /** A record keeps its model for the whole campaign, and would keep all that came before that model's death. */
  forgetDeaths(): void {
    this.#deaths = new WeakMap();
  }

  /** Whether it fails again, in the process that has taken the dead one's place. */
  async repeats(failure: Failure): Promise<boolean> {
    return (await new Investigation(this.backend, failure).shown(failure.subject)) !== undefined;
  }

  /** What came before the death of this failure. */
  before({ subject }: Failure): Compilation[] {
    const jobs = this.#deaths.get(subject.model) ?? [];
    return jobs.map((job) => ({ subject: job.subject!, config: job.config, options: job.options ?? this.backend.set }));
  }
}

/** How a process dies of these compilations, if it does. */
export async function deathIn(runner: Runner, sequence: readonly Compilation[]): Promise<Fault | undefined> {
  for (const { subject, config, options } of sequence) {
    const [outcome] = await runner.run([{ ...jobOf(subject), config, options, runs: 2 }]);
    if (outcome.kind !== "ran" && isDeath(outcome))
      return { side: "model", config, verdict: outcome.kind, message: outcome.message };
  }
  return undefined;
}

/** Whether a fresh process does. */
export const diesIn = async (backend: Backend, sequence: readonly Compilation[]): Promise<boolean> =>
  (await backend.afresh(undefined, (fresh) => deathIn(fresh, sequence))) !== undefined;

/** The failure with as few compilations before it as will do. Nothing if a fresh process survives them all. */
export async function shortestSequence(backend: Backend, failure: Failure): Promise<Failure | undefined> {
  const last = { subject: failure.subject, config: failure.fault.config, options: failure.options };
  let before = failure.before ?? [];
  if (before.length === 0 || !(await diesIn(backend, [...before, last]))) return undefined;
  let tries = 0;
  for (const chunk of chunksOf(before)) {
    const fewer = before.filter((own) => !chunk.includes(own));
    if (fewer.length === 0 || fewer.length === before.length) continue;
    if (tries++ === MOST_TRIES) break;
    if (await diesIn(backend, [...fewer, last])) before = fewer;
  }
  return { ...failure, before };
}

/**
 * A failure lacks the data sets that came after its own. But a program is written for all of its data sets, and may
 * be another without them. The failing one then runs again after them all.
 */
export async function withItsProgram(
  failure: Failure,
  earlier: readonly Tensors[],
  backend: Backend,
): Promise<Failure> {
  if (!backend.greeting.language || dataSetsOf(failure.subject).length === earlier.length) return failure;
  const [investigation, subject] = [new Investigation(backend, failure), { ...failure.subject, earlier }];
  const fault = !(await investigation.shown(failure.subject)) && (await investigation.shown(subject));
  return fault ? { ...failure, subject, fault } : failure;
}
