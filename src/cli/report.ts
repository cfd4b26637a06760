import { overviewOf } from "../campaign/overview.js";
import { KnownList } from "../findings/known.js";
import { junitOf } from "../findings/report/junit.js";
import { COVERAGE_TITLES } from "../findings/report/overview.js";
import { writeAtomically } from "../onnx/files.js";
import { DEFAULT_OUT, type Verb } from "./options.js";
import { complain, counted, duration, note, percent, print, printJson } from "./output.js";
import { coverageText, findingText, verdictsText } from "./screen.js";

export const report: Verb = {
  usage: "report [DIR...]",
  help: "sum up one or more campaign folders",
  options: ["html", "junit", "known", "json"],
  async run(folders, options) {
    let code = 0;
    const given = folders.length > 0 ? [...new Set(folders)] : [DEFAULT_OUT];
    const overview = overviewOf(given, new KnownList(options.known, given, note), (line) => {
      complain(line);
      code = 2;
    });
    const { campaigns, cases, models, tight, verdicts, coverage } = overview;
    if (options.html)
      writeAtomically(options.html, await (await import("../findings/report/html.js")).htmlOf(overview));
    if (options.junit) writeAtomically(options.junit, junitOf(overview));
    for (const path of [options.html, options.junit]) if (path) note(`Wrote ${path}`);
    const findings = overview.findings.map(
      ({ path, finding: { id, verdict, nodes, ops, backend, count, flaky, ordinary, known } }) => {
        return {
          id,
          verdict,
          path,
          nodes,
          ops,
          backend,
          count,
          flaky: flaky !== undefined,
          ordinary,
          known: known !== undefined,
          link: known,
        };
      },
    );
    if (options.json) {
      printJson({
        campaigns: campaigns.map((campaign) => ({ ...campaign, history: undefined })),
        cases,
        models,
        tight,
        verdicts,
        findings,
        coverage,
      });
      return code;
    }
    for (const { seed, generator, backend, cases: own, seconds } of campaigns)
      print(`Seed ${seed} (generator ${generator}) on ${backend}: ${counted(own, "case")} in ${duration(seconds)}`);
    if (campaigns.length > 0)
      print(
        `${counted(cases, "case")}, ${percent(tight)} tight\nVerdicts: ${verdictsText(verdicts)}\nCoverage: ${coverageText(coverage)}`,
      );
    for (const [kind, title] of campaigns.length > 0 ? Object.entries(COVERAGE_TITLES) : []) {
      const { never } = coverage[kind as keyof typeof coverage];
      if (never.length > 0) print(`Never exercised ${title}: ${never.join(", ")}`);
    }
    print([counted(findings.length, "distinct finding"), ...findings.map(findingText)].join("\n"));
    return code;
  },
};
