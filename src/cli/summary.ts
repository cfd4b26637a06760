// What `fuzz` says at its end.
import type { Ledger, Listed } from "../campaign/ledger.js";
import { coverageOf } from "../campaign/overview.js";
import { caseName } from "../campaign/seeds.js";
import { generatorAt, type State } from "../campaign/state.js";
import { tightOf } from "../campaign/tally.js";
import { neverRepeated } from "../findings/confirmation.js";
import { readIfSound, type SavedFinding } from "../findings/store.js";
import { listingText } from "./listing.js";
import { complain, counted, duration, oneLine, percent, print, printJson, wrapped } from "./output.js";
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

/** Gives the exit code. */
export function summarize(ledger: Ledger, json?: boolean): number {
  const { state } = ledger;
  const { plan, tally, seconds, settings } = state;
  const listed = ledger.listed();
  const folders = listed.map(savedOf);
  const saved = folders.filter((each) => each !== undefined);
  const findings = listed.map((each, at) => ({
    ...each,
    neverRepeated: (folders[at] && neverRepeated(folders[at].finding)) || undefined,
  }));
  const coverage = coverageOf([state], saved);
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
      finished: state.finished,
      toleranceAlarms,
      suspected,
      suspicions,
      internalErrors,
      workerSeconds: { cases: tally.caseSeconds, backend: tally.backendSeconds, shrinking: tally.shrinkSeconds },
      coverage,
    });
  } else {
    const heading = [
      `Seed ${plan.seed} (generator ${plan.generator}) on ${settings.request.backend}: ${counted(cases, "case")} in ${duration(seconds)}, ${ran} ran, ${percent(tightOf(tally))} tight`,
      `Verdicts: ${verdictsText(verdicts)}`,
      `Coverage: ${coverageText(coverage)}`,
      ...(plan.focus ? [`Focus: ${plan.focus.map((name) => focusText(name, state)).join(", ")}`] : []),
      ...(plan.exclude ? [`Excluded: ${plan.exclude.join(", ")}`] : []),
    ];
    for (const line of heading) print(wrapped(line));
    print(listingText(saved));
    if (suspected > 0)
      print(`\n${counted(suspected, "case")} suspected but not proved, and a finding only with --strict`);
    for (const each of suspicions) print(wrapped(`  ${each.case}  ${oneLine(each.message)}`));
  }
  for (const { index, message } of state.mishaps) complain(`internal error in case ${nameOf(index)}: ${message}`);
  const hasAlarm = findings.some((each) => !each.known && !each.mayBeKnown && !each.neverRepeated);
  return internalErrors > 0 ? 3 : settings.failOnFindings && hasAlarm ? 1 : 0;
}
