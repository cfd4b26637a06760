import {
  type Attrs,
  fitsPort,
  type Graph,
  hasBranches,
  hasSubgraphs,
  type Node,
  type Port,
  readsOf,
  subgraphsOf,
} from "../graph/graph.js";
import { NEWEST_OPSET, signatureOf } from "../graph/signature.js";
import { nameText, nodeLabel, portText } from "../graph/text.js";
import { formComplaint, typeComplaint } from "../graph/validate.js";
import { asRead } from "../ops/interval/stored.js";
import { Call, demand, type GapKind, InvalidNode, NoResult, TooMuchWork } from "../ops/operator.js";
import { type Profile, profileKey } from "../ops/profile.js";
import { asKept, evaluateProfiled } from "../ops/profiled.js";
import { OPERATORS } from "../ops/table.js";
import { isFloat } from "../tensor/dtype.js";
import { type Envelope, sameEnvelope } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import { sizeOf } from "../tensor/shape.js";
import { type Tensor, type Tensors, typeText } from "../tensor/tensor.js";

export type Lookup = (name: string) => Envelope | undefined;

/** Results up to this size are remembered, so that a rewritten or shrunk graph recomputes only what changed. */
const REMEMBERED_ELEMENTS = 2048;
const REMEMBERED_NODES = 500;
/** A node stands in both graphs of a pair, and may run on three data sets in each. */
const REMEMBERED_CALLS = 6;
const storedEnvelopes = new WeakMap<Tensor, Envelope>();
/** By a node's attributes, which survive the renaming of its values. */
const evaluations = new WeakMap<
  Attrs,
  { signature: unknown; arithmetic?: string; reads: (Envelope | undefined)[]; results: Envelope[] }[]
>();

/** The larger tensors that are remembered all the same, and the envelopes that derive from them. */
const kept = new WeakSet<Tensor | Envelope>();

/** Has what is computed from `tensor` remembered at any size, for a graph that is bounded again and again. */
export const remembered = (tensor: Tensor): Tensor => (kept.add(tensor), tensor);

/** A twin of `tensor` that is bounded by `envelope`. */
export function readAs(tensor: Tensor, envelope: Envelope): Tensor {
  const twin = { ...tensor };
  storedEnvelopes.set(twin, envelope);
  return twin;
}

export function storedEnvelope(tensor: Tensor): Envelope {
  let envelope = storedEnvelopes.get(tensor);
  if (envelope) return envelope;
  envelope = asRead(tensor);
  if (kept.has(tensor)) kept.add(envelope);
  if (tensor.data.length <= REMEMBERED_ELEMENTS || kept.has(tensor)) storedEnvelopes.set(tensor, envelope);
  return envelope;
}

/**
 * How long one node's subgraphs may run, in all their rounds and with those nested in them: a few seconds. A node
 * costs the elements that it reads and writes, and `NODE_WORK` besides.
 */
const SUBGRAPH_WORK = 2 ** 26;
const NODE_WORK = 512;

function runSubgraph(
  subgraph: Graph,
  inputs: readonly Envelope[],
  outer: Lookup,
  options: EvaluationOptions,
): Envelope[] {
  const own = new Map([...subgraph.constants].map(([name, tensor]) => [name, storedEnvelope(tensor)]));
  subgraph.inputs.forEach(({ name }, at) => own.set(name, inputs[at]));
  demand(inputs.length === subgraph.inputs.length, "a subgraph has the wrong number of inputs");
  const lookup: Lookup = (name) => own.get(name) ?? outer(name);
  const spend = (values: readonly (Envelope | undefined)[]): void => {
    for (const value of values) options.work!.left -= value?.items?.length ?? sizeOf(value?.shape ?? []);
    if ((options.work!.left -= NODE_WORK) < 0) throw new TooMuchWork();
  };
  spend(inputs);
  for (const node of subgraph.nodes) {
    const results = evaluateNode(node, subgraph.opset, lookup, options);
    results.forEach((result, at) => own.set(node.outputs[at], result));
    spend([...node.inputs.map(lookup), ...results]);
  }
  const results = subgraph.outputs.map(({ name }) => lookup(name)!);
  options.onRun?.(subgraph, inputs, results, lookup);
  return results;
}

export interface EvaluationOptions {
  /** Whether small results are kept for the next evaluation of the same node. */
  readonly remember?: boolean;
  /** The backend's arithmetic. Without it, the envelopes hold for any backend. */
  readonly profile?: Profile;
  /** Sees every run of a subgraph, nested ones too. For its sake, the branches that aren't taken are run as well. */
  readonly onRun?: (subgraph: Graph, inputs: readonly Envelope[], results: readonly Envelope[], inner: Lookup) => void;
  /** What is left of the outermost node's allowance of work. */
  readonly work?: { left: number };
}

const asDequantized = (result: Envelope): Envelope =>
  isFloat(result.dtype) ? { ...result, isDequantized: true } : result;

/** One envelope an output. Throws InvalidNode or NoResult. */
export function evaluateNode(
  node: Node,
  opset: number,
  lookup: Lookup,
  { remember = true, profile, onRun, work }: EvaluationOptions = {},
): Envelope[] {
  const operator = OPERATORS.get(node.op);
  const signature = signatureOf(node.op, opset);
  if (!operator) throw new NoResult("no-envelope", "");
  const unread = node.verbatim && [...node.verbatim.keys()].find((name) => node.attrs[name] === undefined);
  if (unread !== undefined) throw new NoResult("no-envelope", `its attribute ${nameText(unread)}`);
  if (!signature && opset > NEWEST_OPSET) throw new NoResult("no-envelope", `opset ${opset} is newer than equifuzz`);
  if (!signature) throw new InvalidNode(`opset ${opset} has no such operator`);
  const inputs = node.inputs.map((name) => (name ? lookup(name) : undefined));
  const reads = hasSubgraphs(node) ? readsOf(node).map(lookup) : inputs;
  const calls = (!onRun && evaluations.get(node.attrs)) || [];
  const arithmetic = profileKey(profile);
  const known = calls.find(
    (call) =>
      call.signature === signature &&
      call.arithmetic === arithmetic &&
      call.reads.length === reads.length &&
      call.results.length === node.outputs.length &&
      call.reads.every((old, at) => (old && reads[at] ? sameEnvelope(old, reads[at]) : old === reads[at])),
  );
  if (known) return known.results;
  const complaint = formComplaint(node, signature) ?? typeComplaint(signature.inputs, inputs);
  if (complaint) throw signature.vendor ? new NoResult("no-envelope", complaint) : new InvalidNode(complaint);
  const run: Call["run"] = (subgraph, given = []) =>
    runSubgraph(subgraph, given, lookup, { remember: false, profile, onRun, work: (work ??= { left: SUBGRAPH_WORK }) });
  if (onRun && hasBranches(node)) for (const branch of subgraphsOf(node)) run(branch);
  const call = new Call(node, signature, inputs as Envelope[], run);
  const computes = !hasSubgraphs(node) && !inputs[0]?.container && signature.outputs[0].dtypes.length > 0;
  const evaluated = profile && computes ? evaluateProfiled(operator, call, profile) : operator.evaluate(call);
  const given = Array.isArray(evaluated) ? evaluated.slice(0, node.outputs.length) : [evaluated];
  const stored = computes ? given : given.map((result) => asKept(result, profile));
  const results =
    operator.dequantizes || reads.some((read) => read?.isDequantized) ? stored.map(asDequantized) : stored;
  const resultComplaint =
    results.length < node.outputs.length ? "it has too many outputs" : typeComplaint(signature.outputs, results);
  if (resultComplaint) throw new InvalidNode(resultComplaint);
  const isSmall = (envelope?: Envelope): boolean =>
    !envelope || (!envelope.container && sizeOf(envelope.shape) <= REMEMBERED_ELEMENTS);
  const isKept = reads.some((read) => read && kept.has(read));
  if (isKept) for (const result of results) kept.add(result);
  if (remember && (isKept || (results.every(isSmall) && reads.every(isSmall))))
    evaluations.set(node.attrs, [{ signature, arithmetic, reads, results }, ...calls.slice(0, REMEMBERED_CALLS - 1)]);
  return results;
}

export interface Gap {
  readonly node: Node;
  readonly kind: GapKind;
  readonly reason: string;
}

export interface Analysis {
  /** A value that depends on a gap has none. */
  readonly envelopes: ReadonlyMap<string, Envelope>;
  /** The sequences and optionals. They are kept apart, as they can be neither exposed nor fed. */
  readonly containers: ReadonlyMap<string, Envelope>;
  readonly gaps: readonly Gap[];
}

/** Finds containers too. */
export const lookupIn =
  ({ envelopes, containers }: Pick<Analysis, "envelopes" | "containers">): Lookup =>
  (name) =>
    envelopes.get(name) ?? containers.get(name);

export interface AnalysisOptions extends Pick<EvaluationOptions, "profile"> {
  /** Keep only the outputs' envelopes, so that a large model's memory stays that of its widest cut. */
  readonly outputsOnly?: boolean;
  readonly onResult?: (name: string, envelope: Envelope) => void;
}

/** Bounds every value of a graph. Throws an InputError when the graph is invalid. */
export function analyze(
  graph: Graph,
  inputs: Tensors,
  { outputsOnly, onResult, profile }: AnalysisOptions = {},
): Analysis {
  const [envelopes, containers] = [new Map<string, Envelope>(), new Map<string, Envelope>()];
  const gaps: Gap[] = [];
  const lookup: Lookup = (name) => {
    let envelope = envelopes.get(name) ?? containers.get(name);
    const tensor = envelope ? undefined : (graph.constants.get(name) ?? (fed.has(name) ? inputs.get(name) : undefined));
    if (tensor) envelopes.set(name, (envelope = storedEnvelope(tensor)));
    return envelope;
  };
  const fed = new Set(graph.inputs.map(({ name }) => name));
  const lastReaders = new Map<string, Node | undefined>();
  if (outputsOnly) {
    for (const node of graph.nodes) for (const name of readsOf(node)) lastReaders.set(name, node);
    for (const { name } of graph.outputs) lastReaders.delete(name);
  }
  for (const node of graph.nodes) {
    const reads = readsOf(node);
    try {
      if (!reads.every(lookup) && OPERATORS.has(node.op)) continue;
      evaluateNode(node, graph.opset, lookup, { remember: graph.nodes.length <= REMEMBERED_NODES, profile }).forEach(
        (result, at) => {
          if (!node.outputs[at]) return;
          (result.container ? containers : envelopes).set(node.outputs[at], result);
          if (!result.container) onResult?.(node.outputs[at], result);
        },
      );
    } catch (error) {
      if (error instanceof NoResult) gaps.push({ node, kind: error.kind, reason: error.message });
      else throw error instanceof InputError ? new InvalidNode(`${nodeLabel(node)}: ${error.message}`) : error;
    } finally {
      if (outputsOnly)
        for (const name of reads)
          if (lastReaders.get(name) === node && !envelopes.delete(name)) containers.delete(name);
    }
  }
  for (const { name } of graph.outputs)
    if (graph.constants.has(name) || (fed.has(name) && inputs.has(name)))
      envelopes.set(name, asKept(lookup(name)!, profile));
  return { envelopes, containers, gaps };
}

export function requireDeclared(port: Port, envelope?: Envelope): void {
  if (envelope && !fitsPort(port, envelope))
    throw new InvalidNode(`it declares ${portText(port)}, but computes ${typeText(envelope)}`);
}
