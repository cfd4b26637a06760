import { type BugRecord, concerning } from "../findings/record.js";
import { symptomOf } from "../oracles/symptom.js";
import { isDeadly } from "../oracles/verdict.js";
import type { Ledger } from "./ledger.js";
import { type PackedFailure, unpacked, withPackedCases } from "./packing.js";
import type { Pending } from "./tally.js";
import type { TriageResult } from "./triage-task.js";
import type { Workers } from "./workers.js";

/** A death costs a process for each step of its shrink. After the first few, they get this share of a campaign's time. */
const DEATHS = { first: 3, share: 0.15, mostWaiting: 200 };

interface Slot {
  readonly pending: Pending;
  /** Cases with the same one are likely to have the same bug. */
  readonly likeness?: string;
  readonly isDeath: boolean;
  /** Picks the records that concern it. */
  readonly concerns: (records: readonly BugRecord[]) => BugRecord[];
  /** Those that its task was given. */
  records?: readonly BugRecord[];
  progress?: PackedFailure;
  result?: TriageResult;
}

/**
 * A campaign's pending cases. They are triaged side by side and entered in order. One is triaged again if an earlier
 * one has meanwhile made a record that concerns it, so the outcome is the same however many workers there are.
 */
export class TriageQueue {
  readonly #slots: Slot[] = [];
  /** Deaths that haven't joined the line yet. */
  readonly #postponed: Slot[] = [];
  #running = 0;
  #deathSeconds = 0;

  constructor(
    readonly ledger: Ledger,
    readonly workers: Workers,
    readonly events: { readonly onResult: () => void; readonly onError: (error: unknown) => void },
  ) {}

  /** Without those that are postponed. */
  get length(): number {
    return this.#slots.length;
  }

  add(pending: Pending): void {
    const { backend } = this.ledger;
    const failures = pending.failures.map(
      ({ subject, fault }) => [unpacked({ ...subject, sets: [[]], order: [0] }), symptomOf(fault, backend)] as const,
    );
    const concerns: Slot["concerns"] = (records) => {
      const found = new Set(failures.flatMap(([subject, symptom]) => concerning(records, subject, symptom, backend)));
      return records.filter((own) => found.has(own) || (pending.disagreement && own.facts.verdict === "precision"));
    };
    const [, symptom] = failures[0] ?? [];
    const likeness = pending.group && symptom && `${symptom.verdict} ${symptom.gist} ${pending.group}`;
    const isDeath = failures.length > 0 && failures.every(([, { verdict }]) => isDeadly(verdict));
    const { settings, findings } = this.ledger.state;
    const deaths = findings.filter(({ verdict, link, unfinished }) => isDeadly(verdict) && !link && !unfinished);
    const waits = isDeath && settings.seconds !== undefined && deaths.length >= DEATHS.first;
    (waits ? this.#postponed : this.#slots).push({ pending, concerns, likeness, isDeath });
  }

  /** Puts the postponed deaths in line, once there is nothing to search for any more. */
  release(): void {
    this.#slots.push(...this.#postponed.splice(0));
  }

  /** Enters the results that wait for no earlier one, and starts further tasks. */
  advance(most = this.workers.capacity - 1): void {
    for (let [slot] = this.#slots; slot?.result; [slot] = this.#slots) {
      const now = slot.concerns(this.ledger.learned);
      if (now.length === slot.records!.length && now.every((record, at) => record === slot.records![at]))
        this.ledger.enter(this.#slots.shift()!.pending, slot.result);
      else {
        this.ledger.state.tally.shrinkSeconds += slot.result.seconds;
        slot.records = slot.result = undefined;
      }
    }
    const { caseSeconds, shrinkSeconds, knownSeconds } = this.ledger.state.tally;
    const hasTime = this.#deathSeconds < DEATHS.share * (caseSeconds + shrinkSeconds + knownSeconds);
    if ((hasTime && !this.#slots.some(({ isDeath }) => isDeath)) || this.#postponed.length > DEATHS.mostWaiting)
      this.#slots.push(...this.#postponed.splice(0, 1));
    // One that is like an earlier one would most likely have to be triaged again.
    const ahead = new Set<string | undefined>();
    for (const slot of this.#slots) {
      const waits = slot.likeness !== undefined && ahead.has(slot.likeness);
      if (!slot.records && !waits && this.#running < most) this.#start(slot);
      if (!slot.result || slot.result.made.length > 0) ahead.add(slot.likeness);
    }
  }

  #start(slot: Slot): void {
    const { pending } = slot;
    slot.records = slot.concerns(this.ledger.learned);
    const records = slot.records.map(({ key, bug, facts, subject, isSettled, isForeign }) =>
      withPackedCases({ key, bug, facts, subject, isSettled, isForeign }),
    );
    this.#running++;
    this.workers
      .triage({ pending, records }, (best) => (slot.progress = best))
      .then((result) => {
        slot.result = result;
        if (slot.isDeath) this.#deathSeconds += result.seconds;
        this.#running--;
        this.events.onResult();
      }, this.events.onError);
  }

  /** Saves what is left as it stands, one case of each symptom and group. They all stay pending. */
  saveUnfinished(): void {
    const seen = new Set<string>();
    for (const { pending, progress, result, isDeath } of this.#slots) {
      const failure = progress ?? pending.failures.find(({ isDoubted }) => !isDoubted) ?? pending.failures[0];
      if (!failure || (result && result.made.length === 0)) continue;
      const { verdict, gist } = symptomOf(failure.fault, this.ledger.backend);
      if (seen.size < seen.add(`${verdict} ${gist} ${!isDeath && pending.group}`).size)
        this.ledger.enterUnfinished(pending, failure);
    }
  }
}
