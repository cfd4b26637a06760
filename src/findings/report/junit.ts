import { neverRepeated } from "../finding.js";
import type { SavedFinding } from "../store.js";
import { changeLines, wasNeverRun } from "./change.js";
import { type Markup, markup } from "./markup.js";
import { type Compared, GROUPS, type Overview, replayCommand } from "./overview.js";
import { detailsOf } from "./pull-request.js";

interface Test {
  readonly result: "passed" | "failed" | "skipped" | "error";
  readonly xml: Markup;
}

/** Why a finding doesn't fail the job. */
function excuseFor({ finding, group = "new", remark, replayed }: SavedFinding & Partial<Compared>): string | undefined {
  // Nobody knows the failure that it has become.
  if (replayed === "changed" && group === "both") return undefined;
  if (finding.known !== undefined) return `known: ${finding.known}`;
  if (group !== "new") return remark ?? "the earlier run has it too";
  if (finding.regression === false) return "it wasn't shown to be a regression";
  return neverRepeated(finding) ? "it never repeated" : undefined;
}

function testOf(saved: SavedFinding & Partial<Compared>): Test {
  const [{ finding, path, group, remark }, excuse] = [saved, excuseFor(saved)];
  const result =
    group === "gone" ? "passed" : group === "unchecked" ? "error" : excuse === undefined ? "failed" : "skipped";
  const { graph, cure } = result === "failed" ? detailsOf(saved) : { graph: "", cure: "" };
  const account = [remark, graph, finding.blame.text, cure, replayCommand(path)].filter(Boolean).join("\n");
  const bodies = {
    passed: undefined,
    failed: markup`<failure type="${finding.verdict}" message="${finding.message}">${account}</failure>`,
    skipped: markup`<skipped message="${excuse}"/>`,
    error: markup`<error message="${remark}"/>`,
  };
  return {
    result,
    xml: markup`  <testcase classname="${finding.backend}" name="${finding.id}">${bodies[result]}</testcase>\n`,
  };
}

/** It fails if the change was never run, and is skipped where that can't be told. */
function changeTest(overview: Overview): Test[] {
  const [{ change, campaigns }, [headline, ...details]] = [overview, changeLines(overview)];
  if (!change) return [];
  const result = wasNeverRun(change) ? "failed" : ["run", "partly-run"].includes(change.status) ? "passed" : "skipped";
  const text = [headline, ...details].join("\n");
  const bodies = {
    failed: markup`<failure type="never-run" message="${headline}">${text}</failure>`,
    skipped: markup`<skipped message="${headline}"/><system-out>${text}</system-out>`,
    passed: markup`<system-out>${text}</system-out>`,
  };
  const xml = markup`  <testcase classname="${campaigns.at(-1)!.backend}" name="the change is run">${bodies[result]}</testcase>\n`;
  return [{ result, xml }];
}

function countsOf(tests: readonly Test[]): Markup {
  const [failed, errors, skipped] = ["failed", "error", "skipped"].map(
    (own) => tests.filter(({ result }) => result === own).length,
  );
  return markup`tests="${tests.length}" failures="${failed}" errors="${errors}" skipped="${skipped}"`;
}

/** A test for each campaign, in error if it judged too little, a failure for each new finding, and a skip for the others. A comparison has a suite for each group. */
export function junitOf(overview: Overview, comparison?: readonly Compared[]): string {
  const { campaigns, findings } = overview;
  const ran = campaigns.map(({ seed, backend, cases, seconds, unjudged }): Test => ({
    result: unjudged === undefined ? "passed" : "error",
    xml: markup`  <testcase classname="${backend}" name="${cases} cases of seed ${seed}" time="${seconds}">${unjudged !== undefined && markup`<error message="too little was judged: ${unjudged}"/>`}</testcase>\n`,
  }));
  const suites: [name: string, tests: Test[]][] = [
    ["equifuzz", [...ran, ...changeTest(overview), ...(comparison ? [] : findings.map(testOf))]],
  ];
  if (comparison)
    for (const group of GROUPS) suites.push([group, comparison.filter((each) => each.group === group).map(testOf)]);
  const bodies = suites.map(
    ([name, tests]) =>
      markup`<testsuite name="${name}" ${countsOf(tests)}>\n${tests.map(({ xml }) => xml)}</testsuite>\n`,
  );
  return markup`<?xml version="1.0" encoding="UTF-8"?>\n<testsuites ${countsOf(suites.flatMap(([, tests]) => tests))}>\n${bodies}</testsuites>\n`
    .text;
}
