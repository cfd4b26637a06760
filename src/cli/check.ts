import { resolve } from "node:path";
import { ForeignCode } from "../campaign/recorded-code.js";
import { loadCases } from "../cases/feed.js";
import { casePathsIn } from "../cases/search.js";
import { type Backend, withBackend } from "../executor/backend.js";
import { type Baseline, withBaseline } from "../findings/baseline.js";
import { reportOf, whyUnjudged } from "../findings/check.js";
import { isFinding } from "../oracles/verdict.js";
import { InputError } from "../tensor/input-error.js";
import { compared } from "./check-baseline.js";
import { type Checked, CheckSequence } from "./check-sequence.js";
import { TOO_LITTLE_JUDGED } from "./complaints.js";
import {
  BACKEND_OPTIONS,
  BASELINE_OPTIONS,
  baselineOf,
  BUDGET_OPTIONS,
  budgetOf,
  FEED_OPTIONS,
  feedOf,
  type Options,
  requestOf,
  type Verb,
} from "./options.js";
import { complain, counted, note, print, printJson } from "./output.js";
import { progressNotes } from "./progress.js";
import { resultText, tallyText } from "./verdicts.js";

/** Names the case in a complaint that doesn't name a file yet. */
export function about(path: string, error: unknown): unknown {
  if (!(error instanceof InputError) || error.constructor === InputError || error instanceof ForeignCode) return error;
  return new InputError(`${path}: ${error.message}`);
}

/** An operand that holds no cases stands for itself, so that loading it says what is wrong. */
function casesIn(operand: string, { equivalent }: Options): string[] {
  try {
    const found = casePathsIn(operand).filter((path) => !equivalent || resolve(path) !== resolve(equivalent));
    return found.length > 0 ? found : [operand];
  } catch (error) {
    if (error instanceof InputError) return [operand];
    throw error;
  }
}

/** Loads and judges one case. It may be asked again, in another process, and so prints only its progress. */
async function checked(path: string, backend: Backend, options: Options): Promise<Checked> {
  const notes: string[] = [];
  try {
    const loaded = loadCases(path, { ...feedOf(options), note: (line) => notes.push(line) });
    const report = await reportOf(loaded, backend, { budget: budgetOf(options), onActivity: progressNotes(note) });
    return { path, notes, report };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { path, notes, complaint: (about(path, error) as Error).message };
  }
}

function tell({ path, notes, report, complaint }: Checked, backend: Backend, { json }: Options): void {
  if (!report) return complain(complaint);
  for (const line of notes) note(`${path}: ${line}`);
  if (json) printJson({ case: path, ...report, backend: backend.pinned, unjudged: whyUnjudged(report) });
  else print(resultText(path, report));
}

function exitCodeOf(results: readonly Checked[], { strict }: Options): number {
  const reports = results.flatMap(({ path, report }) => (report ? [{ path, report }] : []));
  if (reports.length < results.length) return 2;
  if (reports.some(({ report }) => report.regression ?? isFinding(report.verdict, strict))) return 1;
  const unjudged = reports.filter(({ report }) => whyUnjudged(report) !== undefined);
  // A change isn't to blame for a case that the baseline can't be judged on either.
  const [first, ...others] = unjudged.filter(
    ({ report }) => report.baseline?.unjudged === undefined || unjudged.length === reports.length,
  );
  if (!first) return 0;
  const more = others.length > 0 ? ` (and ${counted(others.length, "more case")})` : "";
  complain(`too little was judged of ${first.path}${more}: ${whyUnjudged(first.report)}`);
  return TOO_LITTLE_JUDGED;
}

async function checkAll(operands: string[], options: Options, backend: Backend, baseline?: Baseline): Promise<number> {
  const paths = operands.flatMap((operand) => casesIn(operand, options));
  const sequenceOn = (own: Backend): CheckSequence =>
    new CheckSequence(own, (path, process) => checked(path, process, options), options.strict);
  const results: Checked[] = [];
  for await (const own of sequenceOn(backend).of(paths)) {
    const result = baseline ? await compared(own, baseline, sequenceOn) : own;
    results.push(result);
    tell(result, backend, options);
  }
  if (paths.some((path) => !operands.includes(path))) note(tallyText(results));
  return exitCodeOf(results, options);
}

export const check: Verb = {
  usage: "check <CASE...>",
  help: "run cases, or all that a folder holds, as they are, and say whether each is a bug or rounding",
  options: [...BACKEND_OPTIONS, ...BASELINE_OPTIONS, ...FEED_OPTIONS, ...BUDGET_OPTIONS, "strict", "json"],
  run: (operands, options) =>
    withBackend(requestOf(options), (backend) =>
      withBaseline(backend, baselineOf(options), (baseline) => checkAll(operands, options, backend, baseline)),
    ),
};
