/** What a compiler does with a model, in order. */
export const STAGES = ["import", "optimize", "codegen", "run"] as const;

export type Stage = (typeof STAGES)[number];

/** A point of a compilation: a stage, and perhaps one of its passes. */
export interface Place {
  readonly stage: Stage;
  readonly pass?: string;
  /** The model had begun to run, and is being compiled further: after a graph break, or for other sizes. */
  readonly afterRun?: true;
}

export const isLater = (a: Stage, b: Stage): boolean => STAGES.indexOf(a) > STAGES.indexOf(b);

/** Where a compilation may stop and still show a failure that lies at `place`. */
export const stopFor = (place?: Place): Place | undefined =>
  place?.stage === "run" || place?.afterRun ? undefined : place;
