// What judging a case takes: each graph's envelopes, and a job for each graph in each configuration.
import type { Case, Graph, Node } from "../graph/graph.js";
import { nameText } from "../graph/text.js";
import { origins } from "../onnx/origin.js";
import { type Profile, profileKey } from "../ops/profile.js";
import { type Envelope, firstDisjoint } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import { sameType, type Tensors, typeText } from "../tensor/tensor.js";
import { type Analysis, analyze, requireDeclared } from "./envelopes.js";
import { randomNodesOf } from "./random.js";
import { type Job, jobOf, profileFor, type Runner } from "./runner.js";
import { type RunName, type Side, SIDES } from "./verdict.js";

/** No result is legal for both graphs. Of a pair that we derived, that is our own fault. */
export class NotEquivalent extends InputError {}

export interface JudgeOptions extends Partial<
  Pick<Job, "runs" | "options" | "disable" | "logPasses" | "covers" | "needsValues" | "timeoutSeconds" | "until">
> {
  readonly configs?: readonly string[];
  /** Hold the configurations against each other under the noise, also where there are envelopes. */
  readonly byTolerance?: boolean;
  /** The earlier data sets are run, but not judged. */
  readonly lastOnly?: boolean;
  /** The runs to make. The backend's usual configurations follow only where one of these shows something. */
  readonly first?: readonly RunName[];
}

export type Bounds = Pick<Analysis, "envelopes" | "gaps">;

export interface Bounded extends Bounds {
  readonly side: Side;
  readonly graph: Graph;
  readonly random: readonly Node[];
}

export interface Plan {
  readonly inputs: Tensors;
  readonly sides: readonly Bounded[];
  /** None when a graph may do something undefined. */
  readonly steps: readonly { readonly bounded: Bounded; readonly job: Job }[];
  /** The backend's least optimized configuration, whether or not a step uses it. */
  readonly plainest: string;
  /** The backend is an optimizer, which never sees the least optimized run. */
  readonly optimizes?: boolean;
}

/** The generator bounds each data set to see that it is valid, and judging needn't do so again. Large ones aren't kept. */
const analyses = new WeakMap<Tensors, { graph: Graph; profile?: Profile; analysis: Analysis }[]>();
const REMEMBERED_ELEMENTS = 50_000;

/** Whatever ports the graph declares. */
export function rememberedAnalysis(graph: Graph, inputs: Tensors, profile?: Profile): Analysis {
  const known = analyses.get(inputs) ?? [];
  const found = known.find(
    (each) =>
      each.graph.nodes === graph.nodes &&
      each.graph.constants === graph.constants &&
      profileKey(each.profile) === profileKey(profile),
  );
  if (found) return found.analysis;
  const analysis = analyze(graph, inputs, { profile });
  let elements = 0;
  for (const { lo } of analysis.envelopes.values()) elements += lo.length;
  if (elements <= REMEMBERED_ELEMENTS) analyses.set(inputs, [...known.slice(-1), { graph, profile, analysis }]);
  return analysis;
}

/** Bounds a graph's outputs, and checks the types that it declares. */
export function boundsOf(graph: Graph, inputs: Tensors, profile?: Profile): Analysis {
  const annotations = graph.annotations ?? [];
  const declared = new Map(annotations.map((port) => [port.name, port]));
  const onResult = (name: string, envelope: Envelope): unknown =>
    declared.has(name) && requireDeclared(declared.get(name)!, envelope);
  // A file of few nodes that declares its values is often a real model, whose envelopes are too large to keep.
  const isSmall = graph.nodes.length <= 200 && !(annotations.length > 0 && origins.has(graph));
  const analysis = isSmall
    ? rememberedAnalysis(graph, inputs, profile)
    : analyze(graph, inputs, { profile, outputsOnly: true, onResult });
  if (isSmall && declared.size > 0)
    for (const name of graph.nodes.flatMap(({ outputs }) => outputs))
      if (analysis.envelopes.has(name)) onResult(name, analysis.envelopes.get(name)!);
  for (const port of graph.outputs) requireDeclared(port, analysis.envelopes.get(port.name));
  return analysis;
}

/** Where no result is legal for both graphs, if anywhere. */
function disjointPlace([model, equivalent]: readonly Bounded[]): string | undefined {
  for (const { name } of model.graph.outputs) {
    const [a, b] = [model.envelopes.get(name), equivalent.envelopes.get(name)];
    if (!a || !b || a === b || !equivalent.graph.outputs.some((port) => port.name === name)) continue;
    if (!sameType(a, b)) return `${nameText(name)}, ${typeText(a)} in one and ${typeText(b)} in the other,`;
    const at = firstDisjoint(a, b);
    if (at >= 0) return `element ${at} of ${nameText(name)}`;
  }
  return undefined;
}

function sidesOf(subject: Case, bound: (graph: Graph) => Bounds): Bounded[] {
  return SIDES.flatMap((side): Bounded[] => {
    const graph = subject[side];
    if (!graph) return [];
    const { envelopes, gaps } = bound(graph);
    const random = gaps.length > 0 ? randomNodesOf(graph, subject.inputs) : [];
    return [{ side, graph, envelopes, gaps: gaps.filter(({ node }) => !random.includes(node)), random }];
  });
}

/** Whether two graphs are equivalent doesn't depend on a backend, so its profile can't decide against it. */
function requireOverlap(subject: Case, sides: readonly Bounded[], profile?: Profile): void {
  let place = disjointPlace(sides);
  if (place && profile) place = disjointPlace(sidesOf(subject, (graph) => boundsOf(graph, subject.inputs)));
  if (place) throw new NotEquivalent(`the two graphs are not equivalent: ${place} differs by more than rounding`);
}

export function planOf(
  subject: Case,
  runner: Omit<Runner, "run">,
  // A repeat of each data set would hide what the one before it left stale.
  {
    configs = runner.configs,
    runs = subject.earlier?.length ? 1 : 2,
    ...options
  }: Omit<JudgeOptions, "byTolerance" | "lastOnly" | "first"> = {},
  bound = (graph: Graph): Bounds => boundsOf(graph, subject.inputs, profileFor(runner, options.options)),
): Plan {
  const sides = sidesOf(subject, bound);
  const plan = { inputs: subject.inputs, sides, plainest: runner.configs[0], optimizes: runner.optimizes };
  if (sides.some(({ gaps }) => gaps.some(({ kind }) => kind === "undefined"))) return { ...plan, steps: [] };
  if (sides.length === 2) requireOverlap(subject, sides, profileFor(runner, options.options));
  const steps = sides.flatMap((bounded) => {
    const job = { ...options, ...jobOf({ ...subject, model: bounded.graph }), runs };
    return configs.map((config) => ({ bounded, job: { ...job, config } }));
  });
  return { ...plan, steps };
}
