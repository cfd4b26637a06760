import { neverRepeated } from "../confirmation.js";
import type { SavedFinding } from "../store.js";
import { type Markup, markup } from "./markup.js";
import { type Compared, GROUPS, type Overview, replayCommand } from "./overview.js";

interface Test {
  readonly result: "passed" | "failed" | "skipped";
  readonly xml: Markup;
}

/** Why a finding doesn't fail the job. */
function excuseFor({ finding, group = "new", remark }: SavedFinding & Partial<Compared>): string | undefined {
  if (finding.known !== undefined) return `known: ${finding.known}`;
  if (group !== "new") return remark ?? "the earlier run has it too";
  return neverRepeated(finding) ? "it never repeated" : undefined;
}

function testOf(saved: SavedFinding & Partial<Compared>): Test {
  const [{ finding, path, group }, excuse] = [saved, excuseFor(saved)];
  const result = group === "gone" ? "passed" : excuse === undefined ? "failed" : "skipped";
  const bodies = {
    passed: undefined,
    failed: markup`<failure type="${finding.verdict}" message="${finding.message}">${finding.blame.text}\n${replayCommand(path)}</failure>`,
    skipped: markup`<skipped message="${excuse}"/>`,
  };
  return {
    result,
    xml: markup`  <testcase classname="${finding.backend}" name="${finding.id}">${bodies[result]}</testcase>\n`,
  };
}

function countsOf(tests: readonly Test[]): Markup {
  const [failed, skipped] = ["failed", "skipped"].map((own) => tests.filter(({ result }) => result === own).length);
  return markup`tests="${tests.length}" failures="${failed}" errors="0" skipped="${skipped}"`;
}

/** A passing test for each campaign, a failure for each new finding, and a skip for the others. A comparison has a suite for each group. */
export function junitOf({ campaigns, findings }: Overview, comparison?: readonly Compared[]): string {
  const ran = campaigns.map(({ seed, backend, cases, seconds }): Test => ({
    result: "passed",
    xml: markup`  <testcase classname="${backend}" name="${cases} cases of seed ${seed}" time="${seconds}"/>\n`,
  }));
  const suites: [name: string, tests: Test[]][] = [["equifuzz", [...ran, ...(comparison ? [] : findings.map(testOf))]]];
  if (comparison)
    for (const group of GROUPS) suites.push([group, comparison.filter((each) => each.group === group).map(testOf)]);
  const bodies = suites.map(
    ([name, tests]) =>
      markup`<testsuite name="${name}" ${countsOf(tests)}>\n${tests.map(({ xml }) => xml)}</testsuite>\n`,
  );
  return markup`<?xml version="1.0" encoding="UTF-8"?>\n<testsuites ${countsOf(suites.flatMap(([, tests]) => tests))}>\n${bodies}</testsuites>\n`
    .text;
}
