// How check and replay show one case.
import { nameText } from "../graph/text.js";
import { agreementText } from "../oracles/deep/agreement.js";
import { type FaultyNode, type NodeName, type Report } from "../findings/check.js";
import type { Fault } from "../oracles/verdict.js";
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

function detailsOf(report: Report): string[] {
  const { faults, faultyNodes = [], message, agreement, withoutEnvelope, random, pastBudget, expected } = report;
  const isListed = (fault: Fault): boolean => faultyNodes.some((node) => faultText(node) === faultText(fault));
  return [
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
    expected === "outside" && "The stored outputs lie outside the envelope.",
  ].filter((detail) => typeof detail === "string" && detail !== "") as string[];
}

export function resultText(name: string, report: Report): string {
  const { verdict, tight, tightNodes = 0 } = report;
  const judged = tightNodes > tight ? `${percent(tightNodes)} of the nodes judged tightly` : `${percent(tight)} tight`;
  return [`${verdict.padEnd(16)} ${name}  (${judged})`, ...detailsOf(report).map((line) => wrapped(`  ${line}`))].join(
    "\n",
  );
}
