// A record counts only on a build where it still fails, so each is replayed when it is first proposed.
import { allConfigsOf, type Backend } from "../executor/backend.js";
import type { Case } from "../graph/graph.js";
import { judgeIfValid, runsToShow, soundsAlike, symptomOf, withLeastOptimized } from "../oracles/symptom.js";
import { curesOf } from "./antidotes.js";
import { MEMORY_FILLS } from "./confirmation.js";
import { type Failure, failureOf } from "./diagnosis.js";
import type { Cures, Facts } from "./finding.js";
import { attemptsFor, Investigation } from "./investigation.js";
import { type BugRecord, recordedSymptom } from "./record.js";
import { shrunk } from "./reduction.js";

/** A record, as it fails on this build. */
export interface Live {
  readonly subject: Case;
  readonly facts: Facts & Cures;
  readonly investigation: Investigation;
}

/** The stored case's failure, if that is the recorded one. */
export async function recordedFailure(
  { subject, facts }: Pick<BugRecord, "subject" | "facts">,
  backend: Backend,
): Promise<Failure | undefined> {
  const { config, blame, judgedBy, verdict, flaky, timeoutSeconds } = facts;
  const options = blame.options ?? {};
  const isOffered = Object.keys(options).every((key) => Object.hasOwn(backend.greeting.options, key));
  if (!isOffered || !allConfigsOf(backend.greeting).includes(config)) return undefined;
  const byTolerance = judgedBy === "tolerance";
  const configs = byTolerance || verdict === "error" ? withLeastOptimized(backend, config) : [config];
  const brief = verdict === "hang" ? (timeoutSeconds ?? backend.timeoutSeconds) / 5 : undefined;
  const settings = { configs, options, byTolerance, runs: runsToShow(verdict) };
  for (let left = attemptsFor(flaky); left > 0; left--) {
    const judgement = await judgeIfValid(subject, backend, {
      ...settings,
      disable: blame.disabled,
      timeoutSeconds: brief,
    });
    const fault = judgement?.faults.find(
      (own) => own.config === config && soundsAlike(symptomOf(own, backend), recordedSymptom(facts, backend)),
    );
    if (fault) return failureOf(subject, judgement!, options, fault);
  }
  return undefined;
}

export class LiveRecords {
  readonly #replayed = new Map<string, Promise<Live | undefined>>();

  constructor(
    readonly backend: Backend,
    /** What it may cost to shrink a finding, or to find its antidotes. */
    readonly calls: number,
  ) {}

  /** Nothing if it passes on this build, or fails in another way. */
  async of(record: BugRecord): Promise<Live | undefined> {
    const { key, facts } = record;
    if (!this.#replayed.has(key)) this.#replayed.set(key, this.#replay(record));
    const live = await this.#replayed.get(key);
    // Its antidotes may have been loosened since.
    return live && facts.antidotes && facts.relatives ? { ...live, facts: facts as Live["facts"] } : live;
  }

  /** For a record that has just been made. */
  add({ key, subject, facts }: BugRecord, investigation: Investigation): void {
    if (facts.antidotes)
      this.#replayed.set(
        key,
        Promise.resolve({ subject, facts: facts as Live["facts"], investigation: investigation.on(this.backend) }),
      );
  }

  /** A read of uninitialized memory shows every time only where that memory is filled. */
  inProcessFor<T>({ facts, investigation }: Live, use: (investigation: Investigation) => Promise<T>): Promise<T> {
    if (!facts.blame.readsUninitialized) return use(investigation);
    return this.backend.afresh(MEMORY_FILLS.confirming, (filled) => use(investigation.on(filled, 1)));
  }

  async #replay(record: BugRecord): Promise<Live | undefined> {
    const { facts } = record;
    const isRepeatable = facts.flaky?.failures !== 0 && !facts.before && facts.verdict !== "precision";
    if (!isRepeatable || (!facts.shrunk && (this.calls === 0 || !record.isForeign))) return undefined;
    const on = async (backend: Backend): Promise<Live | undefined> => {
      const failure = await recordedFailure(record, backend);
      if (!failure) return undefined;
      let investigation = new Investigation(backend, failure);
      investigation.attempts = facts.blame.readsUninitialized ? 1 : attemptsFor(facts.flaky);
      // Findings of earlier releases have no antidotes, and those of --no-shrink no small case.
      if (!facts.shrunk) investigation = await shrunk(investigation, { calls: this.calls });
      const { antidotes, relatives } = facts;
      const cures =
        antidotes && relatives
          ? { antidotes, relatives }
          : await curesOf(investigation, facts.blame.passes, backend.shrinkCalls);
      return {
        subject: investigation.failure.subject,
        facts: { ...facts, ...cures },
        investigation: investigation.on(this.backend),
      };
    };
    if (facts.blame.readsUninitialized) return this.backend.afresh(MEMORY_FILLS.confirming, on);
    // An earlier case may have damaged the process, so only a fresh one can say that the record is fixed.
    return (await on(this.backend)) ?? this.backend.afresh(undefined, on);
  }
}
