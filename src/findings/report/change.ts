// What every report says of the compiler's code, and of the change that a campaign was aimed at.
import type { ChangeAccount, CodeCoverage, Overview } from "./overview.js";

export const codeText = ({ reached, total, unit }: CodeCoverage): string =>
  `${reached.toLocaleString("en")}/${total.toLocaleString("en")} ${unit}`.trim();

/** Without lines, it takes every pass and operator of the change to be known as never exercised. */
export const wasNeverRun = ({ status, aims }: ChangeAccount): boolean =>
  status === "never-run" || (status === "unknown" && aims.length > 0 && aims.every(({ cases }) => cases === 0));

function namedHeadline(change: ChangeAccount): string {
  if (wasNeverRun(change))
    return "Your change was never run, as far as names can tell: no case exercised what it is named after.";
  return change.aims.length > 0
    ? "Which lines of your change were run can't be known, as there is no line coverage of its files. Cases were aimed at what they are named after."
    : "Your change may never have been run. There is no line coverage of its files, and they name no pass or operator that a case reaches: it is of another project, or out of reach.";
}

/** It holds nothing of the user's, so it needs no escaping. */
export function changeHeadline({ change, coverage }: Overview): string {
  const { reached = [], missed = [] } = coverage.code?.changed ?? {};
  const all = reached.length + missed.length;
  const share = `cases reached ${reached.length} of ${all} changed line${all === 1 ? "" : "s"}`;
  return {
    run: `Your change was run: ${share}.`,
    "partly-run": `Your change was run in part: ${share}${change!.unknown.length > 0 ? ", and some files have no line coverage" : ""}.`,
    "never-run": `Your change was never run: ${share}.`,
    "at-load": "Your change ran only while the compiler was loaded, so nothing shows that a case tested it.",
    "no-code": "Your change has no line of the compiler that can run, so there was nothing to aim at.",
    unknown: namedHeadline(change!),
  }[change!.status];
}

/** Each file with its lines, as in 3-5, 9. */
function byFile(places: readonly string[]): [file: string, lines: string][] {
  const runs = new Map<string, [from: number, to: number][]>();
  for (const place of places) {
    const colon = place.lastIndexOf(":");
    const [file, line] = [place.slice(0, colon), Number(place.slice(colon + 1))];
    const own = runs.get(file) ?? [];
    if (own.at(-1)?.[1] === line - 1) own.at(-1)![1] = line;
    else runs.set(file, [...own, [line, line]]);
  }
  return [...runs].map(([file, own]) => [
    file,
    own.map(([from, to]) => (from === to ? from : `${from}-${to}`)).join(", "),
  ]);
}

interface Row {
  readonly title: string;
  readonly subject: string;
  readonly text: string;
  /** It says what wasn't tested. */
  readonly isGap: boolean;
}

const casesText = (cases?: number): string =>
  cases === undefined
    ? "aimed at, but the backend doesn't log it"
    : cases === 0
      ? "never exercised"
      : `exercised in ${cases.toLocaleString("en")} case${cases === 1 ? "" : "s"}`;

/** The gaps first. */
export function changeRows({ change, coverage }: Overview): Row[] {
  const { reached = [], missed = [] } = coverage.code?.changed ?? {};
  const rows = (title: string, places: readonly string[], isGap = false): Row[] =>
    byFile(places).map(([subject, text]) => ({ title, subject, text, isGap }));
  return [
    ...rows("Missed", missed, true),
    ...change!.aims.map(({ name, cases }) => ({
      title: "Named after",
      subject: name,
      text: casesText(cases),
      isGap: cases === 0,
    })),
    ...change!.unknown.map((subject) => ({ title: "Lines unknown", subject, text: "", isGap: false })),
    ...rows("Reached", reached),
    ...rows("Only at load", change!.atLoad),
  ];
}

/** The headline, and at `most` so many rows of each kind. None without a change. */
export function changeLines(overview: Overview, most = Infinity): string[] {
  if (!overview.change) return [];
  const rows = changeRows(overview);
  const details = [...new Set(rows.map(({ title }) => title))].flatMap((title) => {
    const own = rows.filter((row) => row.title === title);
    const lines = own.map(({ subject, text }) => [subject, text].filter(Boolean).join(": "));
    const more = own.length > most ? [`and ${own.length - most} more (--json has them all)`] : [];
    return [...lines.slice(0, most), ...more].map((line) => `  ${title.padEnd(13)} ${line}`);
  });
  return [changeHeadline(overview), ...details];
}
