// What `fuzz` says at its end.
import { type Listed, listedIn } from "../campaign/ledger.js";
import { lcovOf } from "../campaign/lcov.js";
import { summed } from "../campaign/overview.js";
import { caseName } from "../campaign/seeds.js";
import { generatorAt, type State } from "../campaign/state.js";
import { tightOf } from "../campaign/tally.js";
import { neverRepeated } from "../findings/finding.js";
import type { Known } from "../findings/known.js";
import { junitOf } from "../findings/report/junit.js";
import { isNew } from "../findings/report/listing.js";
import { baselineLines, markdownOf } from "../findings/report/pull-request.js";
import { readIfSound, type SavedFinding } from "../findings/store.js";
import { writeAtomically } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import { Complaints, TOO_LITTLE_JUDGED } from "./complaints.js";
import { listingText, printChange } from "./listing.js";
import type { Options } from "./options.js";
import { complain, counted, duration, note, oneLine, percent, print, printJson, wrapped } from "./output.js";
import { coverageText, verdictsText } from "./screen.js";

/** As its folder has it, with what the campaign knows since. Nothing if the user has deleted it. */
export function savedOf({ path, count, link }: Listed): SavedFinding | undefined {
  const finding = readIfSound(path);
  return finding && { path, finding: { ...finding, count, known: link } };
}

/** Only a pass that the backend logs is counted once a case. */
const focusText = (name: string, { backend, tally }: State): string =>
  backend.passes.includes(name) && tally.cases > 0
    ? `${name} fired in ${percent((tally.passes[name] ?? 0) / tally.cases)} of the cases`
    : name;

const LISTED_MODELS = 5;

function givenLines({ given }: State): string[] {
  if (!given) return [];
  const lines = (title: string, all: typeof given.unusable): string[] => [
    ...(all.length > 0 ? [`  ${all.length} ${title}:`] : []),
    ...all.slice(0, LISTED_MODELS).map(({ path, reason }) => `    ${path}: ${oneLine(reason)}`),
    ...(all.length > LISTED_MODELS ? ["    (--json has them all)"] : []),
  ];
  return [
    `Corpus: ${counted(given.models, "model")}, ${verdictsText(given.verdicts)}`,
    ...lines("can't be used", given.unusable),
    ...lines("run as they are, but not varied", given.unchanged),
  ];
}

/** Gives the exit code. */
export function summarize(out: string, state: State, known: Known, { json, junit, markdown, lcov }: Options): number {
  const { plan, tally, seconds, settings } = state;
  const listed = listedIn(out, state, known);
  const folders = listed.map(savedOf);
  const saved = folders.filter((each) => each !== undefined);
  const findings = listed.map((each, at) => ({
    ...each,
    neverRepeated: (folders[at] && neverRepeated(folders[at].finding)) || undefined,
  }));
  const overview = summed([{ ...state, path: out }], saved);
  const [{ coverage, against }, [{ unjudged }]] = [overview, overview.campaigns];
  const { cases, ran, cutOut, models, verdicts, toleranceAlarms, suspected, internalErrors } = tally;
  const nameOf = (index: number): string => caseName({ seed: plan.seed, index, generator: generatorAt(state, index) });
  const suspicions = state.suspicions.map(({ index, message }) => ({ case: nameOf(index), message }));
  if (json) {
    printJson({
      seed: plan.seed,
      generator: plan.generator,
      backend: settings.request.backend,
      focus: plan.focus,
      exclude: plan.exclude,
      cases,
      ran,
      cutOut,
      models,
      seconds,
      tight: tightOf(tally),
      verdicts,
      findings,
      baseline: against && { backend: settings.baseline!.backend, ...against },
      corpus: state.given,
      unjudged,
      finished: state.finished,
      toleranceAlarms,
      suspected,
      suspicions,
      internalErrors,
      workerSeconds: {
        cases: tally.caseSeconds,
        backend: tally.backendSeconds,
        shrinking: tally.shrinkSeconds,
        known: tally.knownSeconds,
      },
      coverage,
      change: overview.change,
    });
  } else {
    const heading = [
      `Seed ${plan.seed} (generator ${plan.generator}) on ${settings.request.backend}: ${counted(cases, "case")} in ${duration(seconds)}, ${ran} ran, ${percent(tightOf(tally))} tight`,
      `Verdicts: ${verdictsText(verdicts)}`,
      `Coverage: ${coverageText(coverage)}`,
      ...(plan.focus ? [`Focus: ${plan.focus.map((name) => focusText(name, state)).join(", ")}`] : []),
      ...(plan.exclude ? [`Excluded: ${plan.exclude.join(", ")}`] : []),
      ...givenLines(state),
      ...(against ? [`Baseline: ${settings.baseline!.backend}`, ...baselineLines(against)] : []),
    ];
    for (const line of heading) print(wrapped(line));
    print(listingText(saved, { listsKnown: false, hasBaseline: against !== undefined }));
    if (suspected > 0)
      print(`\n${counted(suspected, "case")} suspected but not proved, and a finding only with --strict`);
    for (const each of suspicions) print(wrapped(`  ${each.case}  ${oneLine(each.message)}`));
    printChange(overview);
  }
  for (const { index, message } of state.mishaps) complain(`internal error in case ${nameOf(index)}: ${message}`);
  for (const warning of known.warnings) note(`equifuzz: warning: ${warning}`);
  if (junit) writeAtomically(junit, junitOf(overview));
  if (markdown) writeAtomically(markdown, markdownOf(overview));
  const complaints = new Complaints();
  try {
    if (lcov) writeAtomically(lcov, lcovOf([{ ...state, path: out }]));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    complaints.add(error);
  }
  // A finding counts even if its folder has been deleted.
  const hasAlarm = listed.some((each, at) => (folders[at] ? isNew(folders[at].finding) : !each.known));
  if (internalErrors > 0) return 3;
  if (hasAlarm) return settings.failOnFindings ? 1 : complaints.code;
  if (unjudged !== undefined) complain(`too little was judged: ${unjudged}`);
  return unjudged === undefined ? complaints.code : TOO_LITTLE_JUDGED;
}
