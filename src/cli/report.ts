import { compared } from "../campaign/comparison.js";
import { lcovOf } from "../campaign/lcov.js";
import { overviewOf, type Reading } from "../campaign/overview.js";
import { neverRepeated } from "../findings/finding.js";
import { Known } from "../findings/known.js";
import { withReplayers } from "../findings/replay.js";
import { junitOf } from "../findings/report/junit.js";
import { type Compared, COVERAGE_TITLES, gapsIn, GROUPS, type Overview } from "../findings/report/overview.js";
import { baselineLines, markdownOf } from "../findings/report/pull-request.js";
import { writeAtomically } from "../onnx/files.js";
import { Complaints } from "./complaints.js";
import { comparisonText, listingText, printChange } from "./listing.js";
import { BACKEND_OPTIONS, DEFAULT_OUT, type Options, requestOf, type Verb } from "./options.js";
import { counted, duration, note, percent, print, printJson, wrapped } from "./output.js";
import { progressNotes } from "./progress.js";
import { coverageText, verdictsText } from "./screen.js";

function comparisonOf(
  now: Overview,
  earlier: Overview,
  options: Options,
  { complain, warn }: Reading,
): Promise<Compared[]> {
  const flags = Object.entries({ ...requestOf(options), backend: options.backend?.[0] });
  const given = Object.fromEntries(flags.filter(([, value]) => value !== undefined));
  return withReplayers({ onActivity: progressNotes(note) }, (replayerFor) =>
    compared(now, earlier, { given, replayerFor, complain, warn }),
  );
}

function idsOf(comparison: readonly Compared[]): Record<string, string[]> {
  const ids = (isOne: (each: Compared) => boolean): string[] =>
    comparison.filter(isOne).map(({ finding }) => finding.id);
  return {
    ...Object.fromEntries(GROUPS.map((name) => [name, ids(({ group }) => group === name)])),
    regressions: ids(({ group, replayed }) => group === "new" && replayed === "fixed"),
    missed: ids(({ group, replayed }) => group === "both" && replayed !== undefined),
    changed: ids(({ group, replayed }) => group === "both" && replayed === "changed"),
  };
}

function jsonOf({ campaigns, findings, ...sums }: Overview): object {
  return {
    campaigns: campaigns.map((campaign) => ({ ...campaign, history: undefined })),
    ...sums,
    findings: findings.map(({ path, finding }) => {
      const { id, verdict, nodes, ops, backend, count, flaky, ordinary, known, regression } = finding;
      const marks = {
        flaky: flaky !== undefined,
        neverRepeated: neverRepeated(finding) || undefined,
        ordinary,
        regression,
      };
      return { id, verdict, path, nodes, ops, backend, count, ...marks, known: known !== undefined, link: known };
    }),
  };
}

function campaignLines({ campaigns, cases, tight, verdicts, coverage, against }: Overview): string[] {
  if (campaigns.length === 0) return [];
  return [
    ...campaigns.map(
      ({ seed, generator, backend, cases: own, seconds }) =>
        `Seed ${seed} (generator ${generator}) on ${backend}: ${counted(own, "case")} in ${duration(seconds)}`,
    ),
    `${counted(cases, "case")}, ${percent(tight)} tight`,
    `Verdicts: ${verdictsText(verdicts)}`,
    `Coverage: ${coverageText(coverage)}`,
    ...(against ? baselineLines(against) : []),
    ...campaigns.flatMap(({ seed, unjudged }) =>
      unjudged ? [`Too little was judged with seed ${seed}: ${unjudged}`] : [],
    ),
  ];
}

const gapLines = ({ coverage }: Overview): string[] =>
  Object.entries(COVERAGE_TITLES).flatMap(([kind, title]) => {
    const gaps = gapsIn(coverage[kind as keyof typeof COVERAGE_TITLES]).filter(([, names]) => names.length > 0);
    return gaps.map(([why, names]) => `${why} ${title}: ${names.join(", ")}`);
  });

const isEmpty = ({ campaigns, findings }: Overview): boolean => campaigns.length + findings.length === 0;

export const report: Verb = {
  usage: "report [DIR...]",
  help: "sum up one or more campaign folders, and compare them with an earlier run",
  options: ["since", "html", "junit", "markdown", "lcov", "known", "json", ...BACKEND_OPTIONS],
  async run(folders, options) {
    const [given, since] = [folders.length > 0 ? folders : [DEFAULT_OUT], options.since ?? []].map((all) => [
      ...new Set(all),
    ]);
    const [complaints, warnings] = [new Complaints(), new Set<string>()];
    const reading: Reading = {
      known: new Known(options.known, [...given, ...since]),
      complain: (error) => complaints.add(error),
      warn(line) {
        if (warnings.size < warnings.add(line).size) note(`equifuzz: warning: ${line}`);
      },
    };
    const [{ states, ...overview }, earlier] = [
      overviewOf(given, reading),
      options.since && overviewOf(since, reading),
    ];
    // What each folder lacks has been said.
    if (isEmpty(overview) || (earlier && isEmpty(earlier))) return 2;
    const comparison = earlier && (await comparisonOf(overview, earlier, options, reading));
    if (options.html)
      writeAtomically(options.html, await (await import("../findings/report/html.js")).htmlOf(overview, comparison));
    if (options.junit) writeAtomically(options.junit, junitOf(overview, comparison));
    if (options.markdown) writeAtomically(options.markdown, markdownOf(overview));
    if (options.lcov) writeAtomically(options.lcov, lcovOf(states));
    for (const line of reading.known.warnings) reading.warn(line);
    for (const path of [options.html, options.junit, options.markdown, options.lcov]) if (path) note(`Wrote ${path}`);
    if (options.json) printJson({ ...jsonOf(overview), ...(comparison && idsOf(comparison)), warnings: [...warnings] });
    else {
      // Who compares two runs asks what has changed, which the long lists of gaps would bury.
      const hasGaps = overview.campaigns.length > 0 && !comparison;
      for (const line of [...campaignLines(overview), ...(hasGaps ? gapLines(overview) : [])]) print(wrapped(line));
      print(
        comparison
          ? comparisonText(comparison, since)
          : listingText(overview.findings, { listsKnown: true, hasBaseline: overview.against !== undefined }),
      );
      printChange(overview);
    }
    return complaints.code;
  },
};
