// The findings as `fuzz` and `report` list them.
import { neverRepeated } from "../findings/finding.js";
import { changeLines } from "../findings/report/change.js";
import { causeLine, isNew, mostUrgentFirst } from "../findings/report/listing.js";
import { type Compared, GROUP_TITLES, GROUPS, type Overview } from "../findings/report/overview.js";
import { detailsOf } from "../findings/report/pull-request.js";
import type { SavedFinding } from "../findings/store.js";
import { commandLine } from "./invocation.js";
import { counted, oneLine, print, wrapped } from "./output.js";

/** So many regressions fit on a screen, so many of their graphs, and so many files of a change. */
const SHOWN = { regressions: 5, graphs: 2, places: 8 };

type Listed = SavedFinding & Pick<Compared, "remark">;

/** One that somebody should look at is given in full. */
export function findingText({ finding, path, remark }: Listed, place = Infinity): string {
  const { nodes, count, flaky, known, ordinary, unfinished, regression } = finding;
  const marks = [
    counted(nodes, "node"),
    count > 1 && counted(count, "hit"),
    ordinary === false && "unusual data",
    flaky && (flaky.failures === 0 ? `flaky, in none of ${flaky.attempts} reruns` : "flaky"),
    unfinished && "not yet shrunk",
    remark,
    known !== undefined && `known: ${known}`,
  ];
  const details = isNew(finding) ? detailsOf({ finding, path }) : undefined;
  const hasGraph = details && regression && place < SHOWN.graphs;
  const lines = [
    oneLine(causeLine(finding, details && Infinity)),
    ...(hasGraph ? details.graph.split("\n").map((line) => `    ${line}`) : []),
    details?.cure,
    hasGraph && commandLine("replay", path),
  ];
  return [
    `${path} (${marks.filter(Boolean).join(", ")})`,
    ...lines.filter(Boolean).map((line) => `    ${line as string}`),
  ]
    .map((line) => wrapped(line))
    .join("\n");
}

function sectionsText(sections: readonly (readonly [title: string, findings: readonly Listed[]])[]): string[] {
  const filled = sections.filter(([, findings]) => findings.length > 0);
  if (filled.length === 0) return [];
  return [
    ...filled.flatMap(([title, findings]) => ["", `${title}:`, ...findings.map(findingText)]),
    "",
    `To run one again: ${commandLine("replay", "FOLDER")}`,
  ];
}

export function listingText(
  findings: readonly SavedFinding[],
  how: { listsKnown: boolean; hasBaseline: boolean },
): string {
  const sorted = mostUrgentFirst(findings);
  const fresh = sorted.filter(({ finding }) => isNew(finding));
  const known = sorted.filter(({ finding }) => finding.known !== undefined);
  const others = sorted.filter((saved) => !fresh.includes(saved) && !known.includes(saved));
  const hits = known.reduce((sum, { finding }) => sum + finding.count, 0);
  const counts = [
    counted(fresh.length, how.hasBaseline ? "regression" : "new finding"),
    known.length > 0 && `${known.length} known (${counted(hits, "hit")})`,
  ];
  const shown = how.hasBaseline && !how.listsKnown ? fresh.slice(0, SHOWN.regressions) : fresh;
  const title = shown.length < fresh.length ? `The first ${shown.length} (report lists all)` : "Regressions";
  return [
    counts.filter(Boolean).join(", "),
    ...sectionsText([
      [how.hasBaseline ? title : "New", shown],
      ["Seen once, and never again", others.filter(({ finding }) => neverRepeated(finding))],
      ["Not shown to be regressions", others.filter(({ finding }) => !neverRepeated(finding))],
      ["Known", how.listsKnown ? known : []],
    ]),
  ].join("\n");
}

/** It comes last, where the eye falls. */
export function printChange(overview: Overview): void {
  const lines = changeLines(overview, SHOWN.places);
  if (lines.length > 0) print(["", ...lines].map((line) => wrapped(line)).join("\n"));
}

export function comparisonText(all: readonly Compared[], since: readonly string[]): string {
  const groups = GROUPS.map((group) => [group, all.filter((each) => each.group === group)] as const);
  const counts = groups.flatMap(([group, { length }]) =>
    length > 0 || group !== "unchecked" ? `${length} ${group}` : [],
  );
  return [
    `Since ${since.join(", ")}: ${counts.join(", ")}`,
    ...sectionsText(groups.map(([group, findings]) => [GROUP_TITLES[group], findings])),
  ].join("\n");
}
