// How check and replay judge and show one case.
import type { LoadedCase } from "../cases/feed.js";
import type { Backend } from "../executor/backend.js";
import { nameText } from "../graph/text.js";
import { type Examination, examine, expectation } from "../oracles/check.js";
import { differenceText, explain } from "../oracles/explain.js";
import { isFinding, outranks } from "../oracles/verdict.js";
import { counted, oneLine, percent, print, printJson } from "./output.js";

export interface Result extends Examination {
  readonly expected: "inside" | "outside" | null;
}

/** The worst of a case's data sets. */
export async function resultOf(loaded: readonly LoadedCase[], backend: Backend): Promise<Result> {
  const results: Result[] = [];
  for (const { subject, answers } of loaded)
    results.push({
      ...(await examine(subject, backend)),
      expected: expectation(subject.model, subject.inputs, answers),
    });
  const worst = results.reduce((a, b) => (outranks(b.verdict, a.verdict) ? b : a));
  const answered = results.map(({ expected }) => expected);
  return {
    ...worst,
    tight: results.reduce((sum, { tight }) => sum + tight, 0) / results.length,
    expected: answered.includes("outside") ? "outside" : answered.includes("inside") ? "inside" : null,
  };
}

export function showResult(
  name: string,
  result: Result,
  backend: Backend,
  { json, strict }: { json?: boolean; strict?: boolean },
): boolean {
  const { verdict, judgedBy, tight, expected, faults, difference, withoutEnvelope, reason, tightNodes, pieces } =
    result;
  const explanation = verdict === "precision" ? explain(result.subject, difference!) : undefined;
  const message = faults[0]?.message ?? (verdict === "precision" ? differenceText(difference!, explanation) : reason);
  if (json) {
    const [source, magnifier] = [explanation?.source, explanation?.magnifier].map(
      (node) => node && { op: node.op, output: node.outputs[0] },
    );
    printJson({
      case: name,
      verdict,
      judgedBy,
      tight,
      expected,
      backend: backend.pinned,
      message,
      faults,
      difference: difference && { ...difference, source, magnifier },
      withoutEnvelope,
      tightNodes,
      pieces,
    });
  } else {
    const details = [
      ...faults.map((fault) => `${fault.side}, ${fault.config}: ${oneLine(fault.message).slice(0, 400)}`),
      faults.length === 0 && message && oneLine(message),
      withoutEnvelope &&
        `No envelope for ${withoutEnvelope.map(nameText).join(", ")}: what depends on it is compared between configurations under a tolerance.`,
      tightNodes !== undefined &&
        `Judged in ${counted(pieces!, "piece")} as well: ${percent(tightNodes)} of the nodes tightly.`,
      expected === "outside" && "The stored outputs lie outside the envelope.",
    ];
    print(
      [
        `${verdict.padEnd(16)} ${name}  (${percent(tight)} tight)`,
        ...details.filter(Boolean).map((detail) => `  ${detail}`),
      ].join("\n"),
    );
  }
  return isFinding(verdict, strict);
}
