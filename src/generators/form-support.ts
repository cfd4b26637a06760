// The forms that some backends can't be given, and a small model of each for the support probe.
import * as files from "../edits/file-forms.js";
import type { Specimen } from "../edits/reducer.js";
import type { Setting } from "../edits/setting.js";
import { allGraphs, sharesNodeNames } from "../graph/form.js";
import { hasFunctions } from "../graph/functions.js";
import { type Graph, hasOpenSide, MINUS_ONE, type Port } from "../graph/graph.js";
import { isRefused, type Support } from "./space.js";

export interface ProbedForm {
  isIn(graph: Graph): boolean;
  /** Puts it on a graph of two nodes and the constant `c`. */
  putOn(graph: Graph): Graph;
}

const isSet =
  (setting: Setting) =>
  (graph: Graph): boolean =>
    setting.valueAt({ graph } as Specimen, {}) === "there";

const unknown = (ports: readonly Port[]): Port[] => ports.map((port) => ({ ...port, shape: [MINUS_ONE] }));

export const PROBED_FORMS: Readonly<Record<string, ProbedForm>> = {
  sharedNodeName: { isIn: sharesNodeNames, putOn: files.withSharedNodeName },
  minusOne: {
    isIn: isSet(files.minusOne),
    putOn: (graph) => ({ ...graph, inputs: unknown(graph.inputs), outputs: unknown(graph.outputs) }),
  },
  literals: {
    isIn: isSet(files.literals),
    putOn: (graph) => files.withLiterals(files.withConstantNodes(graph, () => true)),
  },
  initializerInputs: {
    isIn: isSet(files.initializerInputs),
    putOn: (graph) => files.withListedInitializers(graph, () => true),
  },
  initializerOutputs: {
    isIn: isSet(files.initializerOutputs),
    putOn: (graph) => files.withInitializerOutput(graph, "c"),
  },
};

export const formKey = (name: string): string => `form:${name}`;

export const FORM_KEYS: readonly string[] = Object.keys(PROBED_FORMS).map(formKey);

/** Whether the backend can be given a graph that is written in this way. It says nothing of its operators. */
export const takesForm = (support: Support, graph: Graph): boolean =>
  graph.opset >= support.opsets[0] &&
  graph.opset <= support.opsets[1] &&
  (support.functions === true || !hasFunctions(graph)) &&
  (support.dynamicShapes ||
    !allGraphs(graph).some(({ inputs, outputs }) => [...inputs, ...outputs].some(hasOpenSide))) &&
  Object.entries(PROBED_FORMS).every(([name, { isIn }]) => !isRefused(support, formKey(name)) || !isIn(graph));
