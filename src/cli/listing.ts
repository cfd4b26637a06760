// The findings as `fuzz` and `report` list them.
import { neverRepeated } from "../findings/confirmation.js";
import { causeLine, isNew, mostUrgentFirst } from "../findings/report/listing.js";
import { type Compared, GROUP_TITLES, GROUPS } from "../findings/report/overview.js";
import type { SavedFinding } from "../findings/store.js";
import { commandLine } from "./invocation.js";
import { counted, oneLine, wrapped } from "./output.js";

export function findingText({ finding, path, remark }: SavedFinding & Pick<Compared, "remark">): string {
  const { nodes, count, flaky, known, ordinary, unfinished } = finding;
  const marks = [
    counted(nodes, "node"),
    count > 1 && counted(count, "hit"),
    ordinary === false && "unusual data",
    flaky && (neverRepeated(finding) ? `flaky, in none of ${flaky.attempts} reruns` : "flaky"),
    unfinished && "not yet shrunk",
    remark,
    known !== undefined && `known: ${known}`,
  ];
  return `${wrapped(`${path} (${marks.filter(Boolean).join(", ")})`)}\n${wrapped(`    ${oneLine(causeLine(finding))}`)}`;
}

function sectionsText(sections: readonly (readonly [title: string, findings: readonly SavedFinding[]])[]): string[] {
  const filled = sections.filter(([, findings]) => findings.length > 0);
  if (filled.length === 0) return [];
  return [
    ...filled.flatMap(([title, findings]) => ["", `${title}:`, ...findings.map(findingText)]),
    "",
    `To run one again: ${commandLine("replay", "FOLDER")}`,
  ];
}

export function listingText(findings: readonly SavedFinding[]): string {
  const sorted = mostUrgentFirst(findings);
  const fresh = sorted.filter(({ finding }) => isNew(finding));
  const known = sorted.filter(({ finding }) => finding.known !== undefined);
  const once = sorted.filter((saved) => !fresh.includes(saved) && !known.includes(saved));
  return [
    `${counted(findings.length, "distinct finding")}${fresh.length < findings.length ? `, ${fresh.length} of them new` : ""}`,
    ...sectionsText([
      ["New", fresh],
      ["Seen once, and never again", once],
      ["Known", known],
    ]),
  ].join("\n");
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
