// A fault of ours that never ends holds a thread, which no deadline of a backend's would notice.
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { threadsOf } from "../src/campaign/workers.js";
import { Pool } from "../src/executor/pool.js";

const assignment = { key: "k", shrinks: true, plan: { shard: { number: 1, of: 1 } } } as any;

async function withThreads<T>(use: (threads: ReturnType<typeof threadsOf>) => Promise<T>) {
  const threads = threadsOf(new Pool(resolve("test/support/spinning-worker.mjs"), 1, 2), assignment);
  try {
    return await use(threads);
  } finally {
    await threads.close();
  }
}

test("a case that spins is an internal error, and the others of its range still count", async () =>
  expect(await withThreads((threads) => threads.run({ position: 2, length: 3 }))).toMatchObject({
    tally: { cases: 3, internalErrors: 1 },
    mishaps: [{ index: 3, message: expect.stringContaining("spun") }],
    reached: [2, 4],
  }));

test("a failure whose shrink spins is kept unshrunk", async () =>
  expect(await withThreads((threads) => threads.triage({} as any, () => {}))).toMatchObject({
    made: ["unshrunk"],
    mishap: expect.stringContaining("while shrinking"),
  }));

test("a thread that only waits for its backend is left alone", async () =>
  expect(await withThreads((threads) => threads.run({ position: 9, length: 1 }))).toMatchObject({ mishaps: [] }));
