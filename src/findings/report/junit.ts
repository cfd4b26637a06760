import { markup } from "./markup.js";
import { type Overview, replayCommand } from "./overview.js";

/** A passing test for each campaign, a failure for each new finding, and a skip for each known one. */
export function junitOf({ campaigns, findings }: Overview): string {
  const known = findings.filter(({ finding }) => finding.known !== undefined).length;
  const ran = campaigns.map(
    ({ seed, backend, cases, seconds }) =>
      markup`  <testcase classname="${backend}" name="${cases} cases of seed ${seed}" time="${seconds}"/>\n`,
  );
  const found = findings.map(({ finding, path }) => {
    const result =
      finding.known === undefined
        ? markup`<failure type="${finding.verdict}" message="${finding.message}">${finding.blame.text}\n${replayCommand(path)}</failure>`
        : markup`<skipped message="known: ${finding.known}"/>`;
    return markup`  <testcase classname="${finding.backend}" name="${finding.id}">${result}</testcase>\n`;
  });
  const counts = markup`tests="${ran.length + found.length}" failures="${findings.length - known}" errors="0" skipped="${known}"`;
  return markup`<?xml version="1.0" encoding="UTF-8"?>\n<testsuites ${counts}>\n<testsuite name="equifuzz" ${counts}>\n${ran}${found}</testsuite>\n</testsuites>\n`
    .text;
}
