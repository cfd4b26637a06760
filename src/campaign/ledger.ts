import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Backend } from "../executor/backend.js";
import { untestedBlame } from "../findings/blame.js";
import { diagnosisOf } from "../findings/conclusion.js";
import type { Diagnosis } from "../findings/diagnosis.js";
import { draftOf, type Origin } from "../findings/folder.js";
import { idOf } from "../findings/id.js";
import { Investigation } from "../findings/investigation.js";
import type { Known } from "../findings/known.js";
import type { BugRecord } from "../findings/record.js";
import * as store from "../findings/store.js";
import type { Verdict } from "../oracles/verdict.js";
import { type PackedFailure, unpacked, withCases } from "./packing.js";
import { type GivenRecord, type StartingRecords, startingRecords } from "./records.js";
import { type Entry, type State, writeState } from "./state.js";
import { addRemarks, type Hit, isCampaignCase, type Pending } from "./tally.js";
import type { TriageResult } from "./triage-task.js";

const MOST_SAMPLES = 5;

/** A finding as `fuzz --json` lists it. */
export interface Listed {
  readonly id: string;
  readonly verdict: Verdict;
  readonly path: string;
  readonly nodes: number;
  readonly ops: readonly string[];
  readonly count: number;
  readonly flaky: boolean;
  /** Absent for a finding of release 1. */
  readonly ordinary?: boolean;
  /** No base graph has shown it, so the campaign owes it to the rewrites. */
  readonly onlyRewritten?: true;
  /** Its triage goes on at `--resume`, and then gives it another id. */
  readonly unfinished?: true;
  readonly regression?: boolean;
  readonly known: boolean;
  readonly link?: string;
}

/** In the order of their first cases, which no race between workers changes. */
export function listedIn(out: string, { findings, settings }: State, known: Known): Listed[] {
  const first = ({ samples }: Entry): number => samples[0] ?? -1;
  return findings
    .toSorted((a, b) => first(a) - first(b) || (a.id < b.id ? -1 : 1))
    .map(
      ({
        id,
        verdict,
        folder,
        nodes,
        ops,
        count,
        flaky,
        ordinary,
        onlyRewritten,
        unfinished,
        regression,
        link: own,
      }) => {
        const link = own ?? known.linkByName({ id, backend: settings.request.backend });
        const marks = { flaky, ordinary, onlyRewritten: onlyRewritten || undefined, unfinished, regression };
        return { id, verdict, path: join(out, folder), nodes, ops, count, ...marks, known: link !== undefined, link };
      },
    );
}

/** Marks the campaign's findings that the known ones stand for, as the user may have named others since. */
export function relink(out: string, state: State, known: Known, records: readonly GivenRecord[]): void {
  if (state.settings.baseline && !state.settings.known) return;
  for (const entry of state.findings) {
    const [saved] = store.soundRecordsIn(join(out, entry.folder));
    entry.key ??= entry.unfinished ? undefined : saved?.key;
    const isOld = saved && !saved.finding.antidotes && !entry.unfinished;
    entry.link =
      records.find(({ key }) => key === entry.key)?.link ?? (isOld ? known.linkOf(saved.finding) : undefined);
  }
}

/** Owns a campaign's findings: their records, their counts and every one of their files. */
export class Ledger {
  readonly starting: StartingRecords;
  /** By key, each with the folder that has it here, if any does. */
  readonly #records = new Map<string, Diagnosis & BugRecord & { readonly link?: string; path?: string }>();
  /** The keys of those that the threads don't have as they now are. */
  readonly #learned = new Set<string>();
  readonly #written = new Map<Entry, number>();

  constructor(
    readonly out: string,
    readonly state: State,
    readonly known: Known,
    /** Only for what it says of itself, so its process has ended. */
    readonly backend: Backend,
    readonly onFinding?: (finding: Listed) => void,
  ) {
    this.starting = startingRecords(out, state, known);
    relink(out, state, known, this.starting.records);
    for (const record of this.starting.records) this.#records.set(record.key, { ...record, path: undefined });
    for (const record of state.findings.flatMap(({ folder, unfinished }) =>
      unfinished ? [] : store.soundRecordsIn(join(out, folder)),
    )) {
      const given = this.#records.get(record.key);
      this.#records.set(record.key, { ...(given ?? record), path: record.path });
      if (!given) this.#learned.add(record.key);
    }
    this.#loosen(state.loosened);
  }

  /** The records that this campaign has made or loosened, in an order that a resumed one has too. */
  get learned(): BugRecord[] {
    return [...this.#learned].sort().map((key) => this.#records.get(key)!);
  }

  readonly has = (key: string): boolean => this.#records.has(key);

  listed(): Listed[] {
    return listedIn(this.out, this.state, this.known);
  }

  count({ index, bug, isRewritten, original }: Hit, cpu?: string): void {
    const entry = this.#entryOf(bug, { index, original: original && unpacked(original), cpu });
    entry.onlyRewritten = isRewritten && (entry.onlyRewritten || entry.count === 0);
    entry.count++;
    if (index !== null) entry.samples = [...entry.samples, index].sort((a, b) => a - b).slice(0, MOST_SAMPLES);
  }

  enter(pending: Pending, { bugs, made, loosened, isOld, cpu, seconds, mishap }: TriageResult): void {
    const [{ state }, { index, original }] = [this, pending];
    this.#withdraw(pending);
    const fresh = made.filter(({ key }) => !this.#records.has(key));
    for (const record of fresh.map(withCases)) {
      const id = record.bug === record.key ? this.#freeId(record) : this.#records.get(record.bug)!.facts.id;
      this.#records.set(record.key, { ...record, facts: { ...record.facts, id } });
      this.#learned.add(record.key);
    }
    // A bug that only the shrinker met is as real as any.
    const slipped = fresh.filter(({ key, bug }) => key === bug && !bugs.some((own) => own.bug === bug));
    for (const { bug, isRewritten } of bugs.filter((own) => !pending.counted.includes(own.bug)))
      this.count({ index, bug: this.#records.get(bug)!.bug, isRewritten, original }, cpu);
    for (const { bug } of slipped) this.count({ index: null, bug, isRewritten: false }, cpu);
    for (const { key, bug } of fresh.filter((own) => own.key !== own.bug)) {
      const { folder } = this.#entryOf(bug, { index, cpu });
      this.#save(join(this.out, folder, store.OTHER_FACES), key, { index, original: unpacked(original), cpu });
    }
    Object.assign(state.loosened, loosened);
    this.#loosen(loosened);
    if (mishap !== undefined) {
      state.tally.internalErrors++;
      addRemarks(state.mishaps, [{ index: index ?? 0, message: mishap }]);
    }
    if (isOld && isCampaignCase(pending)) state.tally.old++;
    const isKnown = fresh.every(({ key, bug }) => key !== bug) && bugs.every(({ bug }) => this.#records.get(bug)!.link);
    state.tally[isKnown ? "knownSeconds" : "shrinkSeconds"] += seconds;
    state.pending.splice(state.pending.indexOf(pending), 1);
    // A resumed campaign takes its records from the folders, so those must not be ahead of the state.
    if (fresh.length > 0) writeState(this.out, state);
  }

  /** Saves a failure as it stands, in place of what an earlier stop saved of it. */
  enterUnfinished(pending: Pending, failure: PackedFailure): void {
    this.#withdraw(pending);
    const investigation = new Investigation(this.backend, withCases(failure));
    const text = `It fails in the configuration ${failure.fault.config}. The campaign ended before its triage, and fuzz --resume goes on with that.`;
    const { facts, ...rest } = diagnosisOf(investigation, untestedBlame(investigation, text), false, "unfinished");
    const regression = this.state.settings.baseline && pending.failures.some(({ isDoubted }) => !isDoubted);
    const marks = { id: this.#freeId({ facts }), unfinished: true, regression } as const;
    const draft = draftOf(
      { ...rest, facts: { ...facts, ...marks } },
      this.backend,
      this.#origin({ index: pending.index, original: unpacked(pending.original) }),
    );
    const entry = this.#add(store.saveFinding(this.out, draft));
    [entry.count, entry.samples, pending.savedAs] = [1, pending.index === null ? [] : [pending.index], entry.folder];
  }

  /** Drops the unfinished findings that no pending case stands for. */
  dropUnfinished(): void {
    const { findings, pending } = this.state;
    for (const { folder, unfinished } of findings)
      if (unfinished && !pending.some(({ savedAs }) => savedAs === folder)) this.#withdraw({ savedAs: folder });
  }

  /** Brings the findings' own files up to date. */
  writeCounts(): void {
    const { plan, findings, loosened } = this.state;
    for (const entry of findings.filter((own) => own.regression && this.#isOldBugAltered(own))) {
      entry.regression = false;
      store.updateFinding(join(this.out, entry.folder), plan.seed, { regression: false });
    }
    for (const entry of findings.filter((own) => this.#written.get(own) !== own.count)) {
      const { count, samples, id, folder, link } = entry;
      const known = link ?? this.known.linkByName({ id, backend: this.backend.pinned });
      store.updateFinding(join(this.out, folder), plan.seed, { count, samples, known });
      this.#written.set(entry, count);
    }
    for (const [key, cures] of Object.entries(loosened)) {
      const path = this.#records.get(key)?.path;
      if (path) store.updateFinding(path, plan.seed, cures);
    }
  }

  /** The baseline fails it too, and the head's way differs only through a pass that has a clear regression. */
  #isOldBugAltered({ key }: Entry): boolean {
    const factsOf = (own?: string): BugRecord["facts"] | undefined => this.#records.get(own ?? "")?.facts;
    const pass = factsOf(key)?.baseline?.without;
    const isClear = ({ key: own, link }: Entry): boolean =>
      !link && factsOf(own)?.baseline?.verdict === "ok" && factsOf(own)!.blame.passes.includes(pass!);
    return pass !== undefined && this.state.findings.some(isClear);
  }

  #loosen(loosened: State["loosened"]): void {
    for (const [key, cures] of Object.entries(loosened)) {
      const record = this.#records.get(key);
      if (!record) continue;
      this.#records.set(key, { ...record, facts: { ...record.facts, ...cures } });
      this.#learned.add(key);
    }
  }

  /** The bug's entry. Its folder is written when it is first met, and again if somebody has deleted it. */
  #entryOf(bug: string, from: Pick<Origin, "index" | "original" | "cpu">): Entry {
    const entry = this.state.findings.find(({ key }) => key === bug);
    if (entry && existsSync(join(this.out, entry.folder))) return entry;
    const saved = this.#save(this.out, bug, from);
    for (const { key, bug: own, isForeign } of this.#records.values())
      if (own === bug && key !== bug && (entry ?? isForeign))
        this.#save(join(saved.path, store.OTHER_FACES), key, { index: null });
    if (entry) return Object.assign(entry, { folder: basename(saved.path) });
    const fresh = this.#add(saved, bug, this.#records.get(bug)!.link);
    this.onFinding?.({ ...this.listed().find(({ path }) => path === saved.path)!, count: 1 });
    return fresh;
  }

  #save(folder: string, key: string, from: Pick<Origin, "index" | "original" | "cpu">): store.SavedFinding {
    const record = this.#records.get(key)!;
    const saved = store.saveFinding(
      folder,
      draftOf(record, this.backend, this.#origin({ ...from, known: record.link })),
      key,
    );
    record.path = saved.path;
    return saved;
  }

  #origin(from: Pick<Origin, "index" | "original" | "cpu" | "known">): Origin {
    const { seed, nodes, size, ops, dtypes, focus, exclude, strict } = this.state.plan;
    const { request, guided } = this.state.settings;
    return {
      seed,
      options: { nodes, size, ops, dtypes, focus, exclude, strict, configs: request.configs, guided },
      ...from,
    };
  }

  #add({ finding, path }: store.SavedFinding, key?: string, link?: string): Entry {
    const [{ id, verdict, nodes, ops, flaky, ordinary, unfinished, regression }, { state }] = [finding, this];
    const folder = basename(path);
    // An entry of that folder is of a finding that somebody deleted, and that has now been found again.
    const [gone] = state.findings.filter((own) => own.folder === folder);
    state.findings = state.findings.filter((own) => own !== gone);
    const counts = { count: gone?.count ?? 0, samples: gone?.samples ?? [], onlyRewritten: false, at: state.seconds };
    state.findings.push({
      id,
      key,
      link,
      verdict,
      folder,
      nodes,
      ops,
      flaky: flaky !== undefined,
      ordinary,
      unfinished,
      regression,
      ...counts,
    });
    return state.findings.at(-1)!;
  }

  /** An id is a name, so no two bugs get the same one. */
  #freeId({ facts, key }: Pick<BugRecord, "facts"> & { key?: string }): string {
    const taken = new Set([...this.#records.values()].map((own) => own.facts.id));
    for (let attempt = 0; ; attempt++) {
      const id = attempt === 0 ? facts.id : idOf(facts.verdict, facts.cause!, attempt);
      const path = join(this.out, id);
      if (!taken.has(id) && (!existsSync(path) || (key && store.soundRecordsIn(path)[0]?.key === key))) return id;
    }
  }

  #withdraw(pending: Pick<Pending, "savedAs">): void {
    if (pending.savedAs === undefined) return;
    store.removeUnfinished(join(this.out, basename(pending.savedAs)));
    this.state.findings = this.state.findings.filter(({ folder }) => folder !== pending.savedAs);
    pending.savedAs = undefined;
  }
}
