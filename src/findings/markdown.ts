import { optionsText } from "../executor/options.js";
import type { Case } from "../graph/graph.js";
import { graphText, nameText, valuesText, visible } from "../graph/text.js";
import { analyze } from "../oracles/envelopes.js";
import { typeText } from "../tensor/tensor.js";
import { curesText } from "./antidotes.js";
import type { Finding } from "./finding.js";
import type { Native } from "./repro.js";

/** A fence that nothing inside can close, so that text from a model or a backend stays text. */
export function fenced(text: string, language = "text"): string {
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

const plain = (text: string): string => text.replace(/[^\w .,+()@-]/g, "_");

function valuesTable({ values, witness }: Finding): string[] {
  if (!values || !witness) return [];
  const rows = values
    .slice(0, 16)
    .map(
      ({ actual, lo, hi, inside }, at) =>
        `| ${at} | ${actual} | ${lo === hi ? lo : `${lo} to ${hi}`} | ${inside ? "" : "wrong"} |`,
    );
  return ["## Expected and actual", ["| Element | Actual | Legal | |", "|---|---|---|---|", ...rows].join("\n")];
}

const SHOWN_LINES = 80;

/** A program holds its data, which may be megabytes on one line. */
const clipped = (python: string): string =>
  fenced(python.replace(/^(.{20000}).+/gm, "$1 ... (whole in repro.py)"), "python");

function graphBlock(subject: Case, side: "model" | "equivalent"): string {
  const graph = subject[side]!;
  const lines = graphText(
    graph,
    subject.inputs,
    graph.nodes.length < SHOWN_LINES ? analyze(graph, subject.inputs).envelopes : undefined,
  ).split("\n");
  return fenced(
    [`opset ${graph.opset}`, ...lines.slice(0, SHOWN_LINES), ...(lines.length > SHOWN_LINES ? ["..."] : [])].join("\n"),
  );
}

const earlierText = ({ earlier = [] }: Case): string =>
  earlier
    .map((set) =>
      [...set].map(([name, tensor]) => `${nameText(name)}: ${typeText(tensor)} = ${valuesText(tensor)}`).join("\n"),
    )
    .join("\n\n");

function irSections({ ir }: Finding): string[] {
  if (!ir) return [];
  const pass = ir.pass === undefined ? "" : ` ${plain(ir.pass)}`;
  return [`## Before${pass}`, fenced(ir.before), ...(ir.after ? [`## After${pass}`, fenced(ir.after)] : [])];
}

/** The backend's own files, which need no ONNX. */
function nativeSections({ files, command }: Native): string[] {
  if (!command && !files.has("native.py") && files.size > 0)
    return [`Beside this report: ${[...files.keys()].map((name) => `\`${name}\``).join(", ")}.`];
  const shown = [...files].flatMap(([name, text]) => [
    `\`${name}\`:`,
    fenced(text, name.endsWith(".py") ? "python" : "text"),
  ]);
  if (command) shown.push(fenced(command, "sh"));
  return shown.length > 0 ? ["## To reproduce without ONNX", ...shown] : [];
}

/** report.md, ready to paste into an upstream issue. */
export function issueText(finding: Finding, subject: Case, script: string, native: Native, program?: string): string {
  const { environment, flaky } = finding;
  const sections = [
    `# ${finding.verdict} for ${finding.ops.slice(0, 6).map(plain).join(", ")} in ${plain(`${environment.backend} ${environment.version}`)}`,
    fenced([finding.message, ...(finding.cause?.frames ?? []).map((frame) => `  in ${frame}`)].join("\n")),
    ...(flaky ? [`It is flaky: it failed in ${flaky.failures} of ${flaky.attempts} reruns.`] : []),
    ...(finding.judgedBy === "tolerance"
      ? ["An operator has no envelope, so the configurations were compared under a tolerance."]
      : []),
    ...(program ? ["## Program", clipped(program), "## As a graph"] : ["## Model"]),
    graphBlock(subject, "model"),
    ...(subject.earlier?.length ? ["## Run before it, on the same compiled model", fenced(earlierText(subject))] : []),
    ...(subject.equivalent ? ["## Equivalent model", graphBlock(subject, "equivalent")] : []),
    ...valuesTable(finding),
    ...(finding.antidotes && !finding.blame.byDesign
      ? ["## What cures it", fenced(curesText(subject, finding.antidotes))]
      : []),
    "## Blame",
    ...(finding.blame.stage ? [`Stage: ${finding.blame.stage}.`] : []),
    fenced(finding.blame.text.replaceAll(". ", ".\n")),
    ...(finding.stack ? ["## Stack, innermost first", fenced(finding.stack)] : []),
    ...irSections(finding),
    ...nativeSections(native),
    "## To reproduce",
    clipped(script),
    "## Environment",
    fenced(
      [
        `${environment.backend} ${environment.version}, configuration ${nameText(finding.config)}`,
        ...(finding.set ? [`with ${optionsText(finding.set)}`] : []),
        environment.system,
        finding.cpu,
        `found by equifuzz ${environment.equifuzz}${finding.seed === null ? "" : `, in case ${finding.seed}:${finding.index}@${finding.generator}`}`,
      ].join("\n"),
    ),
  ];
  return `${visible(sections.join("\n\n"))}\n`;
}
