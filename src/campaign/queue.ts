// Ranges of cases and shrinks through BullMQ. Only data travels: each worker runs the backend that its own command line
// names, and the coordinator writes every file of a finding itself.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Job, Queue, Worker } from "bullmq";
import { z } from "zod";
import { withBackend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { optionsSchema } from "../executor/host/greeting.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { InputError } from "../tensor/input-error.js";
import { type Parcel, parcelSchema, unpacked } from "./parcel.js";
import { addressOf, connect } from "./redis.js";
import { shrinkSchema } from "./shrinker.js";
import { indexAt, type Plan, planSchema, type State } from "./state.js";
import { type Batch, batchSchema } from "./tally.js";
import type { Range } from "./worker.js";
import { threadsOf, workerPool, type Workforce } from "./workforce.js";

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
});
const rangeSchema = z.object({ position: z.int().min(0), length: z.int().min(1).max(100_000) });
const termsKey = (campaign: string): string => `${QUEUE}:terms:${campaign}`;

/** Whether a worker's answer speaks of exactly the range that it was given. */
function answers(batch: Batch, { position, length }: Range, plan: Plan): boolean {
  const inRange = ({ index }: { index: number }): boolean =>
    index >= indexAt(plan, position) && index < indexAt(plan, position + length);
  return batch.tally.cases === length && batch.hits.every((hit) => inRange(hit) && (hit.fault ?? hit.difference));
}

/** Nothing for an answer that is no parcel, or whose case can't be read. */
function parcelIn(value: unknown): Parcel | undefined {
  try {
    const parcel = parcelSchema.parse(value);
    unpacked(parcel.subject);
    return parcel;
  } catch {
    return undefined;
  }
}

interface Order<T> {
  readonly name: "range" | "shrink";
  readonly data: object;
  /** Gives nothing for an answer that doesn't fit, and the job is then done again. */
  readonly read: (answer: unknown) => T | undefined;
  readonly onProgress?: (progress: T) => void;
}

export async function queueWorkforce(
  url: string,
  { plan, backend, settings }: State,
  note: Shift["note"],
): Promise<Workforce> {
  const redis = await connect(url, note);
  const queue = new Queue(QUEUE, { connection: redis }).on("error", () => {});
  const campaign = randomUUID();
  const outstanding = new Set<string>();
  let [active, orders, isOpen, takesRanges] = [0, 0, true, true];

  const announce = async (): Promise<void> => {
    await redis.set(
      termsKey(campaign),
      JSON.stringify({ plan, backend, set: settings.request.set, disable: settings.request.disable }),
      "EX",
      TERMS_SECONDS,
    );
    active = await queue.getActiveCount();
  };
  await announce();
  const renewal = setInterval(() => void announce().catch(() => {}), 1000);

  /** Polling, unlike listening for events, also notices a job that a restarted Redis has forgotten. */
  async function poll<T>(jobId: string, { name, data, read, onProgress }: Order<T>): Promise<T | undefined> {
    const state = await queue.getJobState(jobId);
    const options = { jobId, lifo: name === "shrink", removeOnComplete: { age: 3600 }, removeOnFail: true };
    if (state === "unknown") await queue.add(name, { ...data, campaign }, options);
    const progress = state === "active" && onProgress && read((await queue.getJob(jobId))?.progress);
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
    while (isOpen && (takesRanges || order.name === "shrink")) {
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
        data: { position: range.position, length: range.length },
        read(answer) {
          const { data } = batchSchema.safeParse(answer);
          return data && answers(data, range, plan) ? { ...data, novel: [] } : undefined;
        },
      }),
    shrink: (task, onProgress) => fulfilled({ name: "shrink", data: task, read: parcelIn, onProgress }),
    dropWaiting() {
      takesRanges = false;
    },
    async close() {
      isOpen = false;
      clearInterval(renewal);
      const cleared = Promise.allSettled([
        redis.del(termsKey(campaign)),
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
  readonly workers: number;
  readonly stop: AbortSignal;
  readonly note: (line: string) => void;
}

/** Works until it is stopped, or meets a campaign of another generator or backend. Returns how much it has done. */
export async function work({ url, request, workers, stop, note }: Shift): Promise<{ cases: number; shrinks: number }> {
  const own = await withBackend(request, async ({ greeting }) => greeting);
  const redis = await connect(url, note);
  const pool = workerPool(workers);
  const done = { cases: 0, shrinks: 0 };
  let joined = "";
  let refuse: (error: unknown) => void;
  const refused = new Promise<never>((_, reject) => (refuse = reject));

  async function perform(job: Job): Promise<Batch | Parcel> {
    const { campaign } = z.object({ campaign: z.uuid() }).parse(job.data);
    const json: unknown = JSON.parse((await redis.get(termsKey(campaign))) ?? "null");
    const generator = z.object({ plan: z.object({ generator: z.int() }) }).parse(json).plan.generator;
    if (generator !== GENERATOR_VERSION)
      throw new InputError(`refused: the campaign has generator ${generator}, and this worker ${GENERATOR_VERSION}`);
    const { plan, backend, set, disable } = termsSchema.parse(json);
    if (backend.name !== own.name || backend.version !== own.version) {
      throw new InputError(
        `refused: the campaign runs ${JSON.stringify(`${backend.name} ${backend.version}`)}, and this worker ${own.name} ${own.version}. See --backend`,
      );
    }
    if (joined !== campaign) note(`Joined the campaign of seed ${JSON.stringify(plan.seed)}`);
    joined = campaign;
    const threads = threadsOf(pool, {
      key: campaign,
      plan,
      request: { ...request, configs: backend.configs, set, disable },
    });
    if (job.name === "shrink") {
      const report = (progress: Parcel): void => void job.updateProgress(progress).catch(() => {});
      const parcel = await threads.shrink(shrinkSchema.parse(job.data), report);
      done.shrinks++;
      return parcel;
    }
    const batch = await threads.run({ ...rangeSchema.parse(job.data), corpusSize: 0 });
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
