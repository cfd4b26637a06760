import type { DType } from "../tensor/dtype.js";
import type { Place } from "./stages.js";

/** When several apply, the first wins. */
export const VERDICTS = [
  "crash",
  "hang",
  "wrong-type",
  "wrong-result",
  "error",
  "nondeterministic",
  "unsupported",
  "precision",
  "inconclusive",
  "ok",
] as const;

export type Verdict = (typeof VERDICTS)[number];

export const outranks = (a: Verdict, b: Verdict): boolean => VERDICTS.indexOf(a) < VERDICTS.indexOf(b);

export const gravestFirst = (faults: readonly Fault[]): Fault[] =>
  faults.toSorted((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));

/** The gravest fault of each run, the gravest of all first. */
export const gravestOfEachRun = (faults: readonly Fault[]): Fault[] =>
  gravestFirst(faults).filter(
    (fault, at, all) => all.findIndex(({ side, config }) => side === fault.side && config === fault.config) === at,
  );

export const isFinding = (verdict: Verdict, strict = false): boolean =>
  outranks(verdict, "unsupported") || (strict && verdict === "precision");

/** It costs the backend's process. */
export const isDeadly = (verdict: string): boolean => verdict === "crash" || verdict === "hang";

/** A node is tight when this share of its elements is, and a case is `ok` only when this share of it was judged. */
export const MOSTLY = 0.5;

export const SIDES = ["model", "equivalent"] as const;

export type Side = (typeof SIDES)[number];

/** One graph of a case, compiled in one configuration. */
export interface RunName {
  readonly side: Side;
  readonly config: string;
}

/** One element of one output. Its numbers are text, because JSON has no NaN and no 64-bit integers. */
export interface OutputElement {
  readonly output: string;
  readonly dtype: DType;
  readonly index: readonly number[];
}

/** The element that lies farthest outside its envelope. */
export interface Witness extends OutputElement {
  readonly actual: string;
  readonly lo: string;
  readonly hi: string;
  /** How many elements of this output are wrong, of `size`. */
  readonly count: number;
  readonly size: number;
}

/** What went wrong in one run. */
export interface Fault extends RunName {
  readonly verdict: Verdict;
  /** The backend's own words for an error, a crash or a refusal. Ours otherwise. */
  readonly message: string;
  /** Which of the data sets, from 0, where there are several. */
  readonly dataSet?: number;
  /** The output that is wrong or varies. */
  readonly output?: string;
  readonly witness?: Witness;
  /** The top of the backend's stack, for an error or a crash. */
  readonly frames?: readonly string[];
  /** How far the backend had come, if it tells its stages. */
  readonly place?: Place;
  /** A result of the node that it fails on, if the backend says. */
  readonly node?: string;
  /** Present when the fault is only suspected: the difference that was seen, and how far rounding moves the output. */
  readonly suspicion?: { readonly distance: number; readonly noise: number };
}

/** The element on which two runs differ most, of those beyond the plain tolerance. */
export interface Difference extends OutputElement {
  readonly runs: readonly [RunName, RunName];
  readonly values: readonly [string, string];
  readonly distance: number;
  /** There is one run only. Its value is NaN, and the second is the exact result. */
  readonly againstExact?: true;
  /** How far rounding moves this output, where that was measured. */
  readonly noise?: number;
}

export interface Judgement {
  readonly verdict: Verdict;
  readonly judgedBy: "envelope" | "tolerance";
  /** The share of tight output elements. */
  readonly tight: number;
  /** Compilations. */
  readonly models: number;
  /** Whether a compiled model gave values. */
  readonly ran?: boolean;
  /** A fault a run that has one, the one that decides the verdict first. */
  readonly faults: readonly Fault[];
  /** Present when a plain comparison at rtol 1e-2, atol 1e-3 would raise an alarm, whatever the verdict. */
  readonly difference?: Difference;
  /** The operators that have no envelope. */
  readonly withoutEnvelope?: readonly string[];
  /** Why the case is `inconclusive`. */
  readonly reason?: string;
  /** The passes that changed a graph, when asked for. */
  readonly passes?: readonly string[];
  /** The points of the compiler's code that any run reached, in order, when asked for. */
  readonly reached?: readonly number[];
}
