import type { Case } from "../graph/graph.js";
import { familyHeadOf } from "../ops/kin.js";
import { InputError } from "../tensor/input-error.js";
import { judge, type JudgeOptions } from "./judge.js";
import type { Runner } from "./runner.js";
import type { Place } from "./stages.js";
import type { Fault, Judgement, Verdict } from "./verdict.js";

/** How a failure shows. One bug may have several symptoms, and several bugs one. */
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
    .replace(/\b(?:node_)?[A-Z][A-Za-z\d]*_\d+\b/g, "_") // a node's name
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

/** How a process with corrupted memory dies is a matter of luck. */
const CORRUPTION = /^killed by SIG(SEGV|BUS|ABRT: corrupted heap)/;

export const symptomOf = (
  { verdict, config, message, frames, place }: Pick<Fault, "verdict" | "config" | "message" | "frames" | "place">,
  { noise }: Pick<Runner, "noise">,
): Symptom => ({
  verdict,
  config,
  gist: verdict === "error" || verdict === "crash" ? gistOf(message, noise) : "",
  frames: frames?.length ? frames : undefined,
  place,
});

export const sameSymptom = (a: Symptom, b: Symptom): boolean =>
  a.verdict === b.verdict &&
  a.place?.pass === b.place?.pass &&
  (a.gist === b.gist ? a.frames?.join() === b.frames?.join() : CORRUPTION.test(a.gist) && CORRUPTION.test(b.gist));

/** A long message is the same one if nearly all its words are, as releases reword their assertions. */
const REWORDING = { leastWords: 12, shared: 0.8 };

/** The same across two builds, whose stacks and wordings may differ. */
export function soundsAlike(a: Pick<Symptom, "verdict" | "gist">, b: typeof a): boolean {
  if (a.verdict !== b.verdict) return false;
  if (a.gist === b.gist || (CORRUPTION.test(a.gist) && CORRUPTION.test(b.gist))) return true;
  const [first, second] = [a, b].map(({ gist }) => new Set(gist.match(/[A-Za-z]\w*/g)));
  const shared = [...first].filter((word) => second.has(word)).length;
  return shared >= Math.max(REWORDING.leastWords, REWORDING.shared * Math.max(first.size, second.size));
}

/** The judgement of a derived case, unless deriving made it invalid. */
export async function judgeIfValid(
  subject: Case,
  runner: Runner,
  options?: JudgeOptions,
): Promise<Judgement | undefined> {
  try {
    return await judge(subject, runner, { lastOnly: true, ...options });
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** `config`, after the least optimized one. Only that tells a refusal from an error, or gives a tolerance its other side. */
export const withLeastOptimized = ({ configs }: Runner, config: string): string[] => [...new Set([configs[0], config])];

/** Results that vary do so only now and then. */
export const runsToShow = (verdict?: Verdict): number | undefined => (verdict === "nondeterministic" ? 12 : undefined);
