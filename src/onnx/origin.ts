import type { Graph } from "../graph/graph.js";

/**
 * The file that a graph was read from, which the backend is handed as it is. There is none for a graph that is derived
 * from that one, nor for a model that needs other files or had to be mended.
 */
export const origins = new WeakMap<Graph, Uint8Array>();
