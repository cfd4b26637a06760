import { optionsText } from "../executor/options.js";
import type { Case } from "../graph/graph.js";
import { graphText, nameText, valuesText, visible } from "../graph/text.js";
import { analyze } from "../oracles/envelopes.js";
import { typeText } from "../tensor/tensor.js";
import { curesText } from "./antidotes.js";
import type { Finding } from "./finding.js";
import type { Native } from "./repro.js";
import { USUAL } from "./store.js";
import { titleOf } from "./title.js";

/** A fence that nothing inside can close, so that text from a model or a backend stays text. */
export function fenced(text: string, language = "text"): string {
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

const plain = (text: string): string => text.replace(/[^\w .,+()@-]/g, "_");

/** A title holds a backend's words and a model's names, and none of them may be markup, a link or a mention. */
const titleText = (title: string): string =>
  title
    .replace(/[^\w .,+()'"=-]/g, " ")
    .replace(/(?<![a-z\d])_+|_+(?![a-z\d])|\bwww\./gi, "")
    .replace(/ +/g, " ");

const SHOWN_VALUES = 6;

/** The first values, from the one before the first wrong one on. */
function valuesTable({ values, witness }: Finding): string[] {
  if (!values || !witness) return [];
  const first = Math.max(0, Math.min(values.findIndex(({ inside }) => !inside) - 1, values.length - SHOWN_VALUES));
  const rows = values
    .map(
      ({ actual, lo, hi, inside }, at) =>
        `| ${at} | ${actual} | ${lo === hi ? lo : `${lo} to ${hi}`} | ${inside ? "" : "wrong"} |`,
    )
    .slice(first, first + SHOWN_VALUES);
  return ["## Expected and actual", ["| Element | Actual | Legal | |", "|---|---|---|---|", ...rows].join("\n")];
}

const SHOWN_LINES = 40;

/** A program holds its data, which may be megabytes on one line. */
const clipped = (python: string): string =>
  fenced(python.replace(/^(.{20000}).+/gm, "$1 ... (whole in repro.py)"), "python");

function graphLines(subject: Case, side: "model" | "equivalent"): string[] {
  const graph = subject[side]!;
  const lines = graphText(
    graph,
    subject.inputs,
    graph.nodes.length < SHOWN_LINES ? analyze(graph, subject.inputs).envelopes : undefined,
  ).split("\n");
  return [`opset ${graph.opset}`, ...lines.slice(0, SHOWN_LINES), ...(lines.length > SHOWN_LINES ? ["..."] : [])];
}

const graphBlock = (subject: Case, side: "model" | "equivalent"): string =>
  fenced(graphLines(subject, side).join("\n"));

const earlierText = ({ earlier = [] }: Case): string =>
  earlier
    .map((set) =>
      [...set].map(([name, tensor]) => `${nameText(name)}: ${typeText(tensor)} = ${valuesText(tensor)}`).join("\n"),
    )
    .join("\n\n");

/** A report should fit on two screens, so a longer text stands in a file beside it. */
const MOST_LINES = { dump: 8, report: 100 };

const linesIn = (text: string): string[] => text.trimEnd().split("\n");
const startOf = (text: string): string => linesIn(text).slice(0, MOST_LINES.dump).join("\n");

export interface Sources {
  /** repro.py. */
  readonly script: string;
  readonly native: Native;
  /** For a backend that has a language. */
  readonly program?: string;
  readonly harmful?: Case;
}

/** The texts that the report only begins, or only names. */
function dumpsOf({ message, stack, ir }: Finding): Map<string, string> {
  const isLong = (text = ""): boolean => linesIn(text).length > MOST_LINES.dump;
  const hasLongIr = isLong(ir?.before) || isLong(ir?.after);
  const dumps = [
    ["message.txt", isLong(message) && message],
    ["stack.txt", isLong(stack) && stack],
    ["ir-before.txt", hasLongIr && ir?.before],
    ["ir-after.txt", hasLongIr && ir?.after],
  ] as const;
  return new Map(dumps.flatMap(([name, text]) => (text ? [[name, `${visible(text)}\n`]] : [])));
}

function irSections({ ir }: Finding): string[] {
  if (!ir) return [];
  const pass = ir.pass === undefined ? "" : ` ${plain(ir.pass)}`;
  return [`## Before${pass}`, fenced(ir.before), ...(ir.after ? [`## After${pass}`, fenced(ir.after)] : [])];
}

/** report.md, ready to paste into an upstream issue, and the dumps that stand beside it. */
export function reportFiles(
  finding: Finding,
  subject: Case,
  { script, native, program, harmful }: Sources,
): Map<string, string> {
  const { environment, flaky, stack, blame } = finding;
  const dumps = dumpsOf(finding);
  const account = [
    `# ${titleText(titleOf(finding, subject))}`,
    fenced(
      [startOf(finding.message), ...(stack ? [] : (finding.cause?.frames ?? [])).map((frame) => `  in ${frame}`)].join(
        "\n",
      ),
    ),
    ...(flaky ? [`It is flaky: it failed in ${flaky.failures} of ${flaky.attempts} reruns.`] : []),
    ...(finding.judgedBy === "tolerance"
      ? ["An operator has no envelope, so the configurations were compared under a tolerance."]
      : []),
    ...(program ? ["## Program", clipped(program), "## As a graph"] : ["## Model"]),
    graphBlock(subject, "model"),
    ...(subject.earlier?.length ? ["## Run before it, on the same compiled model", fenced(earlierText(subject))] : []),
    ...(subject.equivalent ? ["## Equivalent model", graphBlock(subject, "equivalent")] : []),
    ...valuesTable(finding),
    ...(harmful && finding.harm
      ? [
          "## With usual sizes",
          fenced(`${startOf(finding.harm)}\n\n${graphLines(harmful, "model").slice(1).join("\n")}`),
        ]
      : []),
    ...(finding.antidotes && !blame.byDesign
      ? ["## What cures it", fenced(curesText(subject, finding.antidotes))]
      : []),
    "## Blame",
    ...(blame.stage ? [`Stage: ${blame.stage}.`] : []),
    fenced(blame.text.replaceAll(". ", ".\n")),
    ...(stack ? ["## Stack, innermost first", fenced(startOf(stack))] : []),
    ...(dumps.has("ir-before.txt") ? [] : irSections(finding)),
    "## To reproduce",
    ...(native.command ? [fenced(native.command, "sh")] : []),
  ];
  const setting = [
    "## Environment",
    fenced(
      [
        `${environment.backend} ${environment.version}, configuration ${nameText(finding.config)}`,
        ...(finding.set ? [`with ${optionsText(finding.set)}`] : []),
        `${environment.system}, ${finding.cpu}`,
        `found by equifuzz ${environment.equifuzz}${finding.seed === null ? "" : `, in case ${finding.seed}:${finding.index}@${finding.generator}`}`,
      ].join("\n"),
    ),
  ];
  const beside = [...(harmful ? [`${USUAL}/`] : []), ...native.files.keys(), ...dumps.keys()];
  const listed = (names: string[]): string[] =>
    names.length > 0 ? [`In the finding's folder: ${names.map((name) => `\`${name}\``).join(", ")}.`] : [];
  const whole = [...account, clipped(script), ...listed(beside), ...setting].join("\n\n");
  const short = [...account, ...listed(["repro.py", ...beside]), ...setting].join("\n\n");
  return dumps.set("report.md", `${visible(linesIn(whole).length <= MOST_LINES.report ? whole : short)}\n`);
}
