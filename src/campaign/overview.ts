import { basename, join } from "node:path";
import { loadCases } from "../cases/feed.js";
import { type Finding, readFinding } from "../findings/finding.js";
import type { Known } from "../findings/known.js";
import { isOrdinary } from "../findings/ordinary.js";
import { areOneBug } from "../findings/record.js";
import { mostUrgentFirst } from "../findings/report/listing.js";
import type { Coverage, Overview } from "../findings/report/overview.js";
import { FINDING_FILE, findingFolders, type SavedFinding } from "../findings/store.js";
import { refusedOpsOf } from "../generators/probes.js";
import { REWRITES } from "../generators/rewrites/table.js";
import { DRAWN_OPS } from "../ops/table.js";
import { InputError } from "../tensor/input-error.js";
import { readStates, type State } from "./state.js";
import { whyTooLittle } from "./evidence.js";
import { testedBy } from "./tested.js";
import { addTo, emptyTally, tightOf } from "./tally.js";

/** A pass that throws or dies is never logged, and others only now and then, so the findings' blame counts too. */
export function coverageOf(
  states: readonly State[],
  findings: readonly SavedFinding[] = [],
): Record<"ops" | "rewrites" | "passes", Coverage> {
  const total = emptyTally();
  for (const { tally } of states) addTo(total, tally);
  const split = (
    counts: Record<string, number>,
    all: Iterable<string>,
    named?: (finding: Finding) => readonly string[],
    isRefused: (name: string) => boolean = () => false,
  ): Coverage => {
    const unseen = [...new Set(all)].filter((name) => !Object.hasOwn(counts, name));
    const never = unseen.filter((name) => !findings.some(({ finding }) => named?.(finding).includes(name)));
    const blamed = unseen.filter((name) => !never.includes(name)).map((name) => [name, 1] as const);
    const exercised = [...Object.entries(counts), ...blamed].sort(([a], [b]) => (a < b ? -1 : 1));
    return { exercised: Object.fromEntries(exercised), never, refused: never.filter(isRefused) };
  };
  const refusals = states.map(({ plan }) => refusedOpsOf(plan.support, DRAWN_OPS));
  const isRefused = (op: string): boolean => refusals.length > 0 && refusals.every((ops) => ops.includes(op));
  return {
    ops: split(total.ops, DRAWN_OPS, ({ ops }) => ops, isRefused),
    rewrites: split(total.rewrites, REWRITES.keys()),
    passes: split(
      total.passes,
      states.flatMap(({ backend }) => backend.passes),
      ({ blame }) => blame.passes,
    ),
  };
}

/** Release 1 didn't store it. */
function ordinaryIn(folder: string): boolean | undefined {
  try {
    return loadCases(folder).every(({ subject }) => isOrdinary(subject));
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** A campaign with its folder. */
export type Placed = State & { readonly path: string };

export interface Reading {
  readonly known: Known;
  /** Is told of a finding or a folder that can't be read. */
  readonly complain: (error: InputError) => void;
  /** Is told of what a machine that failed leaves behind: an empty folder, or a campaign's file that is cut short. */
  readonly warn: (line: string) => void;
}

function contentsOf(folder: string, { complain, warn }: Reading): { paths: string[]; own: State[] } {
  try {
    let isDamaged = false;
    const paths = findingFolders(folder);
    const own = readStates(folder, ({ message }) => {
      isDamaged = true;
      warn(`${message}, so that campaign's cases aren't counted`);
    });
    if (paths.length + own.length === 0 && !isDamaged) warn(`${folder}: it holds no campaign and no findings`);
    return { paths, own };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    complain(error);
    return { paths: [], own: [] };
  }
}

/** Merges folders. A bug that several of them have stands once, with its smallest case and the sum of its counts. */
export function overviewOf(folders: readonly string[], reading: Reading): Overview & { states: Placed[] } {
  const { known, complain } = reading;
  const states: Placed[] = [];
  const findings: SavedFinding[] = [];
  for (const folder of folders) {
    const { paths, own } = contentsOf(folder, reading);
    states.push(...own.map((state) => ({ ...state, path: folder })));
    const entries = own.flatMap((state) => state.findings);
    for (const path of paths) {
      try {
        const finding = readFinding(join(path, FINDING_FILE));
        const counted = entries.reduce((sum, entry) => sum + (entry.folder === basename(path) ? entry.count : 0), 0);
        const other = findings.find(
          (each) => each.finding.backend === finding.backend && areOneBug(each.finding, finding),
        );
        const best = other && other.finding.nodes <= finding.nodes ? other : { finding, path };
        const count = (counted || finding.count) + (other?.finding.count ?? 0);
        findings[other ? findings.indexOf(other) : findings.length] = {
          path: best.path,
          finding: {
            ...best.finding,
            ordinary: best.finding.ordinary ?? ordinaryIn(best.path),
            count,
            known: (finding.regression ? undefined : known.linkOf(finding)) ?? finding.known ?? other?.finding.known,
          },
        };
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        complain(error);
      }
    }
  }
  if (new Set(states.flatMap(({ code }) => code?.fingerprint ?? [])).size > 1)
    reading.warn("the campaigns ran on several builds, so the code that was reached is given for the last one only");
  return { ...summed(states, findings), states };
}

export function summed(states: readonly Placed[], findings: readonly SavedFinding[]): Overview {
  const total = emptyTally();
  for (const { tally } of states) addTo(total, tally);
  const { code, change } = testedBy(states);
  return {
    campaigns: states.map(({ plan, settings, tally, seconds, history, path }, at) => ({
      seed: plan.seed,
      generator: plan.generator,
      backend: settings.request.backend,
      path,
      cases: tally.cases,
      seconds,
      baseline: settings.baseline?.backend,
      unjudged: whyTooLittle(states[at]),
      history,
    })),
    cases: total.cases,
    models: total.models,
    tight: tightOf(total),
    verdicts: total.verdicts,
    coverage: { ...coverageOf(states, findings), code },
    change,
    against: states.some(({ settings }) => settings.baseline)
      ? {
          old: total.old,
          compared: total.compared,
          fixed: total.fixed,
          fixedFindings: [...new Set(states.flatMap(({ fixed }) => fixed))],
        }
      : undefined,
    findings: mostUrgentFirst(findings),
  };
}
