// The settings of how a case is wired and written, apart from what its nodes compute.
import { hasFunctions } from "../graph/functions.js";
import { hasSubgraphs, readsOf } from "../graph/graph.js";
import { inlineFunctions } from "./functions.js";
import { type Specimen, withGraph } from "./reducer.js";
import { nodeAt, ofCase, type Setting } from "./setting.js";
import { fixDimensions, inlineBranches, replacing } from "./structure.js";
import { inlineRounds } from "./subgraphs.js";

export const history = ofCase(
  "each earlier run",
  ({ earlier }) => Boolean(earlier?.length),
  (specimen) => [{ ...specimen, earlier: [] }],
);

export const symbols = ofCase(
  "each symbolic side",
  ({ graph }) => graph.inputs.some(({ shape }) => shape?.some((side) => typeof side === "string")),
  (specimen) => fixDimensions({ ...specimen, earlier: [] }),
);

export const functions = ofCase("each local function", ({ graph }) => hasFunctions(graph), inlineFunctions);

export const subgraphs = ofCase(
  "each subgraph",
  ({ graph }) => graph.nodes.some(hasSubgraphs),
  (specimen) => [...inlineBranches(specimen), ...inlineRounds(specimen)],
);

function exposedIn({ graph }: Specimen): string[] {
  const read = new Set(graph.nodes.flatMap(readsOf));
  return graph.outputs.map(({ name }) => name).filter((name) => read.has(name));
}

export const exposure = ofCase(
  "each output that a node reads too",
  (specimen) => exposedIn(specimen).length > 0,
  (specimen) => [
    withGraph(specimen, { outputs: specimen.graph.outputs.filter(({ name }) => !exposedIn(specimen).includes(name)) }),
  ],
);

export const laterResults: Setting = {
  about: "each result of {} but the first",
  spots: ({ graph }) => graph.nodes.map((_, node) => ({ node })),
  valueAt: (specimen, spot) => (nodeAt(specimen, spot).outputs.slice(1).some(Boolean) ? "there" : "gone"),
  values: () => ["gone"],
  set(specimen, spot) {
    const node = nodeAt(specimen, spot);
    const outputs = specimen.graph.outputs.filter(({ name }) => !node.outputs.includes(name, 1));
    const first = outputs.length > 0 ? outputs : [{ ...specimen.graph.outputs[0], name: node.outputs[0] }];
    return [withGraph(replacing(specimen, node, { ...node, outputs: node.outputs.slice(0, 1) }), { outputs: first })];
  },
};
