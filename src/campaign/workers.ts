import { MessageChannel } from "node:worker_threads";
import { inPackage } from "../executor/backends/release.js";
import { Pool } from "../executor/pool.js";
import type { PackedFailure } from "./packing.js";
import type { Batch } from "./tally.js";
import type { Assignment } from "./thread-state.js";
import type { TriageResult, TriageTask } from "./triage-task.js";
import type { Range } from "./worker.js";

/** Whoever does a campaign's work: this machine's threads, or those behind a queue. */
export interface Workers {
  /** How many tasks it can use at once. */
  readonly capacity: number;
  /** Settles when a first case could begin. */
  ready(): Promise<unknown>;
  run(range: Range): Promise<Batch>;
  /** Triage goes before ranges. `onProgress` is given the smallest case so far, now and then. */
  triage(task: TriageTask, onProgress: (best: PackedFailure) => void): Promise<TriageResult>;
  /** Forgets the ranges that nobody has begun. */
  dropWaiting(): void;
  close(): Promise<void>;
}

const NO_CASES: Range = { position: 0, length: 0 };

export const workerPool = (workers: number): Pool => new Pool(inPackage("dist/campaign/worker.js"), workers);

export const threadsOf = (pool: Pool, assignment: Assignment): Workers => ({
  // One task more than there are threads, so that none waits for the main thread.
  capacity: pool.size + 1,
  ready: () =>
    Promise.race(Array.from({ length: pool.size }, () => pool.run("runRange", { assignment, range: NO_CASES }))),
  run: (range) => pool.run("runRange", { assignment, range }),
  triage(task, onProgress) {
    const { port1, port2 } = new MessageChannel();
    port1.on("message", onProgress).unref();
    return pool.run("runTriage", { assignment, task, port: port2 }, true, [port2]);
  },
  dropWaiting: () => pool.dropWaiting(),
  close: () => pool.close(),
});
