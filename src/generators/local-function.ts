import type { FunctionCall } from "../graph/graph.js";
import { need } from "./builder.js";
import type { Sketch } from "./sketch.js";

export const drawCall = ({ rng }: Sketch): FunctionCall => ({
  name: "F",
  attributes: rng.maybe("passed", "passed", "defaults"),
});

/** Makes the nodes that `build` adds the body of a local function. */
export function inFunction<T>(b: Sketch, call: FunctionCall, build: () => T): T {
  need(b.support.functions);
  const first = b.nodes.length;
  const result = build();
  for (let at = first; at < b.nodes.length; at++)
    b.nodes[at] = { ...b.nodes[at], within: [call, ...(b.nodes[at].within ?? [])] };
  return result;
}
