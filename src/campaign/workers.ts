import { MessageChannel } from "node:worker_threads";
import { inPackage } from "../executor/backends/release.js";
import { Pool, Spinning } from "../executor/pool.js";
import { range } from "../tensor/shape.js";
import type { PackedFailure } from "./packing.js";
import { indexAt } from "./plan.js";
import { addTo, type Batch, emptyBatch, emptyTally } from "./tally.js";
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

function addBatch(total: Batch, more: Batch): void {
  addTo(total.tally, more.tally);
  for (const [key, list] of Object.entries(total))
    if (Array.isArray(list)) list.push(...(more[key as "reached"] as never[]));
}

/** A range that spins is run again case by case, so that only the guilty one is lost. */
async function runRange(pool: Pool, assignment: Assignment, whole: Range): Promise<Batch> {
  try {
    return await pool.run("runRange", { assignment, range: whole });
  } catch (error) {
    const { position, length, guiding, path } = whole;
    if (!(error instanceof Spinning)) throw error;
    if (path !== undefined) return { ...emptyBatch(), unusable: error.message };
    if (length <= 1) {
      const mishaps = [{ index: indexAt(assignment.plan, position), message: error.message }];
      return { ...emptyBatch(), tally: { ...emptyTally(), cases: length, internalErrors: 1 }, mishaps };
    }
    const batch = emptyBatch();
    for (const at of range(length)) {
      const own = guiding && { ...guiding, orders: [guiding.orders[at]] };
      addBatch(batch, await runRange(pool, assignment, { position: position + at, length: 1, guiding: own }));
    }
    return batch;
  }
}

/** A failure whose shrink spins is only blamed. */
async function runTriage(
  pool: Pool,
  assignment: Assignment,
  ...[task, onProgress]: Parameters<Workers["triage"]>
): Promise<TriageResult> {
  const { port1, port2 } = new MessageChannel();
  port1.on("message", onProgress).unref();
  try {
    return await pool.run("runTriage", { assignment, task, port: port2 }, true, [port2]);
  } catch (error) {
    if (!(error instanceof Spinning) || !assignment.shrinks) throw error;
    const unshrunk = { ...assignment, key: `${assignment.key} unshrunk`, shrinks: false };
    return { ...(await runTriage(pool, unshrunk, task, onProgress)), mishap: `while shrinking: ${error.message}` };
  }
}

export const threadsOf = (pool: Pool, assignment: Assignment): Workers => ({
  // One task more than there are threads, so that none waits for the main thread.
  capacity: pool.size + 1,
  ready: () =>
    Promise.race(Array.from({ length: pool.size }, () => pool.run("runRange", { assignment, range: NO_CASES }))),
  run: (own) => runRange(pool, assignment, own),
  triage: (task, onProgress) => runTriage(pool, assignment, task, onProgress),
  dropWaiting: () => pool.dropWaiting(),
  close: () => pool.close(),
});
