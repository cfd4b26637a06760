import type { Start } from "./aims.js";
import { addReached } from "./code-reached.js";
import { Guide } from "./guide.js";
import type { Ledger } from "./ledger.js";
import { indexAt, positionOf } from "./plan.js";
import { givenJson } from "./records.js";
import { type State, writeState } from "./state.js";
import { addRemarks, addTo, type Batch, count } from "./tally.js";
import { assignmentOf } from "./thread-state.js";
import { TriageQueue } from "./triage-queue.js";
import type { Range } from "./worker.js";
import { threadsOf, workerPool, type Workers } from "./workers.js";

const SECONDS_PER_RANGE = 0.25;
const SAVE_SECONDS = 2;
const COUNT_SECONDS = 60;
/** Cases and shrinks under way get this long to end. A shrink is then saved as it stands. */
const GRACE_SECONDS = { afterStop: 3, afterTime: 10 };
/** While one range is stuck, the others go on until this many wait behind it. */
const MOST_AHEAD = 500;
/** While one shrink is stuck, cases go on until this many failures wait behind it. */
const MOST_PENDING = 100;
const MOST_HISTORY = 240;

export interface Conduct {
  /** How many threads, or those behind a queue. */
  readonly workers: number | Workers;
  /** The graphs that its atlas begins with. */
  readonly starts?: readonly Start[];
  readonly stop: AbortSignal;
  readonly onTick?: () => void;
}

interface Task {
  readonly range: Range;
  readonly errand?: State["errands"][number];
}

interface Slot extends Task {
  /** In the campaign's seconds. */
  readonly since: number;
  batch?: Batch;
}

/** Hands out ranges, and counts their results strictly in order, so that the outcome is the same whoever ran them. */
export class Campaign {
  readonly out: string;
  readonly state: State;
  readonly #workers: Workers;
  readonly #triage: TriageQueue;
  readonly #guide?: Guide;
  readonly #handedOut: Slot[] = [];
  #next: number;
  #failure?: { error: unknown };
  #wake = (): void => {};
  /** Known once the workers have loaded, which is not counted as time. */
  #started?: number;
  #savedAt: number;
  #countedAt: number;

  constructor(
    readonly ledger: Ledger,
    readonly conduct: Conduct,
  ) {
    const { out, state } = ledger;
    const [{ settings }, { workers }] = [state, conduct];
    [this.out, this.state] = [out, state];
    this.#guide = settings.guided ? new Guide(out, state) : undefined;
    for (const { subject, traits } of conduct.starts ?? []) this.#guide?.atlas.add(subject, traits);
    this.#workers =
      typeof workers === "number"
        ? threadsOf(workerPool(workers), assignmentOf(state, givenJson(ledger.starting)))
        : workers;
    this.#triage = new TriageQueue(ledger, this.#workers, {
      onResult: () => this.#wake(),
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
      this.#workers.ready().then(
        () => (isReady = true),
        (error: unknown) => this.#fail(error),
      );
      while (!isReady && !conduct.stop.aborted) await this.#step();
      this.#started = performance.now() - 1000 * state.seconds;
      // Who resumes a campaign whose time is used up wants its shrinks to end.
      const limit =
        state.seconds >= (state.settings.seconds ?? Infinity)
          ? Infinity
          : (state.settings.seconds ?? Infinity) + GRACE_SECONDS.afterTime;
      for (const pending of state.pending) this.#triage.add(pending);
      while (!this.#isOver() && !conduct.stop.aborted) {
        this.#triage.advance(this.#mostTriaging);
        this.#handOut();
        await this.#step();
      }
      const isOver = this.#isOver();
      if (!isOver) this.#workers.dropWaiting();
      this.#triage.release();
      this.#triage.advance();
      // The cases under way may have met a failure already.
      const isBusy = (): boolean => this.#triage.length > 0 || (this.#handedOut.length > 0 && !conduct.stop.aborted);
      for (let until = limit; isBusy() && state.seconds < until; this.#triage.advance()) {
        if (conduct.stop.aborted) until = Math.min(until, state.seconds + GRACE_SECONDS.afterStop);
        await this.#step();
        this.#triage.release();
      }
      this.#triage.saveUnfinished();
      state.stuckAt = this.#stuckAt();
      state.finished = isOver && state.pending.length + state.errands.length === 0;
      this.#remember(true);
      writeState(this.out, state);
      this.ledger.writeCounts();
    } finally {
      clearInterval(ticker);
      await this.#workers.close();
    }
  }

  get #end(): number {
    const { settings, plan } = this.state;
    return settings.cases === undefined ? Infinity : Math.ceil((settings.cases - indexAt(plan, 0)) / plan.shard.of);
  }

  /** Against the clock, half of the workers go on searching, so that a few slow shrinks don't end the search. */
  get #mostTriaging(): number | undefined {
    const isSearching = this.state.settings.seconds !== undefined && this.#triage.length < MOST_PENDING;
    return isSearching ? Math.floor(this.#workers.capacity / 2) : undefined;
  }

  /** Later cases aren't counted before it, and it may be a hang whose deadline hasn't come. */
  #stuckAt(): number | undefined {
    const [{ seconds, plan }, [slot]] = [this.state, this.#handedOut];
    const isStuck = slot && seconds - slot.since > Math.max(GRACE_SECONDS.afterTime, seconds / 2);
    return isStuck ? indexAt(plan, slot.range.position) : undefined;
  }

  #isOver(): boolean {
    const { position, seconds, settings, errands } = this.state;
    if (errands.some((errand) => "index" in errand)) return false;
    return (position >= this.#end && errands.length === 0) || seconds >= (settings.seconds ?? Infinity);
  }

  /** Waits until a range comes in or the clock ticks, and counts the ranges whose turn it is. */
  async #step(): Promise<void> {
    await new Promise<void>((resolve) => (this.#wake = resolve));
    if (this.#failure) throw this.#failure.error;
    while (this.#handedOut[0]?.batch) this.#count(this.#handedOut.shift()!);
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#wake();
  }

  #handOut(): void {
    const { capacity } = this.#workers;
    while (
      this.#triage.length < MOST_PENDING &&
      this.#handedOut.length < MOST_AHEAD + capacity &&
      this.#handedOut.filter(({ batch }) => !batch).length < capacity
    ) {
      const next = this.#nextErrand() ?? this.#nextRange();
      if (!next) return;
      const slot: Slot = { ...next, since: this.state.seconds };
      this.#handedOut.push(slot);
      this.#workers.run(slot.range).then(
        (batch) => {
          slot.batch = batch;
          this.#wake();
        },
        (error: unknown) => this.#fail(error),
      );
    }
  }

  #nextErrand(): Task | undefined {
    const errand = this.state.errands[this.#handedOut.filter((slot) => slot.errand).length];
    if (!errand || "path" in errand) return errand && { errand, range: { position: 0, length: 0, ...errand } };
    const position = positionOf(this.state.plan, errand.index);
    return { errand, range: { position, length: 1 } };
  }

  #nextRange(): Task | undefined {
    const [{ cases, caseSeconds }, position] = [this.state.tally, this.#next];
    const left = this.#end - position;
    if (left <= 0 || this.state.seconds >= (this.state.settings.seconds ?? Infinity)) return undefined;
    const affordable = Math.min(
      cases,
      Math.floor((SECONDS_PER_RANGE * cases) / caseSeconds),
      Math.ceil(left / this.#workers.capacity),
    );
    const most = Math.min(Math.max(1, affordable || 1), left);
    const guiding = this.#guide?.guiding(position, most, this.state.position, this.#workers.capacity);
    const length = guiding?.orders.length ?? most;
    this.#next += length;
    return length > 0 ? { range: { position, length, guiding } } : undefined;
  }

  #count({ range, errand, batch }: Slot): void {
    const [{ state }, { tally, hits, pending, fixed, unusable, mishaps, suspicions, sightings, reached }] = [
      this,
      batch!,
    ];
    if (!errand) {
      addTo(state.tally, tally);
      state.position = range.position + range.length;
      state.fixed.push(...fixed.filter((id) => !state.fixed.includes(id)));
      addRemarks(state.mishaps, mishaps);
      addRemarks(state.suspicions, suspicions);
      for (const sighting of sightings) this.#guide?.atlas.consider(sighting);
      for (const { index } of state.settings.baseline ? pending : [])
        if (index !== null) this.#guide?.atlas.suspect(positionOf(state.plan, index));
    } else if ("path" in errand) {
      for (const verdict of Object.keys(tally.verdicts)) count(state.given!.verdicts, verdict);
      if (unusable !== undefined) state.given!.unusable.push({ path: errand.path, reason: unusable });
      state.tally.old += tally.old;
    }
    if (errand && state.errands.shift() && state.errands.length === 0) this.ledger.dropUnfinished();
    if (state.code) addReached(state.code, reached);
    for (const hit of hits) this.ledger.count(hit);
    state.pending.push(...pending);
    for (const own of pending) this.#triage.add(own);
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
        writeState(this.out, state);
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
