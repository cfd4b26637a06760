// Ranges of cases through BullMQ. A job holds numbers, names and options only: each worker runs the backend that its own
// command line names, and the coordinator rebuilds every failing case from its index.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { z } from "zod";
import { withBackend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { optionsSchema } from "../executor/host/greeting.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { InputError, messageOf } from "../tensor/input-error.js";
import { type Workforce, workerPool } from "./campaign.js";
import { indexAt, type Plan, planSchema, type State } from "./state.js";
import { type Batch, batchSchema } from "./tally.js";
import type { Range } from "./worker.js";

const QUEUE = "equifuzz";
const POLL_MILLISECONDS = 100;
/** A worker that has been silent this long has lost its range. */
const LOCK_MILLISECONDS = 5000;
/** A campaign's terms expire unless its coordinator is there to renew them. */
const TERMS_SECONDS = 60;

const termsSchema = z.object({
  plan: planSchema,
  set: optionsSchema.optional(),
  backend: z.object({ name: z.string(), version: z.string(), configs: z.array(z.string()).readonly() }),
});
const jobSchema = z.object({ campaign: z.uuid(), position: z.int().min(0), length: z.int().min(1).max(100_000) });
const termsKey = (campaign: string): string => `${QUEUE}:terms:${campaign}`;

/** Without the user and the password. */
const addressOf = (url: string): string => new URL(url).host;

/** Fails at once if there is no Redis, and from then on waits for it to come back. */
async function connect(url: string): Promise<Redis> {
  const redis = new Redis(url, { lazyConnect: true, maxRetriesPerRequest: null, retryStrategy: () => 250 });
  let cause = "";
  redis.on("error", (error: Error) => (cause ||= error.message));
  try {
    await redis.connect();
    await redis.ping();
    return redis;
  } catch (error) {
    redis.disconnect();
    throw new InputError(`Redis at ${addressOf(url)} can't be used: ${cause || messageOf(error)}`);
  }
}

/** Whether a worker's answer speaks of exactly the range that it was given. */
function answers(batch: Batch, { position, length }: Range, plan: Plan): boolean {
  const inRange = ({ index }: { index: number }): boolean =>
    index >= indexAt(plan, position) && index < indexAt(plan, position + length);
  return batch.tally.cases === length && batch.hits.every((hit) => inRange(hit) && (hit.fault ?? hit.difference));
}

export async function queueWorkforce(url: string, { plan, backend, settings }: State): Promise<Workforce> {
  const redis = await connect(url);
  const queue = new Queue(QUEUE, { connection: redis }).on("error", () => {});
  const campaign = randomUUID();
  const outstanding = new Set<string>();
  let [active, isOpen] = [0, true];

  const announce = async (): Promise<void> => {
    await redis.set(
      termsKey(campaign),
      JSON.stringify({ plan, backend, set: settings.request.set }),
      "EX",
      TERMS_SECONDS,
    );
    active = await queue.getActiveCount();
  };
  await announce();
  const renewal = setInterval(() => void announce().catch(() => {}), 1000);

  /** Polling, unlike listening for events, also notices a job that a restarted Redis has forgotten. */
  async function poll(jobId: string, range: Range): Promise<Batch | undefined> {
    const state = await queue.getJobState(jobId);
    if (state === "unknown")
      await queue.add(
        "range",
        { campaign, position: range.position, length: range.length },
        { jobId, removeOnComplete: { age: 3600 }, removeOnFail: true },
      );
    if (state !== "completed") return undefined;
    const { data } = batchSchema.safeParse((await queue.getJob(jobId))?.returnvalue);
    await queue.remove(jobId);
    return data && answers(data, range, plan) ? { ...data, novel: [] } : undefined;
  }

  return {
    get capacity() {
      return 2 * active + 4;
    },
    async run(range) {
      const jobId = `${campaign}-${range.position}`;
      outstanding.add(jobId);
      while (isOpen) {
        const batch = await poll(jobId, range).catch(() => undefined);
        if (batch) return (outstanding.delete(jobId), batch);
        await sleep(POLL_MILLISECONDS);
      }
      throw new Error("the campaign has ended");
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

/** Runs ranges until it is stopped, or meets a campaign of another generator or backend. Returns how many cases. */
export async function work({ url, request, workers, stop, note }: Shift): Promise<number> {
  const own = await withBackend(request, async ({ greeting }) => greeting);
  const redis = await connect(url);
  const pool = workerPool(workers);
  let [cases, joined] = [0, ""];
  let refuse: (error: unknown) => void;
  const refused = new Promise<never>((_, reject) => (refuse = reject));

  async function perform(data: unknown): Promise<Batch> {
    const { campaign, position, length } = jobSchema.parse(data);
    const json: unknown = JSON.parse((await redis.get(termsKey(campaign))) ?? "null");
    const generator = z.object({ plan: z.object({ generator: z.int() }) }).parse(json).plan.generator;
    if (generator !== GENERATOR_VERSION)
      throw new InputError(`refused: the campaign has generator ${generator}, and this worker ${GENERATOR_VERSION}`);
    const { plan, backend, set } = termsSchema.parse(json);
    if (backend.name !== own.name || backend.version !== own.version) {
      throw new InputError(
        `refused: the campaign runs ${JSON.stringify(`${backend.name} ${backend.version}`)}, and this worker ${own.name} ${own.version}. See --backend`,
      );
    }
    if (joined !== campaign) note(`Joined the campaign of seed ${JSON.stringify(plan.seed)}`);
    joined = campaign;
    const assignment = { key: campaign, plan, request: { ...request, configs: backend.configs, set } };
    const batch = await pool.run<Batch>("runRange", { assignment, range: { position, length, corpusSize: 0 } });
    cases += length;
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
  const worker = new Worker(QUEUE, ({ data }) => perform(data), options).on("error", () => {});
  // The range has gone back by now, for another worker to take.
  worker.on("failed", (_, error) => error instanceof InputError && refuse(error));
  note(`Waiting for work from ${addressOf(url)} with ${own.name} ${own.version}`);
  try {
    await Promise.race([
      refused,
      new Promise((resolve) => (stop.aborted ? resolve(undefined) : stop.addEventListener("abort", resolve))),
    ]);
    return cases;
  } finally {
    await Promise.race([worker.close(), sleep(2000, undefined, { ref: false })]);
    redis.disconnect();
    await pool.close();
  }
}
