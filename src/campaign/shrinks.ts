import { loadCases } from "../cases/feed.js";
import { type Backend, withBackend } from "../executor/backend.js";
import { failingGraph } from "../findings/bucket.js";
import { type Draft, draftOf, thisCpu } from "../findings/folder.js";
import { unfinishedFacts } from "../findings/unfinished.js";
import type { Case } from "../graph/graph.js";
import { InputError } from "../tensor/input-error.js";
import { type CaseSource, caseSource, corpusSizeAt } from "./cases.js";
import { optionsOfHit } from "./conditions.js";
import type { Assignment } from "./desk.js";
import type { Ledger, Listed } from "./ledger.js";
import { packed, type PackedCase, type Parcel, unpacked } from "./parcel.js";
import { partOf } from "./screening.js";
import type { Pending } from "./state.js";
import { addRemarks } from "./tally.js";
import type { Workforce } from "./workforce.js";

/** Under `--time`. A slow compiler that fails often would otherwise leave next to no time for cases. */
const SHRINKING_TIME = { seconds: 30, perCaseSecond: 1 };

interface Slot {
  readonly pending: Pending;
  /** Held ones wait until the cases have had their share of the time. They are the last of the slots. */
  isHeld: boolean;
  progress?: Parcel;
  result?: Parcel;
}

function caseIn(folder: string): PackedCase | undefined {
  try {
    const earlier = loadCases(folder).map(({ subject }) => subject);
    return packed({ ...earlier.pop()!, earlier: earlier.map(({ inputs }) => inputs) });
  } catch (error) {
    // The hit's own case is still there to start from.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** A campaign's shrinks. They run side by side, and are recorded in order. Every file of a finding is made here. */
export class Shrinks {
  readonly #slots: Slot[] = [];
  #source?: CaseSource;
  /** Only for what it says of itself, so its process has ended. */
  #backend?: Backend;

  constructor(
    readonly ledger: Ledger,
    readonly assignment: Assignment,
    readonly workforce: Workforce,
    readonly events: { readonly onFinding?: (finding: Listed) => void; readonly onError: (error: unknown) => void },
  ) {}

  get isIdle(): boolean {
    return this.#slots.length === 0;
  }

  begin(pending: Pending): void {
    const slot: Slot = { pending, isHeld: true };
    const mayStart = !this.#slots.at(-1)?.isHeld && this.#isAffordable;
    this.#slots.push(slot);
    if (mayStart) this.#start(slot);
  }

  /** Starts held ones. One a worker will do while cases are run, as their cost is known only afterwards. */
  release(areCasesOver = false): void {
    const running = (): number => this.#slots.filter(({ isHeld, result }) => !isHeld && !result).length;
    const hasRoom = (): boolean => this.#isAffordable && running() < Math.max(1, this.workforce.capacity - 1);
    for (const slot of this.#slots.filter(({ isHeld }) => isHeld)) {
      if (!areCasesOver && !hasRoom()) return;
      this.#start(slot);
    }
  }

  get #isAffordable(): boolean {
    const { settings, tally } = this.ledger.state;
    const allowance = SHRINKING_TIME.seconds + SHRINKING_TIME.perCaseSecond * tally.caseSeconds;
    return settings.seconds === undefined || tally.shrinkSeconds <= allowance;
  }

  #start(slot: Slot): void {
    const { pending } = slot;
    slot.isHeld = false;
    const saved = this.ledger.unfinishedFolderOf(pending);
    const task = {
      hit: pending,
      corpusSize: this.#corpusSizeOf(pending),
      reduces: this.ledger.state.settings.shrink,
      start: saved === undefined ? undefined : caseIn(saved),
    };
    this.workforce
      .shrink(task, (progress) => (slot.progress = progress))
      .then((result) => (slot.result = result), this.events.onError);
  }

  /** Records those that are done and wait for no earlier one. */
  async recordReady(): Promise<void> {
    while (this.#slots[0]?.result) await this.#record(this.#slots.shift()!);
  }

  /** Records all as they stand. Those that aren't done stay pending. */
  async recordAll(): Promise<void> {
    const slots = this.#slots.splice(0);
    for (const slot of slots.filter(({ result }) => result)) await this.#record(slot);
    for (const { pending, progress } of slots.filter(({ result }) => !result)) {
      const parcel = progress ?? (this.ledger.isUnheardOf(pending) && (await this.#unshrunk(pending)));
      if (!parcel) continue;
      this.ledger.state.tally.shrinkSeconds += parcel.seconds;
      this.ledger.recordUnfinished(pending, await this.#draftOf(pending, parcel));
    }
  }

  async #record({ pending, result }: Slot): Promise<void> {
    const [{ ledger }, { facts, mishap, seconds, isEarlierFault }] = [this, result!];
    const { tally, mishaps } = ledger.state;
    const own = ledger.entryFor(facts) ?? (await this.#draftOf(pending, result!));
    if (mishap !== undefined) {
      tally.internalErrors++;
      addRemarks(mishaps, [{ index: pending.index, message: mishap }]);
    }
    tally.shrinkSeconds += seconds;
    const finding = ledger.record(pending, own, isEarlierFault);
    if (finding) this.events.onFinding?.(finding);
  }

  /** Nothing where the hit's fault isn't one of its own case's outputs. */
  async #unshrunk(pending: Pending): Promise<Parcel | undefined> {
    const { fault, isCutOut, judgedBy } = pending;
    if (!fault || isCutOut) return undefined;
    const [backend, subject] = [await this.#described(), failingGraph(this.#caseOf(pending), fault)];
    const options = optionsOfHit(this.assignment.plan, pending, backend.set);
    const facts = unfinishedFacts({ subject, fault, options, byTolerance: judgedBy === "tolerance" }, backend, pending);
    return { facts, subject: packed(subject), cpu: thisCpu(), seconds: 0 };
  }

  async #draftOf(pending: Pending, parcel: Parcel): Promise<Draft> {
    const { plan, request, corpus } = this.assignment;
    const { seed, nodes, size, ops, dtypes, focus, exclude, strict } = plan;
    const options = {
      nodes,
      size,
      ops,
      dtypes,
      focus,
      exclude,
      strict,
      configs: request.configs,
      guided: corpus !== undefined,
    };
    const diagnosis = { ...parcel, subject: unpacked(parcel.subject), original: this.#caseOf(pending) };
    return draftOf(diagnosis, await this.#described(), { seed, index: pending.index, options }, parcel.cpu);
  }

  async #described(): Promise<Backend> {
    return (this.#backend ??= await withBackend(this.assignment.request, async (backend) => backend));
  }

  #corpusSizeOf({ index }: Pending): number {
    return corpusSizeAt(this.ledger.state, Math.floor(index / this.assignment.plan.shard.of));
  }

  #caseOf(pending: Pending): Case {
    const { plan, from, corpus } = this.assignment;
    this.#source ??= caseSource(plan, from, corpus);
    return partOf(this.#source(pending.index, this.#corpusSizeOf(pending)).subject, pending.part);
  }
}
