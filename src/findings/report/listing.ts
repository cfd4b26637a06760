// How findings are listed for someone who has a minute: in what order, and with what line.
import { VERDICTS } from "../../oracles/verdict.js";
import { type Finding, neverRepeated } from "../finding.js";
import type { SavedFinding } from "../store.js";

/** Whether somebody should look at it. */
export const isNew = (finding: Finding): boolean =>
  finding.known === undefined && !neverRepeated(finding) && finding.regression !== false;

/** A wrong value or shape is silent, so nothing else would tell a user of it. */
const SILENT_FIRST = [...new Set(["wrong-result", "wrong-type", "nondeterministic", ...VERDICTS])];

const ranksOf = (finding: Finding): number[] => [
  Number(finding.known !== undefined),
  Number(neverRepeated(finding)),
  Number(finding.ordinary === false),
  SILENT_FIRST.indexOf(finding.verdict),
];

/** New before known, then those that a real model could meet, and of those the silent ones. */
export const mostUrgentFirst = <T extends SavedFinding>(findings: readonly T[]): T[] =>
  findings.toSorted((a, b) => {
    const [first, second] = [ranksOf(a.finding), ranksOf(b.finding)];
    return first.map((rank, at) => rank - second[at]).find(Boolean) ?? 0;
  });

const MESSAGE_LENGTH = 100;
const LISTED_OPS = 4;

/** A compiler's message opens with where it was raised, and ends with what is wrong. */
function shortened(message: string, length: number): string {
  const line = message.trim().split("\n")[0].replace(/\s+/g, " ");
  if (line.length <= length) return line;
  const tail = line.slice(-length);
  return `... ${/(?<=[.:] )\S.{30,}/.exec(tail)?.[0] ?? tail.replace(/^\S* /, "")}`;
}

/** Whose fault it is, and what goes wrong. */
export function causeLine({ blame, ops, message }: Finding, length = MESSAGE_LENGTH): string {
  const graph = `${ops.slice(0, LISTED_OPS).join(", ")}${ops.length > LISTED_OPS ? ", ..." : ""}`;
  const place =
    blame.passes.length > 0
      ? `${blame.passes.join(" and ")} on ${graph}`
      : blame.kind === "configuration"
        ? `${graph} in the configuration ${blame.config}`
        : (blame.node?.op ?? graph);
  return `${place}: ${shortened(message, length)}`;
}
