import { basename, join } from "node:path";
import type { Draft } from "../findings/folder.js";
import { type KnownEntry, linkOf } from "../findings/known.js";
import { causeIn } from "../findings/signature.js";
import { saveFinding, updateFinding } from "../findings/store.js";
import type { Verdict } from "../oracles/verdict.js";
import type { State } from "./state.js";
import type { Hit } from "./tally.js";

const MOST_BUCKETS = 5000;
const MOST_SAMPLES = 5;

type Pending = State["pending"][number];

/** A finding as `fuzz --json` lists it. */
export interface Listed {
  readonly id: string;
  readonly verdict: Verdict;
  readonly path: string;
  readonly nodes: number;
  readonly ops: readonly string[];
  readonly count: number;
  readonly flaky: boolean;
  readonly known: boolean;
  readonly link?: string;
}

/** The first, then ever rarer ones, in case a bucket holds a second cause: hits 1, 4, 16, 64... */
const isShrunk = (ordinal: number): boolean => Math.log2(ordinal) % 2 === 0;

export function countsOf({ buckets }: State): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { count, owners } of buckets) {
    owners.forEach(({ from, id }, at) =>
      counts.set(id, (counts.get(id) ?? 0) + (owners[at + 1]?.from ?? count + 1) - from),
    );
  }
  return counts;
}

/** Puts hits into buckets and findings into the folder. It is given both in the order of their cases. */
export class Ledger {
  readonly #buckets: Map<string, State["buckets"][number]>;
  readonly #written = new Map<string, number>();

  constructor(
    readonly out: string,
    readonly state: State,
    readonly known: readonly KnownEntry[],
  ) {
    this.#buckets = new Map(state.buckets.map((bucket) => [bucket.key, bucket]));
  }

  /** Counts a hit, and returns it if it is to be shrunk. */
  admit(hit: Hit): Pending | undefined {
    const key =
      this.#buckets.has(hit.bucket) || this.#buckets.size < MOST_BUCKETS ? hit.bucket : hit.bucket.split(" ")[0];
    if (!this.#buckets.has(key)) {
      this.state.buckets.push({ key, count: 0, owners: [] });
      this.#buckets.set(key, this.state.buckets.at(-1)!);
    }
    const ordinal = ++this.#buckets.get(key)!.count;
    if (!(this.state.settings.shrink ? isShrunk(ordinal) : ordinal === 1)) return undefined;
    const pending = { ...hit, bucket: key, ordinal };
    this.state.pending.push(pending);
    return pending;
  }

  /** Returns the finding if its cause is new. */
  record(pending: Pending, draft: Draft): Listed | undefined {
    const { state } = this;
    const { id, backend } = draft.finding;
    let entry = state.findings.find((other) => causeIn(other.id) === causeIn(id));
    const isNew = !entry;
    if (!entry) {
      const marked = { ...draft, finding: { ...draft.finding, known: linkOf(this.known, draft.finding) } };
      const { finding, path } = saveFinding(this.out, marked, (saved) => saved.backend === backend);
      entry = {
        id,
        verdict: finding.verdict,
        folder: basename(path),
        nodes: finding.nodes,
        ops: finding.ops,
        flaky: finding.flaky !== undefined,
        samples: [],
        at: state.seconds,
      };
      state.findings.push(entry);
    }
    if (entry.samples.length < MOST_SAMPLES) entry.samples.push(pending.index);
    this.#buckets.get(pending.bucket)?.owners.push({ from: pending.ordinal, id: entry.id });
    state.pending.splice(state.pending.indexOf(pending), 1);
    return isNew ? this.listed().at(-1) : undefined;
  }

  listed(): Listed[] {
    const counts = countsOf(this.state);
    return this.state.findings.map(({ id, verdict, folder, nodes, ops, flaky }) => {
      const link = linkOf(this.known, { id, backend: this.state.settings.request.backend });
      return {
        id,
        verdict,
        path: join(this.out, folder),
        nodes,
        ops,
        count: counts.get(id) ?? 1,
        flaky,
        known: link !== undefined,
        link,
      };
    });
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
