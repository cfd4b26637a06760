import type { Case } from "../graph/graph.js";
import { familyHeadOf } from "../ops/kin.js";
import { InputError } from "../tensor/input-error.js";
import { judge, type JudgeOptions } from "./judge.js";
import type { Runner } from "./runner.js";
import { type Place, stopFor } from "./stages.js";
import type { Fault, Judgement, Verdict } from "./verdict.js";

/** What makes two failures the same failure. */
export interface Symptom {
  readonly verdict: Verdict;
  /** The least optimized configuration that shows it. */
  readonly config: string;
  /** The backend's message, without what varies from case to case. */
  readonly gist: string;
  /** The top of the stack. */
  readonly frames?: readonly string[];
  readonly place?: Place;
}

const TYPE_NAME =
  /\b(?:b?float|u?int|[fiu]|[su]i)(?:1|8|16|32|64)\b|\b(?:float|double|half|bool|(?:unsigned |signed )?(?:char|short|int|long))\b/g;

const GIST_LENGTH = 240;

/** A message without names, numbers, shapes, element types, paths and the backend's own `noise`. */
export function gistOf(message: string, noise: readonly RegExp[] = [], length = GIST_LENGTH): string {
  let gist = noise
    .reduce((text, pattern) => text.replace(pattern, ""), message.split("\n")[0])
    .replace(/(?:\/[\w.+-]+){2,}(?::\d+)*/g, "")
    .replace(/'[^']*'|"[^"]*"/g, "_")
    .replace(/\b[a-z]{1,2}v?\d+(?:_\w+)?\b/g, "_")
    .replace(TYPE_NAME, "_")
    .replace(/\bN\d+\w+E\b/g, "_") // a mangled C++ type
    // Operators that share their code fail in the same words.
    .replace(/\b(?:Reduce|Arg)[A-Z]\w+/g, familyHeadOf)
    .replace(/-?\b(?:0x[\da-f]+|\d+(?:\.\d+)?(?:e[+-]?\d+)?)\b/gi, "_");
  for (let shorter = ""; shorter !== gist;)
    [shorter, gist] = [gist, gist.replace(/\([^()]*\)|\[[^[\]]*\]|\{[^{}]*\}|<[^<>]*>/g, "_")];
  return gist
    .replace(/_(?:[\s,]*_)+/g, "_")
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, length);
}

export const symptomOf = (
  { verdict, config, message, frames, place }: Fault,
  { noise }: Pick<Runner, "noise">,
): Symptom => ({
  verdict,
  config,
  gist: verdict === "error" || verdict === "crash" ? gistOf(message, noise) : "",
  frames: frames?.length ? frames : undefined,
  place,
});

export const sameSymptom = (a: Symptom, b: Symptom): boolean =>
  a.config === b.config &&
  a.verdict === b.verdict &&
  a.gist === b.gist &&
  a.place?.pass === b.place?.pass &&
  a.frames?.join() === b.frames?.join();

/** The judgement of a derived case, unless deriving made it invalid. */
export async function judgeIfValid(
  subject: Case,
  runner: Runner,
  options?: JudgeOptions,
): Promise<Judgement | undefined> {
  try {
    return await judge(subject, runner, { ...options, lastOnly: true });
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
  options: JudgeOptions = {},
): Promise<Fault | undefined> {
  // An error that is known by its pass can't be a refusal of the model.
  const mayBeRefusal = symptom.verdict === "error" && symptom.place?.pass === undefined;
  const configs = options.byTolerance || mayBeRefusal ? withLeastOptimized(runner, symptom.config) : [symptom.config];
  const judgement = await judgeIfValid(subject, runner, {
    runs: symptom.verdict === "nondeterministic" ? 12 : 2,
    until: stopFor(symptom.place),
    ...options,
    configs,
  });
  return judgement?.faults.find((fault) => sameSymptom(symptomOf(fault, runner), symptom));
}
