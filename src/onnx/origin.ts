import type { Graph, Port } from "../graph/graph.js";

/** What a file held besides the graph that we read from it. A graph derived from that one has no origin. */
export interface Origin {
  /** Handed to the backend as they are. Absent when the model needs other files, or had to be mended. */
  readonly bytes?: Uint8Array;
  /** The types that it declares for inner values. */
  readonly annotations: readonly Port[];
  /** The initializers that are listed as inputs too. A given tensor overrides one. */
  readonly defaults: readonly Port[];
  /** It has names of nodes, doc strings or metadata, which only `bytes` keep. */
  readonly isLabelled: boolean;
}

export const origins = new WeakMap<Graph, Origin>();

/** Whether a backend gets more of the file than the graph holds. */
export function hasExtras(graph: Graph): boolean {
  const { bytes, isLabelled, annotations = [], defaults = [] } = origins.get(graph) ?? {};
  return Boolean(bytes && isLabelled) || annotations.length + defaults.length > 0;
}
