import { setFlagsFromString } from "node:v8";
import type { MessagePort } from "node:worker_threads";
import { Piscina } from "piscina";
import { InputError } from "../tensor/input-error.js";
import { optimizingAfter } from "./v8-flags.js";

/** What a thread answers. An error doesn't keep its class across threads, so the user's mistakes are marked. */
export type Answer<T> = { readonly value: T } | { readonly complaint: string };

/** A counter that a thread raises while its task is under way. It stands still when the thread never pauses. */
export type Pulse = Int32Array;

const PULSE_MILLISECONDS = 500;
/** No step between two of a backend's answers takes this long, even on the largest model that we take. */
const SPINNING_SECONDS = 300;

/** A thread never came to a pause, and was replaced. */
export class Spinning extends Error {}

export async function answer<T>(work: () => Promise<T>, pulse?: Pulse): Promise<Answer<T>> {
  const beating = pulse && setInterval(() => Atomics.add(pulse, 0, 1), PULSE_MILLISECONDS);
  try {
    return { value: await work() };
  } catch (error) {
    if (error instanceof InputError) return { complaint: error.message };
    throw error;
  } finally {
    clearInterval(beating);
  }
}

/** The loops over large tensors call small functions for each element. Inlining more than those costs more than it saves. */
const ONLY_SMALL_INLINED = ["--max-inlined-bytecode-size=100", "--max-inlined-bytecode-size-cumulative=300"];

/** Threads that each own a backend's process. Urgent tasks overtake the rest. */
export class Pool {
  readonly #threads: Piscina;
  readonly #waiting: (() => void)[][] = [[], []];
  #free: number;

  constructor(
    module: string,
    readonly size: number,
    readonly spinningSeconds = SPINNING_SECONDS,
  ) {
    this.#free = size;
    // Left alone, V8 collects ever more rarely, and a long campaign's dead tensors pile up.
    setFlagsFromString("--heap-growing-percent=50");
    // Operators' rules see ever new shapes of objects, and optimizing them eagerly took a quarter of a campaign's time.
    for (const flag of [...ONLY_SMALL_INLINED, ...optimizingAfter(600_000)]) setFlagsFromString(flag);
    this.#threads = new Piscina({
      filename: module,
      minThreads: size,
      maxThreads: size,
      // An idle thread that waits on an atomic misses its child's death.
      atomics: "disabled",
      // A range's cases live until it ends, and a smaller nursery would copy them again and again.
      resourceLimits: { maxYoungGenerationSizeMb: 144 },
    });
    // A task's own failure rejects it. This is an answer that came in while its thread was being ended, and is unwanted.
    this.#threads.on("error", () => {});
  }

  async run<T>(name: string, task: object, urgent = false, transferList: MessagePort[] = []): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting[urgent ? 0 : 1].push(resolve));
    try {
      const result = await this.#watched<T>(name, task, transferList);
      if ("complaint" in result) throw new InputError(result.complaint);
      return result.value;
    } finally {
      const next = this.#waiting[0].shift() ?? this.#waiting[1].shift();
      if (next) next();
      else this.#free++;
    }
  }

  /** Counts ticks rather than reading a clock, so that a suspended campaign doesn't wake up to a spin. */
  async #watched<T>(name: string, task: object, transferList: MessagePort[]): Promise<Answer<T>> {
    const [pulse, stop] = [new Int32Array(new SharedArrayBuffer(4)), new AbortController()];
    let still = 0;
    const watch = setInterval(() => {
      still = Atomics.exchange(pulse, 0, 0) > 0 ? 0 : still + PULSE_MILLISECONDS;
      if (still > 1000 * this.spinningSeconds) stop.abort();
    }, PULSE_MILLISECONDS).unref();
    try {
      return (await this.#threads.run({ ...task, pulse }, { name, transferList, signal: stop.signal })) as Answer<T>;
    } catch (error) {
      throw stop.signal.aborted ? new Spinning(`equifuzz's own code spun for ${this.spinningSeconds} s`) : error;
    } finally {
      clearInterval(watch);
    }
  }

  /** Forgets the tasks that are neither urgent nor under way. They never settle. */
  dropWaiting(): void {
    this.#waiting[1].length = 0;
  }

  /** Lets idle threads end their processes. Those of a busy one die with it, as their watchdogs lose their pipes. */
  async close(): Promise<void> {
    for (const queue of this.#waiting) queue.length = 0;
    await Promise.allSettled(
      Array.from({ length: this.#free }, () => this.#threads.run(undefined, { name: "retire" })),
    );
    await this.#threads.destroy();
  }
}
