import { basename, join } from "node:path";
import { isPlain } from "../findings/bucket.js";
import type { Facts } from "../findings/diagnosis.js";
import type { Draft } from "../findings/folder.js";
import { isStoredBug } from "../findings/former-id.js";
import { causeIn } from "../findings/id.js";
import type { Identity, KnownList } from "../findings/known.js";
import { readIfSound, removeUnfinished, saveFinding, updateFinding } from "../findings/store.js";
import type { Verdict } from "../oracles/verdict.js";
import type { Entry, Pending, State } from "./state.js";
import type { Hit } from "./tally.js";

const MOST_BUCKETS = 5000;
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
  /** Its shrink goes on at `--resume`, and then gives it another id. */
  readonly unfinished?: true;
  /** It is unfinished, and the known list has findings of its verdict and backend. */
  readonly mayBeKnown?: true;
  readonly known: boolean;
  readonly link?: string;
}

/** The first, then ever rarer ones, in case a bucket holds a second cause: hits 1, 4, 16, 64... */
const isShrunk = (ordinal: number): boolean => Math.log2(ordinal) % 2 === 0;

export function countsOf({ buckets }: State): Map<string, number> {
  const counts = new Map<string, number>();
  const add = (id: string, hits: number): unknown => counts.set(id, (counts.get(id) ?? 0) + hits);
  for (const { count, owners } of buckets) {
    const [lone, lasting] = [owners.filter(({ alone }) => alone), owners.filter(({ alone }) => !alone)];
    for (const { id } of lone) add(id, 1);
    lasting.forEach(({ from, id }, at) => {
      const [start, end] = [at === 0 ? 1 : from, lasting[at + 1]?.from ?? count + 1];
      add(id, end - start - lone.filter((hit) => hit.from >= start && hit.from < end).length);
    });
  }
  return counts;
}

/** Puts hits into buckets and findings into the folder. It is given both in the order of their cases. */
export class Ledger {
  readonly #buckets: Map<string, State["buckets"][number]>;
  readonly #identities = new Map<Entry, Identity>();
  readonly #written = new Map<string, number>();

  constructor(
    readonly out: string,
    readonly state: State,
    readonly known: KnownList,
  ) {
    this.#buckets = new Map(state.buckets.map((bucket) => [bucket.key, bucket]));
  }

  /** Counts a hit, and returns it if it is to be shrunk. */
  admit(hit: Hit): Pending | undefined {
    const key =
      this.#buckets.has(hit.bucket) || this.#buckets.size < MOST_BUCKETS ? hit.bucket : hit.bucket.split(" ")[0];
    if (!this.#buckets.has(key)) {
      this.state.buckets.push({ key, count: 0, rewritten: 0, owners: [] });
      this.#buckets.set(key, this.state.buckets.at(-1)!);
    }
    const bucket = this.#buckets.get(key)!;
    const ordinal = ++bucket.count;
    if ((hit.part ?? hit.fault)?.side === "equivalent") bucket.rewritten++;
    const mayHoldMore = this.state.settings.shrink && !(hit.fault && isPlain(hit.fault));
    if (!(mayHoldMore ? isShrunk(ordinal) : ordinal === 1)) return undefined;
    const pending = { ...hit, bucket: key, ordinal };
    this.state.pending.push(pending);
    return pending;
  }

  /** Whether no finding stands for the hit's bucket yet. */
  isUnheardOf({ bucket }: Pending): boolean {
    return this.#buckets.get(bucket)?.owners.length === 0;
  }

  unfinishedFolderOf({ savedAs }: Pending): string | undefined {
    const entry = this.state.findings.find(({ id }) => id === savedAs);
    return entry && join(this.out, entry.folder);
  }

  /** The entry that stands for this cause already. */
  entryFor(facts: Facts): Entry | undefined {
    return this.state.findings.find(({ id }) => causeIn(id) === causeIn(facts.id)) ?? this.#formerEntry(facts);
  }

  /** Returns the finding if it is a new one's draft. An earlier fault explains only the hit whose case was seen to have it. */
  record(pending: Pending, own: Entry | Draft, isEarlierFault = false): Listed | undefined {
    const { state } = this;
    const entry = "files" in own ? this.#enter(own) : own;
    this.#withdraw(pending);
    this.#putDown(pending, entry, isEarlierFault);
    state.pending.splice(state.pending.indexOf(pending), 1);
    return entry === own ? undefined : this.listed().at(-1);
  }

  /** Saves a shrink as it stands, in place of what an earlier stop saved of it. */
  recordUnfinished(pending: Pending, draft: Draft): void {
    this.#withdraw(pending);
    const entry = this.#enter(draft);
    this.#putDown(pending, entry, !this.isUnheardOf(pending));
    pending.savedAs = entry.id;
  }

  #enter(draft: Draft): Entry {
    const { id, backend } = draft.finding;
    const marked = { ...draft, finding: { ...draft.finding, known: this.known.linkOf(draft.finding) } };
    const { finding, path } = saveFinding(this.out, marked, (saved) => saved.backend === backend);
    const { verdict, nodes, ops, flaky, ordinary, unfinished } = finding;
    this.state.findings.push({
      id,
      verdict,
      folder: basename(path),
      nodes,
      ops,
      flaky: flaky !== undefined,
      ordinary,
      unfinished,
      samples: [],
      at: this.state.seconds,
    });
    return this.state.findings.at(-1)!;
  }

  #putDown({ index, bucket, ordinal }: Pending, { id, samples }: Entry, alone: boolean): void {
    if (samples.length < MOST_SAMPLES) samples.push(index);
    this.#buckets.get(bucket)?.owners.push({ from: ordinal, id, alone: alone || undefined });
  }

  #withdraw(pending: Pending): void {
    const [folder, bucket] = [this.unfinishedFolderOf(pending), this.#buckets.get(pending.bucket)];
    if (folder === undefined) return;
    removeUnfinished(folder);
    this.state.findings = this.state.findings.filter(({ id }) => id !== pending.savedAs);
    if (bucket) bucket.owners = bucket.owners.filter(({ id }) => id !== pending.savedAs);
  }

  listed(): Listed[] {
    const counts = countsOf(this.state);
    const inBase = new Set(
      this.state.buckets.flatMap(({ count, rewritten, owners }) =>
        rewritten < count ? owners.map(({ id }) => id) : [],
      ),
    );
    return this.state.findings.map((entry) => {
      const { id, verdict, folder, nodes, ops, flaky, ordinary, unfinished } = entry;
      const link = this.known.linkOf(this.#identityOf(entry));
      return {
        id,
        verdict,
        path: join(this.out, folder),
        nodes,
        ops,
        count: counts.get(id) ?? 1,
        flaky,
        ordinary,
        onlyRewritten: (counts.has(id) && !inBase.has(id)) || undefined,
        unfinished,
        mayBeKnown: (unfinished && this.known.mayName(this.#identityOf(entry))) || undefined,
        known: link !== undefined,
        link,
      };
    });
  }

  /** The entry that release 1 made for the same bug. */
  #formerEntry(finding: Facts): Entry | undefined {
    const entry = this.state.findings.find(({ id }) => causeIn(id) === causeIn(finding.formerId ?? ""));
    const stored = entry && readIfSound(join(this.out, entry.folder));
    return stored && isStoredBug(finding, stored) ? entry : undefined;
  }

  #identityOf(entry: Entry): Identity {
    const { backend } = this.state.settings.request;
    if (!this.#identities.has(entry))
      this.#identities.set(entry, readIfSound(join(this.out, entry.folder)) ?? { ...entry, backend });
    return this.#identities.get(entry)!;
  }

  /** Brings the counts in the findings' own files up to date. */
  writeCounts(): void {
    this.listed().forEach(({ id, path, count, link }, at) => {
      if (this.#written.get(id) !== count)
        updateFinding(path, this.state.plan.seed, { count, samples: this.state.findings[at].samples, known: link });
      this.#written.set(id, count);
    });
  }
}
