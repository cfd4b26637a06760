import { styleText } from "node:util";
import { coverageOf } from "../campaign/overview.js";
import type { State } from "../campaign/state.js";
import { tightOf } from "../campaign/tally.js";
import { testedBy } from "../campaign/tested.js";
import { codeText } from "../findings/report/change.js";
import { causeLine, isNew } from "../findings/report/listing.js";
import { COVERAGE_TITLES, type Overview } from "../findings/report/overview.js";
import type { SavedFinding } from "../findings/store.js";
import { VERDICTS } from "../oracles/verdict.js";
import { findingText } from "./listing.js";
import { counted, duration, note, oneLine, percent, wrapped } from "./output.js";

export const verdictsText = (verdicts: Readonly<Record<string, number>>): string =>
  VERDICTS.toReversed()
    .filter((verdict) => verdicts[verdict])
    .map((verdict) => `${verdicts[verdict].toLocaleString("en")} ${verdict}`)
    .join(", ") || "none yet";

const tableCounts = (coverage: Overview["coverage"]): string[] =>
  (Object.keys(COVERAGE_TITLES) as (keyof typeof COVERAGE_TITLES)[])
    .map(
      (kind) =>
        [Object.keys(coverage[kind].exercised).length, coverage[kind].never.length, COVERAGE_TITLES[kind]] as const,
    )
    .filter(([exercised, never]) => exercised + never > 0)
    .map(([exercised, never, title]) => `${exercised}/${exercised + never} ${title}`);

export const coverageText = (coverage: Overview["coverage"]): string =>
  [...tableCounts(coverage), ...(coverage.code ? [codeText(coverage.code)] : [])].join(", ");

function rateText(perSecond: number): string {
  const [rate, unit] = perSecond < 1 ? [60 * perSecond, "min"] : [perSecond, "s"];
  return `${rate.toFixed(rate < 10 ? 1 : 0)}/${unit}`;
}

/** The rows of the live screen, as pairs of a heading and a text. */
export function statusRows(state: State): [string, string][] {
  const { tally, seconds, settings, plan, findings, pending } = state;
  const rate = tally.cases / Math.max(seconds, 0.1);
  const byCases =
    settings.cases === undefined || rate === 0 ? Infinity : (settings.cases / plan.shard.of - tally.cases) / rate;
  const left = Math.min((settings.seconds ?? Infinity) - seconds, byCases);
  const latest = findings.length > 0 ? `, last new ${duration(seconds - findings.at(-1)!.at)} ago` : "";
  const { code } = testedBy([state]);
  const { reached = [], missed = [] } = code?.changed ?? {};
  const changed = reached.length + missed.length;
  return [
    ["time", `${duration(seconds)}${left < Infinity ? `, ${duration(left)} left` : ""}`],
    ["cases", `${tally.cases.toLocaleString("en")}, ${rateText(rate)}, ${percent(tightOf(tally))} tight`],
    ["verdicts", verdictsText(tally.verdicts)],
    ["coverage", coverageText({ ...coverageOf([state]), code })],
    ...(changed > 0 ? [["change", `${reached.length} of ${counted(changed, "line")} run`] as [string, string]] : []),
    ["findings", `${findings.length} distinct${latest}${pending.length > 0 ? `, shrinking ${pending.length}` : ""}`],
  ];
}

const HEADING_WIDTH = 10;

/** The summary lists every finding, so one is announced as it comes only where that is still far off. */
const QUIET_SECONDS = 60;

/** Breaks a row after its commas, or else between words, so that no line wraps and throws the redrawing off. */
export function fitted([heading, text]: [string, string], columns: number): string[] {
  const lines: string[] = [];
  const room = Math.max(1, columns - 1 - HEADING_WIDTH);
  for (const part of text.split(/(?<=,) /).flatMap((clause) => wrapped(clause, room).split("\n"))) {
    if (lines.length > 0 && lines.at(-1)!.length + 1 + part.length <= room) lines[lines.length - 1] += ` ${part}`;
    else lines.push(part);
  }
  return lines.map((line, at) =>
    ((at === 0 ? heading : "").padEnd(HEADING_WIDTH) + line).slice(0, Math.max(1, columns - 1)),
  );
}

/** Redraws itself on a terminal. Elsewhere it writes plain lines, ever more rarely, so that a log stays small. */
export class Screen {
  readonly #live = process.stderr.isTTY && process.env.TERM !== "dumb";
  readonly #colored = this.#live && !process.env.NO_COLOR && process.stderr.hasColors();
  #height = 0;
  #due: number;
  #interval = 5;
  #latest?: string;

  constructor(
    readonly state: State,
    /** The summary will be JSON, so nothing else tells a reader of the findings. */
    readonly isAlone = false,
  ) {
    this.#due = state.seconds + (this.#live ? 0 : this.#interval);
  }

  tick(): void {
    const { seconds } = this.state;
    if (seconds < this.#due) return;
    this.#interval = this.#live ? 0.25 : Math.min(3600, this.#interval * 1.25);
    this.#due = seconds + this.#interval;
    const rows = statusRows(this.state);
    if (!this.#live) return note(rows.map((row) => row.join(" ")).join("; "));
    if (this.#latest) rows.push(["latest", this.#latest]);
    const lines = rows.flatMap((row) => fitted(row, process.stderr.columns || 80));
    const styled = lines.map((line) =>
      this.#colored ? styleText("cyan", line.slice(0, HEADING_WIDTH)) + line.slice(HEADING_WIDTH) : line,
    );
    this.clear();
    process.stderr.write(`${styled.join("\n")}\n`);
    this.#height = lines.length;
  }

  announce(saved?: SavedFinding): void {
    if (!saved || !isNew(saved.finding)) return;
    this.#latest = `${saved.finding.verdict} in ${oneLine(causeLine(saved.finding))}`;
    if (!this.isAlone && this.state.seconds < QUIET_SECONDS) return;
    this.clear();
    note(findingText(saved));
  }

  clear(): void {
    if (this.#height > 0) process.stderr.write(`\x1b[${this.#height}F\x1b[J`);
    this.#height = 0;
  }
}
