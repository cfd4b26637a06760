import type { SavedFinding } from "../store.js";

export interface Coverage {
  readonly exercised: Readonly<Record<string, number>>;
  readonly never: readonly string[];
}

export interface Moment {
  readonly seconds: number;
  readonly findings: number;
  readonly ops: number;
  readonly rewrites: number;
  readonly passes: number;
}

/** What one or more folders add up to. */
export interface Overview {
  readonly campaigns: readonly {
    seed: string;
    generator: number;
    backend: string;
    cases: number;
    seconds: number;
    history: readonly Moment[];
  }[];
  readonly cases: number;
  readonly models: number;
  readonly tight: number;
  readonly verdicts: Readonly<Record<string, number>>;
  readonly coverage: Readonly<Record<"ops" | "rewrites" | "passes", Coverage>>;
  readonly findings: readonly SavedFinding[];
}

export const COVERAGE_TITLES = { ops: "operators", rewrites: "rewrites", passes: "passes" } as const;

export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export const replayCommand = (path: string): string => `equifuzz replay ${shellWord(path)}`;
