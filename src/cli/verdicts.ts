// How check and replay show their results.
import { nameText } from "../graph/text.js";
import { agreementText } from "../oracles/deep/agreement.js";
import { type FaultyNode, type NodeName, type Report, whyUnjudged } from "../findings/check.js";
import { type Fault, isFinding, VERDICTS } from "../oracles/verdict.js";
import type { Checked } from "./check-sequence.js";
import { counted, oneLine, percent, wrapped } from "./output.js";

/** Past this many, faulty nodes are only counted. The JSON has them all. */
const LISTED_NODES = 10;

const faultText = ({ side, config, message }: Fault): string => `${side}, ${config}: ${oneLine(message).slice(0, 400)}`;
const labelOf = ({ op, output }: NodeName): string => `${nameText(op)} (${nameText(output)})`;

function faultyNodeText(node: FaultyNode): string {
  const { stretch } = node;
  const nodes =
    stretch.length > 1 ? `the ${stretch.length} nodes from ${labelOf(stretch[0])} to ${labelOf(node)}` : labelOf(node);
  return faultText({ ...node, message: `${nodes}: ${node.message}` });
}

function corruptionText(later: readonly string[]): string {
  const between = later.length > 1 ? ` and ${counted(later.length - 1, "case")} between them` : "";
  return `It corrupts the backend's process. ${later.at(-1)} passes alone, but fails like this after it${between}:`;
}

function detailsOf(report: Report): string[] {
  const { faults, faultyNodes = [], message, agreement, withoutEnvelope, random, pastBudget, corrupts } = report;
  const isListed = (fault: Fault): boolean => faultyNodes.some((node) => faultText(node) === faultText(fault));
  return [
    corrupts && corruptionText(corrupts),
    ...faults.filter((fault) => !isListed(fault)).map(faultText),
    ...faultyNodes.slice(0, LISTED_NODES).map(faultyNodeText),
    faultyNodes.length > LISTED_NODES && `...and ${counted(faultyNodes.length - LISTED_NODES, "more faulty node")}.`,
    faults.length > 0 && report.dataSet !== undefined && `That is in data set ${report.dataSet}.`,
    report.byDesign?.text,
    faults.length === 0 && message && oneLine(message),
    agreement && agreementText(agreement),
    withoutEnvelope &&
      `No envelope for ${withoutEnvelope.map(nameText).join(", ")}: its results are only compared between runs, under the noise of rounding.`,
    random && `Random: ${random.map(nameText).join(", ")}. The rest is judged from the values that were drawn.`,
    pastBudget !== undefined &&
      `${counted(pastBudget, "node")} would pass the budget, and went unjudged (see --budget).`,
  ].filter((detail) => typeof detail === "string" && detail !== "") as string[];
}

function judgedText({ verdict, ran, tight, tightNodes = 0 }: Report): string {
  if (!ran && !isFinding(verdict)) return "not run";
  return tightNodes > tight ? `${percent(tightNodes)} of the nodes judged tightly` : `${percent(tight)} tight`;
}

function standingText({ verdict, regression, baseline }: Report): string {
  if (!baseline) return "";
  if (regression) return `, a regression: the baseline gives ${baseline.verdict}`;
  if (!isFinding(verdict)) return isFinding(baseline.verdict) ? `, and the baseline gives ${baseline.verdict}` : "";
  return isFinding(baseline.verdict) ? ", old: the baseline fails too" : ", too rare to be called a regression";
}

export function resultText(name: string, report: Report): string {
  const stored = report.expected === "outside" ? ", but the stored outputs lie outside the envelope" : "";
  const first = `${report.verdict.padEnd(16)} ${name}  (${judgedText(report)}${stored}${standingText(report)})`;
  return [first, ...detailsOf(report).map((line) => wrapped(`  ${line}`))].join("\n");
}

/** The verdicts of many cases, and why some can't be used. */
export function tallyText(results: readonly Checked[]): string {
  const verdicts = VERDICTS.map((verdict) => {
    const count = results.filter(({ report }) => report?.verdict === verdict).length;
    return count > 0 && `${count} ${verdict}`;
  });
  const reasons = results.flatMap(({ path, complaint }) =>
    complaint === undefined ? [] : oneLine(complaint.replace(path, "").replace(/^.*?: /, "")),
  );
  const counts = new Map<string, number>();
  for (const reason of reasons) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  const parts = [...verdicts.toReversed(), reasons.length > 0 && `${reasons.length} can't be used:`];
  const compared = results.flatMap(({ report }) => (report?.baseline ? report : []));
  const regressions = compared.filter(({ regression }) => regression).length;
  const fixed = compared.filter(
    (report) => isFinding(report.baseline!.verdict) && !isFinding(report.verdict) && !whyUnjudged(report),
  ).length;
  return [
    ...(compared.length > 0 ? [`Against the baseline: ${counted(regressions, "regression")}, ${fixed} fixed`] : []),
    `${counted(results.length, "case")}: ${parts.filter(Boolean).join(", ")}`,
    ...[...counts].sort(([, a], [, b]) => b - a).map(([reason, count]) => `${String(count).padStart(5)}  ${reason}`),
  ].join("\n");
}
