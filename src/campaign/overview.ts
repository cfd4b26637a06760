import { join } from "node:path";
import { loadCases } from "../cases/feed.js";
import { readFinding } from "../findings/finding.js";
import { causeIn } from "../findings/id.js";
import type { KnownList } from "../findings/known.js";
import { isOrdinary } from "../findings/ordinary.js";
import type { Coverage, Overview } from "../findings/report/overview.js";
import { FINDING_FILE, findingFolders, type SavedFinding } from "../findings/store.js";
import { REWRITES } from "../generators/rewrites/table.js";
import { DRAWN_OPS } from "../ops/table.js";
import { InputError } from "../tensor/input-error.js";
import { countsOf } from "./ledger.js";
import { readStates, type State } from "./state.js";
import { addTo, emptyTally, tightOf } from "./tally.js";

export function coverageOf(states: readonly State[]): Record<"ops" | "rewrites" | "passes", Coverage> {
  const total = emptyTally();
  for (const { tally } of states) addTo(total, tally);
  const split = (counts: Record<string, number>, all: Iterable<string>): Coverage => ({
    exercised: Object.fromEntries(Object.entries(counts).sort(([a], [b]) => (a < b ? -1 : 1))),
    never: [...new Set(all)].filter((name) => !Object.hasOwn(counts, name)),
  });
  return {
    ops: split(total.ops, DRAWN_OPS),
    rewrites: split(total.rewrites, REWRITES.keys()),
    passes: split(
      total.passes,
      states.flatMap(({ backend }) => backend.passes),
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

/** Merges folders. A cause that several of them have stands once, with its smallest case and the sum of its counts. */
export function overviewOf(folders: readonly string[], known: KnownList, complain: (line: string) => void): Overview {
  const states: State[] = [];
  const findings = new Map<string, SavedFinding>();
  for (const folder of folders) {
    const paths = findingFolders(folder);
    const own = readStates(folder);
    if (paths.length + own.length === 0) throw new InputError(`${folder}: it holds no campaign and no findings`);
    states.push(...own);
    const counts = own.map((state) => ({ backend: state.settings.request.backend, counts: countsOf(state) }));
    for (const path of paths) {
      try {
        const finding = readFinding(join(path, FINDING_FILE));
        const counted = counts.reduce(
          (sum, each) => sum + (each.backend === finding.backend ? (each.counts.get(finding.id) ?? 0) : 0),
          0,
        );
        const key = `${finding.backend} ${causeIn(finding.id)}`;
        const other = findings.get(key);
        const best = other && other.finding.nodes <= finding.nodes ? other : { finding, path };
        const count = (counted || finding.count) + (other?.finding.count ?? 0);
        findings.set(key, {
          path: best.path,
          finding: {
            ...best.finding,
            ordinary: best.finding.ordinary ?? ordinaryIn(best.path),
            count,
            known: known.linkOf(finding) ?? best.finding.known,
          },
        });
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        complain(error.message);
      }
    }
  }
  const total = emptyTally();
  for (const { tally } of states) addTo(total, tally);
  return {
    campaigns: states.map(({ plan, settings, tally, seconds, history }) => ({
      seed: plan.seed,
      generator: plan.generator,
      backend: settings.request.backend,
      cases: tally.cases,
      seconds,
      history,
    })),
    cases: total.cases,
    models: total.models,
    tight: tightOf(total),
    verdicts: total.verdicts,
    coverage: coverageOf(states),
    findings: [...findings.values()],
  };
}
