import { randomUUID } from "node:crypto";
import type { KnownList } from "../findings/known.js";
import type { Case } from "../graph/graph.js";
import { Corpus } from "./corpus.js";
import { Ledger, type Listed } from "./ledger.js";
import { Shrinks } from "./shrinks.js";
import { indexAt, type State, writeState } from "./state.js";
import { addRemarks, addTo, type Batch } from "./tally.js";
import type { Range } from "./worker.js";
import { threadsOf, workerPool, type Workforce } from "./workforce.js";

const SECONDS_PER_RANGE = 0.25;
const SAVE_SECONDS = 2;
const COUNT_SECONDS = 60;
/** Shrinks under way get this long to end, before they are saved as they stand. */
const GRACE_SECONDS = { afterStop: 3, afterTime: 10 };
/** While one range is stuck, the others go on until this many wait behind it. */
const MOST_AHEAD = 500;
const MOST_HISTORY = 240;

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
  readonly #workforce: Workforce;
  readonly #shrinks: Shrinks;
  readonly #corpus?: Corpus;
  readonly #handedOut: { range: Range; batch?: Batch }[] = [];
  #next: number;
  #failure?: { error: unknown };
  #wake = (): void => {};
  /** Known once the workers have loaded, which is not counted as time. */
  #started?: number;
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
    const assignment = {
      key: randomUUID(),
      plan,
      request: settings.request,
      from: settings.from,
      corpus: this.#corpus?.folder,
    };
    this.#workforce = conduct.workforce ?? threadsOf(workerPool(conduct.workers), assignment);
    this.#shrinks = new Shrinks(this.ledger, assignment, this.#workforce, {
      onFinding: conduct.onFinding,
      onError: (error) => this.#fail(error),
    });
    [this.#next, this.#savedAt, this.#countedAt] = [state.position, state.seconds, state.seconds];
  }

  async run(): Promise<void> {
    const { state, conduct } = this;
    const ticker = setInterval(() => this.#tick(), 100);
    try {
      writeState(this.out, state);
      let isReady = false;
      this.#workforce.ready().then(
        () => (isReady = true),
        (error: unknown) => this.#fail(error),
      );
      while (!isReady && !conduct.stop.aborted) await this.#step();
      this.#started = performance.now() - 1000 * state.seconds;
      // Who resumes a campaign whose time is used up wants its shrinks to end.
      const limit = this.#isOver() ? Infinity : (state.settings.seconds ?? Infinity) + GRACE_SECONDS.afterTime;
      for (const pending of state.pending) this.#shrinks.begin(pending);
      while (!this.#isOver() && !conduct.stop.aborted) {
        this.#shrinks.release();
        this.#handOut();
        await this.#step();
        while (this.#handedOut[0]?.batch) this.#count(this.#handedOut[0].range, this.#handedOut.shift()!.batch!);
      }
      const isOver = this.#isOver();
      this.#workforce.dropWaiting();
      if (isOver) this.#shrinks.release(true);
      for (let until = limit; !this.#shrinks.isIdle && state.seconds < until; await this.#step())
        if (conduct.stop.aborted) until = Math.min(until, state.seconds + GRACE_SECONDS.afterStop);
      await this.#shrinks.recordAll();
      state.finished = isOver && state.pending.length === 0;
      this.#remember(true);
      writeState(this.out, state);
      this.ledger.writeCounts();
    } finally {
      clearInterval(ticker);
      await this.#workforce.close();
    }
  }

  get #end(): number {
    const { settings, plan } = this.state;
    return settings.cases === undefined ? Infinity : Math.ceil((settings.cases - indexAt(plan, 0)) / plan.shard.of);
  }

  #isOver(): boolean {
    return this.state.position >= this.#end || this.state.seconds >= (this.state.settings.seconds ?? Infinity);
  }

  /** Waits until a range comes in or the clock ticks. */
  async #step(): Promise<void> {
    await new Promise<void>((resolve) => (this.#wake = resolve));
    if (this.#failure) throw this.#failure.error;
    await this.#shrinks.recordReady();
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
    addRemarks(state.mishaps, mishaps);
    addRemarks(state.suspicions, suspicions);
    this.#corpus?.consider(novel, range.corpusSize);
    for (const hit of hits) {
      const pending = this.ledger.admit(hit);
      if (pending) this.#shrinks.begin(pending);
    }
  }

  #tick(): void {
    const { state } = this;
    if (this.#started !== undefined) state.seconds = Math.round(performance.now() - this.#started) / 1000;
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
