import type { Graph, Port } from "../graph/graph.js";

/** What a file held besides the graph that we read from it. A graph derived from that one has no origin. */
export interface Origin {
  /** Handed to the backend as they are. Absent when the model needs other files, or had to be mended. */
  readonly bytes?: Uint8Array;
  /** The types that it declares for inner values. */
  readonly annotations: readonly Port[];
  /** The initializers that are listed as inputs too. A given tensor overrides one. */
  readonly defaults: readonly Port[];
}

export const origins = new WeakMap<Graph, Origin>();
