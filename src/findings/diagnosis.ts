import { type Case, upTo } from "../graph/graph.js";
import type { Evidence } from "../oracles/evidence.js";
import type { BackendOptions } from "../oracles/runner.js";
import type { Fault, Judgement, RunName } from "../oracles/verdict.js";
import type { Facts } from "./finding.js";

export interface Compilation {
  readonly subject: Case;
  readonly config: string;
  readonly options: BackendOptions;
}

/** One graph that fails in one way. */
export interface Failure {
  readonly subject: Case;
  readonly fault: Fault;
  readonly options: BackendOptions;
  readonly byTolerance: boolean;
  /** What a fresh process must compile and run first. */
  readonly before?: readonly Compilation[];
}

/** The graph of a pair that has the fault, alone. */
export const failingGraph = (subject: Case, { side, dataSet }: Fault): Case =>
  upTo({ model: subject[side]!, inputs: subject.inputs, earlier: subject.earlier }, dataSet);

export const failureOf = (
  subject: Case,
  { faults, judgedBy }: Judgement,
  options: BackendOptions,
  fault = faults[0],
): Failure => ({
  subject: failingGraph(subject, fault),
  fault: { ...fault, side: "model", dataSet: undefined },
  options,
  byTolerance: judgedBy === "tolerance",
});

/** All that triage has learned of one bug. */
export interface Diagnosis {
  readonly facts: Facts;
  readonly subject: Case;
  readonly before?: Failure["before"];
  /** The backend's own account of it. */
  readonly evidence?: Evidence;
  /** The case of `facts.harm`. */
  readonly harmful?: Case;
  /** For `precision`: the two runs that differ. */
  readonly between?: readonly [RunName, RunName];
}
