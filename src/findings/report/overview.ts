import type { Status } from "../replay.js";
import type { SavedFinding } from "../store.js";

export interface Coverage {
  readonly exercised: Readonly<Record<string, number>>;
  readonly never: readonly string[];
  /** Those of `never` that no case could have, as the backend refuses them. */
  readonly refused: readonly string[];
}

/** What was never exercised, under the reasons why. */
export const gapsIn = ({ never, refused }: Coverage): [title: string, names: readonly string[]][] => [
  ["Never exercised", never.filter((name) => !refused.includes(name))],
  ["Refused", refused],
];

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
    /** Its folder. */
    path: string;
    cases: number;
    seconds: number;
    history: readonly Moment[];
  }[];
  readonly cases: number;
  readonly models: number;
  readonly tight: number;
  readonly verdicts: Readonly<Record<string, number>>;
  readonly coverage: Readonly<Record<"ops" | "rewrites" | "passes", Coverage>>;
  /** The most urgent first. */
  readonly findings: readonly SavedFinding[];
}

/** How a finding stands to an earlier run. An `unchecked` one wasn't met again, and no replay could tell why. */
export const GROUP_TITLES = { new: "New", gone: "Gone", both: "In both", unchecked: "Unchecked" } as const;
export type Group = keyof typeof GROUP_TITLES;
export const GROUPS = Object.keys(GROUP_TITLES) as Group[];

export interface Compared extends SavedFinding {
  readonly group: Group;
  /** For one that only one run met: how it fares on the other's backend. */
  readonly replayed?: Status;
  readonly remark?: string;
}

export const COVERAGE_TITLES = { ops: "operators", rewrites: "rewrites", passes: "passes" } as const;

export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export const replayCommand = (path: string): string => `equifuzz replay ${shellWord(path)}`;
