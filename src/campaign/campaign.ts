import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { inPackage } from "../executor/backends/release.js";
import { Pool } from "../executor/pool.js";
import type { KnownList } from "../findings/known.js";
import type { Case } from "../graph/graph.js";
import { corpusSizeAt } from "./cases.js";
import { Corpus } from "./corpus.js";
import { Ledger, type Listed } from "./ledger.js";
import { indexAt, type State, writeState } from "./state.js";
import { addTo, type Batch } from "./tally.js";
import type { Assignment, Range, Triaged } from "./worker.js";

const SECONDS_PER_RANGE = 0.25;
const SAVE_SECONDS = 2;
const COUNT_SECONDS = 60;
/** After a stop, shrinks under way get this long before they must settle for their best so far. */
const GRACE_MILLISECONDS = 3000;
/** While one range is stuck, the others go on until this many wait behind it. */
const MOST_AHEAD = 500;
const MOST_HISTORY = 240;
const MOST_MISHAPS = 20;
const MOST_SUSPICIONS = 20;

/** Whoever runs ranges of cases: this machine's threads, or the workers behind a queue. */
export interface Workforce {
  /** How many ranges it can use at once. */
  readonly capacity: number;
  run(range: Range): Promise<Batch>;
  close?(): Promise<void>;
}

export const workerPool = (workers: number): Pool => new Pool(inPackage("dist/campaign/worker.js"), workers);

export interface Conduct {
  readonly workers: number;
  readonly known: KnownList;
  readonly seeds?: readonly Case[];
  readonly workforce?: Workforce;
  readonly stop: AbortSignal;
  readonly onFinding?: (finding: Listed) => void;
  readonly onTick?: () => void;
}

/** Hands out ranges, and counts their results strictly in order, so that the outcome is the same whoever ran them. */
export class Campaign {
  readonly ledger: Ledger;
  readonly #pool: Pool;
  readonly #workforce: Workforce;
  readonly #assignment: Assignment;
  readonly #corpus?: Corpus;
  readonly #interrupt = new Int32Array(new SharedArrayBuffer(4));
  readonly #handedOut: { range: Range; batch?: Batch }[] = [];
  #recorded: Promise<void> = Promise.resolve();
  #next: number;
  #failure?: { error: unknown };
  #wake = (): void => {};
  readonly #started: number;
  #savedAt: number;
  #countedAt: number;

  constructor(
    readonly out: string,
    readonly state: State,
    readonly conduct: Conduct,
  ) {
    const { plan, settings } = state;
    this.ledger = new Ledger(out, state, conduct.known);
    this.#corpus = settings.guided ? new Corpus(out, state) : undefined;
    for (const seed of conduct.seeds ?? []) this.#corpus?.add(seed);
    this.#assignment = {
      key: randomUUID(),
      plan,
      request: settings.request,
      from: settings.from,
      corpus: this.#corpus?.folder,
    };
    this.#pool = workerPool(conduct.workers);
    // One range more than there are threads, so that none waits for the main thread.
    this.#workforce = conduct.workforce ?? {
      capacity: conduct.workers + 1,
      run: (range) => this.#pool.run("runRange", { assignment: this.#assignment, range }),
    };
    [this.#next, this.#savedAt, this.#countedAt] = [state.position, state.seconds, state.seconds];
    this.#started = performance.now() - 1000 * state.seconds;
  }

  async run(): Promise<void> {
    const { state, conduct } = this;
    const ticker = setInterval(() => this.#tick(), 100);
    try {
      writeState(this.out, state);
      for (const pending of state.pending) this.#shrink(pending);
      while (!this.#isOver() && !conduct.stop.aborted && !this.#failure) {
        this.#handOut();
        await new Promise<void>((resolve) => (this.#wake = resolve));
        while (this.#handedOut[0]?.batch) this.#count(this.#handedOut[0].range, this.#handedOut.shift()!.batch!);
      }
      const isOver = this.#isOver();
      this.#pool.dropWaiting();
      await this.#finishShrinks();
      if (this.#failure) throw this.#failure.error;
      state.finished = isOver && state.pending.length === 0;
      this.#remember(true);
      writeState(this.out, state);
      this.ledger.writeCounts();
    } finally {
      clearInterval(ticker);
      await Promise.all([this.#workforce.close?.(), this.#pool.close()]);
    }
  }

  get #end(): number {
    const { settings, plan } = this.state;
    return settings.cases === undefined ? Infinity : Math.ceil((settings.cases - indexAt(plan, 0)) / plan.shard.of);
  }

  #isOver(): boolean {
    return this.state.position >= this.#end || this.state.seconds >= (this.state.settings.seconds ?? Infinity);
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#wake();
  }

  #handOut(): void {
    const { cases, caseSeconds } = this.state.tally;
    const { capacity } = this.#workforce;
    while (
      this.#next < this.#end &&
      this.#handedOut.length < MOST_AHEAD + capacity &&
      this.#handedOut.filter(({ batch }) => !batch).length < capacity
    ) {
      const affordable = Math.min(
        cases,
        Math.floor((SECONDS_PER_RANGE * cases) / caseSeconds),
        Math.ceil((this.#end - this.#next) / capacity),
      );
      const length = Math.min(Math.max(1, affordable || 1), this.#end - this.#next);
      const slot: { range: Range; batch?: Batch } = {
        range: { position: this.#next, length, corpusSize: this.#corpus?.sizeFrom(this.#next) ?? 0 },
      };
      this.#next += length;
      this.#handedOut.push(slot);
      this.#workforce.run(slot.range).then(
        (batch) => {
          slot.batch = batch;
          this.#wake();
        },
        (error: unknown) => this.#fail(error),
      );
    }
  }

  #count(range: Range, { tally, hits, mishaps, suspicions, novel }: Batch): void {
    const { state } = this;
    addTo(state.tally, tally);
    state.position = range.position + range.length;
    state.mishaps.push(...mishaps.slice(0, Math.max(0, MOST_MISHAPS - state.mishaps.length)));
    state.suspicions.push(...suspicions.slice(0, Math.max(0, MOST_SUSPICIONS - state.suspicions.length)));
    this.#corpus?.consider(novel, range.corpusSize);
    for (const hit of hits) {
      const pending = this.ledger.admit(hit);
      if (pending) this.#shrink(pending);
    }
  }

  /** Shrinks run side by side, and are recorded in order. */
  #shrink(pending: State["pending"][number]): void {
    const { state } = this;
    const corpusSize = corpusSizeAt(state, Math.floor(pending.index / state.plan.shard.of));
    const task = { ...pending, corpusSize, shrink: state.settings.shrink, interrupt: this.#interrupt };
    const triaged = this.#pool.run<Triaged>("triage", { assignment: this.#assignment, task }, true);
    triaged.catch(() => {});
    this.#recorded = this.#recorded
      .then(async () => {
        const { draft, isEarlierFault, seconds, mishap } = await triaged;
        if (mishap !== undefined && state.tally.internalErrors++ < MOST_MISHAPS)
          state.mishaps.push({ index: pending.index, message: mishap });
        state.tally.shrinkSeconds += seconds;
        const finding = this.ledger.record(pending, draft, isEarlierFault);
        if (finding) this.conduct.onFinding?.(finding);
      })
      .catch((error: unknown) => this.#fail(error));
  }

  /** What is still pending after the wait stays in the state, for `--resume`. */
  async #finishShrinks(): Promise<void> {
    const stopped = async (): Promise<void> => {
      while (!this.conduct.stop.aborted && !this.#failure) await sleep(50, undefined, { ref: false });
      await sleep(GRACE_MILLISECONDS, undefined, { ref: false });
      Atomics.store(this.#interrupt, 0, 1);
      await sleep(GRACE_MILLISECONDS, undefined, { ref: false });
    };
    await Promise.race([this.#recorded, stopped()]);
  }

  #tick(): void {
    const { state } = this;
    state.seconds = Math.round(performance.now() - this.#started) / 1000;
    try {
      this.#remember();
      if (state.seconds >= this.#savedAt + SAVE_SECONDS && !this.#failure) {
        this.#savedAt = state.seconds;
        writeState(this.out, state);
      }
      if (state.seconds >= this.#countedAt + COUNT_SECONDS) {
        this.#countedAt = state.seconds;
        this.ledger.writeCounts();
      }
      this.conduct.onTick?.();
      this.#wake();
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Keeps the history evenly spaced and of bounded length. */
  #remember(last = false): void {
    const { state } = this;
    const { history, seconds, tally } = state;
    if (!last && seconds < (history.at(-1)?.seconds ?? 0) + Math.max(0.5, seconds / MOST_HISTORY)) return;
    const [ops, rewrites, passes] = [tally.ops, tally.rewrites, tally.passes].map((table) => Object.keys(table).length);
    history.push({ seconds, cases: tally.cases, findings: state.findings.length, ops, rewrites, passes });
    if (history.length > MOST_HISTORY) state.history = history.filter((_, at) => at % 2 === 0);
  }
}
