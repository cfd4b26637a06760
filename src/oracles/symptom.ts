import type { Case } from "../graph/graph.js";
import { familyHeadOf } from "../ops/kin.js";
import { InputError } from "../tensor/input-error.js";
import { judge, type JudgeOptions } from "./judge.js";
import type { Runner } from "./runner.js";
import type { Fault, Judgement, Verdict } from "./verdict.js";

/** What makes two failures the same failure. */
export interface Symptom {
  readonly verdict: Verdict;
  /** The least optimized configuration that shows it. */
  readonly config: string;
  /** The backend's message, without what varies from case to case. */
  readonly gist: string;
}

const TYPE_NAME =
  /\b(?:b?float|u?int|[fiu]|[su]i)(?:1|8|16|32|64)\b|\b(?:float|double|half|bool|MLFloat16|(?:unsigned |signed )?(?:char|short|int|long))\b/g;

/** A message without names, numbers, shapes, element types and paths. */
export function gistOf(message: string): string {
  let gist = message
    .split("\n")[0]
    // Which node met the error says less than the code that raised it.
    .replace(
      /Non-zero status code returned while running \w+ node\. Name:'[^']*' Status Message:|Exception during initialization:/g,
      "",
    )
    .replace(/(?:\/[\w.+-]+){2,}(?::\d+)*/g, "")
    .replace(/'[^']*'|"[^"]*"/g, "_")
    .replace(/\b(?:Inserted\w+_)?[a-z]{1,2}v?\d+(?:_\w+)?\b/g, "_")
    .replace(TYPE_NAME, "_")
    .replace(/\bN\d+\w+E\b/g, "_") // a mangled C++ type
    .replace(/\bleft operand/g, "right operand")
    .replace("post-pad", "pre-pad")
    // TVM and IREE quote the program at these places.
    .replace(/(undefined symbol:|symbolic dimension) \w+/g, "$1 _")
    .replace(/\s+However, .*|(?<=PrimExpr ).*(?= in function)/, "")
    // Operators that share their code fail in the same words.
    .replace(/\b(?:Reduce|Arg)[A-Z]\w+/g, familyHeadOf)
    .replace(/-?\b(?:0x[\da-f]+|\d+(?:\.\d+)?(?:e[+-]?\d+)?)\b/gi, "_");
  for (let shorter = ""; shorter !== gist;)
    [shorter, gist] = [gist, gist.replace(/\([^()]*\)|\[[^[\]]*\]|\{[^{}]*\}|<[^<>]*>/g, "_")];
  return gist
    .replace(/_(?:[\s,]*_)+/g, "_")
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, 240);
}

export const symptomOf = ({ verdict, config, message }: Fault): Symptom => ({
  verdict,
  config,
  gist: verdict === "error" || verdict === "crash" ? gistOf(message) : "",
});

/** The judgement of a derived case, unless deriving made it invalid. */
export async function judgeIfValid(
  subject: Case,
  runner: Runner,
  options?: JudgeOptions,
): Promise<Judgement | undefined> {
  try {
    return await judge(subject, runner, options);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** `config`, after the least optimized one. Only that tells a refusal from an error, or gives a tolerance its other side. */
export const withLeastOptimized = ({ configs }: Runner, config: string): string[] => [...new Set([configs[0], config])];

/** The fault, if one graph shows this symptom. */
export async function shows(
  subject: Case,
  symptom: Symptom,
  runner: Runner,
  options: JudgeOptions & { byTolerance?: boolean } = {},
): Promise<Fault | undefined> {
  const { byTolerance, ...rest } = options;
  const configs =
    byTolerance || symptom.verdict === "error" ? withLeastOptimized(runner, symptom.config) : [symptom.config];
  const judgement = await judgeIfValid(subject, runner, {
    runs: symptom.verdict === "nondeterministic" ? 12 : 2,
    ...rest,
    configs,
  });
  return judgement?.faults.find(
    (fault) =>
      fault.config === symptom.config && fault.verdict === symptom.verdict && symptomOf(fault).gist === symptom.gist,
  );
}
