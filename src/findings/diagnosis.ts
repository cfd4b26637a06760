import type { Support } from "../generators/space.js";
import type { Case } from "../graph/graph.js";
import type { Recipe } from "../oracles/recipe.js";
import { type BackendOptions } from "../oracles/runner.js";
import type { Evidence } from "../oracles/evidence.js";
import type { Fault, Judgement, RunName } from "../oracles/verdict.js";
import type { Finding } from "./finding.js";

export interface Failure {
  readonly subject: Case;
  readonly judgement: Judgement;
  /** The backend's options that it ran with, if not just those that the user has set. */
  readonly options?: BackendOptions;
  /** How the generator made the pair. */
  readonly recipe?: Recipe;
  readonly support?: Support;
  /** Names the finding when it isn't shrunk. */
  readonly bucket?: string;
}

/** One graph that fails in one way. */
export interface Suspect {
  readonly subject: Case;
  readonly fault: Fault;
  readonly options: BackendOptions;
  readonly byTolerance: boolean;
}

export interface TriageOptions {
  /** The budget counts compilations, not seconds, so that a seed gives the same findings on any machine. */
  readonly calls: number;
  readonly isReported?: (id: string) => boolean;
  readonly interrupted?: () => boolean;
  /** Sees each case that is the smallest so far. */
  readonly onProgress?: (best: Recipe, suspect?: Suspect) => void;
}

export type Facts = Pick<
  Finding,
  | "id"
  | "cause"
  | "formerId"
  | "verdict"
  | "nodes"
  | "ops"
  | "config"
  | "message"
  | "judgedBy"
  | "shrunk"
  | "unfinished"
  | "witness"
  | "values"
  | "flaky"
  | "blame"
  | "stack"
  | "ir"
>;

export interface Diagnosis {
  readonly facts: Facts;
  readonly subject: Case;
  readonly original: Case;
  /** The backend's own account of it. */
  readonly evidence?: Evidence;
  /** The failure only followed from this fault, which its own case has too. */
  readonly isEarlierFault?: boolean;
  /** For `precision`: the two runs that differ. */
  readonly between?: readonly [RunName, RunName];
}
