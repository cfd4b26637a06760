// Ranges of cases and their triage through BullMQ. Only data travels: each worker runs the backend that its own command line
// names, and the coordinator writes every file of a finding itself.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type Job, Queue, Worker } from "bullmq";
import { z } from "zod";
import { withBackend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { optionsSchema } from "../executor/host/greeting.js";
import { arithmeticIn } from "../findings/baseline.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { InputError } from "../tensor/input-error.js";
import { guidingSchema } from "./guide.js";
import type { Ledger } from "./ledger.js";
import {
  failureSchema,
  type Holding,
  type PackedCase,
  type PackedFailure,
  recordSchema,
  withCases,
} from "./packing.js";
import { givenJson } from "./records.js";
import { addressOf, connect } from "./redis.js";
import { indexAt, type Plan, planSchema } from "./plan.js";
import { type Batch, batchSchema } from "./tally.js";
import { shared } from "./thread-state.js";
import { type TriageResult, triageResultSchema, triageTaskSchema } from "./triage-task.js";
import type { Range } from "./worker.js";
import { threadsOf, workerPool, type Workers } from "./workers.js";

const QUEUE = "equifuzz";
const POLL_MILLISECONDS = 100;
/** A worker that has been silent this long has lost its job. */
const LOCK_MILLISECONDS = 5000;
/** A campaign's terms expire unless its coordinator is there to renew them. */
const TERMS_SECONDS = 60;

const termsSchema = z.object({
  plan: planSchema,
  set: optionsSchema.optional(),
  disable: z.array(z.string()).readonly().optional(),
  backend: z.object({ name: z.string(), version: z.string(), configs: z.array(z.string()).readonly() }),
  /** The name and version of the build to compare with. */
  baseline: z.string().optional(),
  shrinks: z.boolean(),
  guided: z.boolean(),
  fingerprint: z.string().optional(),
});
const givenSchema = z.object({ records: z.array(recordSchema), probes: z.array(recordSchema) });
const rangeSchema = z.object({
  position: z.int().min(0),
  length: z.int().min(1).max(100_000),
  guiding: guidingSchema.optional(),
});
const termsKey = (campaign: string): string => `${QUEUE}:terms:${campaign}`;
const recordsKey = (campaign: string): string => `${QUEUE}:records:${campaign}`;

const buildOf = (request?: BackendRequest): Promise<string | undefined> =>
  request
    ? withBackend(request, async ({ greeting }) => `${greeting.name} ${greeting.version}`)
    : Promise.resolve(undefined);

/** Whether a worker's answer speaks of exactly the range that it was given. */
function answers(
  { tally, hits, pending, sightings }: Batch,
  { position, length, guiding }: Range,
  plan: Plan,
): boolean {
  const inRange = ({ index }: { index: number | null }): boolean =>
    index === null || (index >= indexAt(plan, position) && index < indexAt(plan, position + length));
  const isOrdered = (own: Batch["sightings"][number]): boolean =>
    isDeepStrictEqual(own.choice, own.isCut ? undefined : guiding?.orders[own.position - position]?.choice) &&
    inRange({ index: indexAt(plan, own.position) });
  return tally.cases === length && [...hits, ...pending].every(inRange) && sightings.every(isOrdered);
}

/** Nothing for an answer that doesn't fit the schema, or one of whose cases can't be read. */
function checked<T>(
  schema: z.ZodType<T>,
  answer: unknown,
  holdersOf: (value: T) => Holding<PackedCase>[],
): T | undefined {
  try {
    const value = schema.parse(answer);
    holdersOf(value).forEach(withCases);
    return value;
  } catch {
    return undefined;
  }
}

interface Order<T> {
  readonly name: "range" | "triage";
  readonly data: object;
  /** Gives nothing for an answer that doesn't fit, and the job is then done again. */
  readonly read: (answer: unknown) => T | undefined;
  readonly onProgress?: (best: PackedFailure) => void;
}

export async function queueWorkers(
  url: string,
  { state: { plan, backend, settings, code }, starting, has }: Ledger,
  note: Shift["note"],
): Promise<Workers> {
  const redis = await connect(url, note);
  const queue = new Queue(QUEUE, { connection: redis }).on("error", () => {});
  const campaign = randomUUID();
  const { set, disable } = settings.request;
  const terms = JSON.stringify({
    plan,
    backend,
    set,
    disable,
    baseline: await buildOf(settings.baseline),
    shrinks: settings.shrink,
    guided: settings.guided,
    fingerprint: code?.fingerprint,
  });
  const records = givenJson(starting);
  const outstanding = new Set<string>();
  let [active, orders, isOpen, takesRanges] = [0, 0, true, true];

  const announce = async (): Promise<void> => {
    if (!(await redis.expire(recordsKey(campaign), TERMS_SECONDS)))
      await redis.set(recordsKey(campaign), records, "EX", TERMS_SECONDS);
    await redis.set(termsKey(campaign), terms, "EX", TERMS_SECONDS);
    active = await queue.getActiveCount();
  };
  await announce();
  const renewal = setInterval(() => void announce().catch(() => {}), 1000);

  /** Polling, unlike listening for events, also notices a job that a restarted Redis has forgotten. */
  async function poll<T>(jobId: string, { name, data, read, onProgress }: Order<T>): Promise<T | undefined> {
    const state = await queue.getJobState(jobId);
    const options = { jobId, lifo: name === "triage", removeOnComplete: { age: 3600 }, removeOnFail: true };
    if (state === "unknown") await queue.add(name, { ...data, campaign }, options);
    const progress =
      state === "active" && onProgress && checked(failureSchema, (await queue.getJob(jobId))?.progress, (own) => [own]);
    if (progress) onProgress(progress);
    if (state !== "completed") return undefined;
    const answer = read((await queue.getJob(jobId))?.returnvalue);
    await queue.remove(jobId);
    return answer;
  }

  /** Never settles once the order isn't wanted any more. */
  async function fulfilled<T>(order: Order<T>): Promise<T> {
    const jobId = `${campaign}-${orders++}`;
    outstanding.add(jobId);
    while (isOpen && (takesRanges || order.name === "triage")) {
      const answer = await poll(jobId, order).catch(() => undefined);
      if (answer) return (outstanding.delete(jobId), answer);
      await sleep(POLL_MILLISECONDS);
    }
    if (isOpen) await queue.remove(jobId).catch(() => {});
    return new Promise(() => {});
  }

  return {
    get capacity() {
      return 2 * active + 4;
    },
    ready: () => Promise.resolve(),
    run: (range) =>
      fulfilled({
        name: "range",
        data: range,
        read(answer) {
          const data = checked(batchSchema, answer, ({ pending, sightings }) => [
            ...pending.flatMap(({ failures }) => failures),
            ...sightings.flatMap(({ graph }) => graph ?? []),
          ]);
          return data && answers(data, range, plan) && data.hits.every(({ bug }) => has(bug)) ? data : undefined;
        },
      }),
    triage: (task, onProgress) =>
      fulfilled({
        name: "triage",
        data: task,
        onProgress,
        read(answer) {
          const data = checked(triageResultSchema, answer, ({ made }) => made);
          const isRecord = ({ bug }: { bug: string }): boolean => has(bug) || data!.made.some(({ key }) => key === bug);
          return data && [...data.bugs, ...data.made].every(isRecord) ? data : undefined;
        },
      }),
    dropWaiting() {
      takesRanges = false;
    },
    async close() {
      isOpen = false;
      clearInterval(renewal);
      const cleared = Promise.allSettled([
        redis.del(termsKey(campaign), recordsKey(campaign)),
        ...[...outstanding].map((jobId) => queue.remove(jobId)),
      ]);
      await Promise.race([cleared, sleep(2000, undefined, { ref: false })]);
      redis.disconnect();
    },
  };
}

export interface Shift {
  readonly url: string;
  readonly request: BackendRequest;
  readonly baseline?: BackendRequest;
  readonly workers: number;
  readonly stop: AbortSignal;
  readonly note: (line: string) => void;
}

/** Works until it is stopped, or meets a campaign of another generator or backend. Returns how much it has done. */
export async function work({
  url,
  request,
  baseline,
  workers,
  stop,
  note,
}: Shift): Promise<{ cases: number; shrinks: number }> {
  const own = await withBackend(request, async ({ greeting }) => greeting);
  const ownBaseline = await buildOf(baseline);
  const redis = await connect(url, note);
  const pool = workerPool(workers);
  const done = { cases: 0, shrinks: 0 };
  let joined = "";
  let given = shared("");
  let refuse: (error: unknown) => void;
  const refused = new Promise<never>((_, reject) => (refuse = reject));

  async function perform(job: Job): Promise<Batch | TriageResult> {
    const { campaign } = z.object({ campaign: z.uuid() }).parse(job.data);
    const json: unknown = JSON.parse((await redis.get(termsKey(campaign))) ?? "null");
    const generator = z.object({ plan: z.object({ generator: z.int() }) }).parse(json).plan.generator;
    if (generator !== GENERATOR_VERSION)
      throw new InputError(`refused: the campaign has generator ${generator}, and this worker ${GENERATOR_VERSION}`);
    const { plan, backend, set, disable, baseline: wanted, shrinks, guided, fingerprint } = termsSchema.parse(json);
    if (wanted !== undefined && wanted !== ownBaseline)
      throw new InputError(
        `refused: the campaign has the baseline ${JSON.stringify(wanted)}, and this worker ${ownBaseline ?? "none"}. See --baseline`,
      );
    if (backend.name !== own.name || backend.version !== own.version) {
      throw new InputError(
        `refused: the campaign runs ${JSON.stringify(`${backend.name} ${backend.version}`)}, and this worker ${own.name} ${own.version}. See --backend`,
      );
    }
    if (joined !== campaign) {
      given = shared(JSON.stringify(givenSchema.parse(JSON.parse((await redis.get(recordsKey(campaign))) ?? "null"))));
      if (joined !== campaign) note(`Joined the campaign of seed ${JSON.stringify(plan.seed)}`);
      joined = campaign;
    }
    const threads = threadsOf(pool, {
      key: campaign,
      plan,
      request: { ...request, configs: backend.configs, set, disable, coverage: fingerprint !== undefined },
      baseline: wanted === undefined ? undefined : baseline && { ...baseline, set: arithmeticIn(set), disable },
      shrinks,
      guided,
      fingerprint,
      given,
    });
    if (job.name === "triage") {
      const report = (progress: PackedFailure): void => void job.updateProgress(progress).catch(() => {});
      const result = await threads.triage(triageTaskSchema.parse(job.data), report);
      done.shrinks++;
      return result;
    }
    const batch = await threads.run(rangeSchema.parse(job.data));
    done.cases += batch.tally.cases;
    return batch;
  }

  const options = {
    connection: redis,
    concurrency: workers + 1,
    lockDuration: LOCK_MILLISECONDS,
    stalledInterval: LOCK_MILLISECONDS / 2,
    maxStalledCount: 1000,
    drainDelay: 1,
    runRetryDelay: 500,
  };
  const worker = new Worker(QUEUE, perform, options).on("error", () => {});
  // The job has gone back by now, for another worker to take.
  worker.on("failed", (_, error) => error instanceof InputError && refuse(error));
  note(`Waiting for work from ${addressOf(url)} with ${own.name} ${own.version}`);
  try {
    await Promise.race([
      refused,
      new Promise((resolve) => (stop.aborted ? resolve(undefined) : stop.addEventListener("abort", resolve))),
    ]);
    return done;
  } finally {
    await Promise.race([worker.close(), sleep(2000, undefined, { ref: false })]);
    redis.disconnect();
    await pool.close();
  }
}
