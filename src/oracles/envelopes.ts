import { type Attrs, type Graph, hasSubgraphs, type Node, type Port, readsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { nameText, nodeLabel, portText } from "../graph/text.js";
import { fitsPort, formComplaint, typeComplaint } from "../graph/validate.js";
import { asRead } from "../ops/interval/stored.js";
import { Call, type GapKind, InvalidNode, NoResult } from "../ops/operator.js";
import type { Profile } from "../ops/profile.js";
import { evaluateProfiled } from "../ops/profiled.js";
import { OPERATORS } from "../ops/table.js";
import { type Envelope, sameEnvelope } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import { sizeOf } from "../tensor/shape.js";
import { type Tensor, type Tensors, typeText } from "../tensor/tensor.js";

export type Lookup = (name: string) => Envelope | undefined;

/** Results up to this size are remembered, so that a rewritten or shrunk graph recomputes only what changed. */
const REMEMBERED_ELEMENTS = 2048;
const REMEMBERED_NODES = 500;
const storedEnvelopes = new WeakMap<Tensor, Envelope>();
/** By a node's attributes, which survive the renaming of its values. */
const evaluations = new WeakMap<
  Attrs,
  { signature: unknown; profile?: Profile; reads: (Envelope | undefined)[]; results: Envelope[] }
>();

export function storedEnvelope(tensor: Tensor): Envelope {
  let envelope = storedEnvelopes.get(tensor);
  if (envelope) return envelope;
  envelope = asRead(tensor);
  if (tensor.data.length <= REMEMBERED_ELEMENTS) storedEnvelopes.set(tensor, envelope);
  return envelope;
}

export function runSubgraph(subgraph: Graph, outer: Lookup, profile?: Profile): Envelope[] {
  const own = new Map([...subgraph.constants].map(([name, tensor]) => [name, storedEnvelope(tensor)]));
  const lookup: Lookup = (name) => own.get(name) ?? outer(name);
  for (const node of subgraph.nodes)
    evaluateNode(node, subgraph.opset, lookup, { profile }).forEach((result, at) => own.set(node.outputs[at], result));
  return subgraph.outputs.map(({ name }) => lookup(name)!);
}

export interface EvaluationOptions {
  /** Whether small results are kept for the next evaluation of the same node. */
  readonly remember?: boolean;
  /** The backend's arithmetic. Without it, the envelopes hold for any backend. */
  readonly profile?: Profile;
}

/** One envelope an output. Throws InvalidNode or NoResult. */
export function evaluateNode(
  node: Node,
  opset: number,
  lookup: Lookup,
  { remember = true, profile }: EvaluationOptions = {},
): Envelope[] {
  const operator = OPERATORS.get(node.op);
  const signature = signatureOf(node.op, opset);
  if (!operator) throw new NoResult("no-envelope", "");
  const unread = node.verbatim && [...node.verbatim.keys()].find((name) => node.attrs[name] === undefined);
  if (unread !== undefined) throw new NoResult("no-envelope", `its attribute ${nameText(unread)}`);
  if (!signature) throw new InvalidNode(`opset ${opset} has no such operator`);
  const inputs = node.inputs.map((name) => (name ? lookup(name) : undefined));
  const reads = hasSubgraphs(node) ? readsOf(node).map(lookup) : inputs;
  const known = evaluations.get(node.attrs);
  if (
    known?.signature === signature &&
    known.profile === profile &&
    known.reads.length === reads.length &&
    known.results.length === node.outputs.length
  ) {
    if (known.reads.every((old, at) => (old && reads[at] ? sameEnvelope(old, reads[at]) : old === reads[at])))
      return known.results;
  }
  const complaint = formComplaint(node, signature) ?? typeComplaint(signature.inputs, inputs);
  if (complaint) throw signature.vendor ? new NoResult("no-envelope", complaint) : new InvalidNode(complaint);
  const call = new Call(node, signature, inputs as Envelope[], (subgraph) => runSubgraph(subgraph, lookup, profile));
  const evaluated =
    profile && !hasSubgraphs(node) ? evaluateProfiled(operator, call, profile) : operator.evaluate(call);
  const results = Array.isArray(evaluated) ? evaluated.slice(0, node.outputs.length) : [evaluated];
  const resultComplaint =
    results.length < node.outputs.length ? "it has too many outputs" : typeComplaint(signature.outputs, results);
  if (resultComplaint) throw new InvalidNode(resultComplaint);
  const isSmall = (envelope?: Envelope): boolean => !envelope || sizeOf(envelope.shape) <= REMEMBERED_ELEMENTS;
  if (remember && results.every(isSmall) && reads.every(isSmall))
    evaluations.set(node.attrs, { signature, profile, reads, results });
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
  readonly gaps: readonly Gap[];
}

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
  const envelopes = new Map<string, Envelope>();
  const gaps: Gap[] = [];
  const lookup: Lookup = (name) => {
    let envelope = envelopes.get(name);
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
          envelopes.set(node.outputs[at], result);
          onResult?.(node.outputs[at], result);
        },
      );
    } catch (error) {
      if (error instanceof NoResult) gaps.push({ node, kind: error.kind, reason: error.message });
      else throw error instanceof InputError ? new InvalidNode(`${nodeLabel(node)}: ${error.message}`) : error;
    } finally {
      if (outputsOnly) for (const name of reads) if (lastReaders.get(name) === node) envelopes.delete(name);
    }
  }
  for (const { name } of graph.outputs) lookup(name);
  return { envelopes, gaps };
}

export function requireDeclared(port: Port, envelope?: Envelope): void {
  if (envelope && !fitsPort(port, envelope))
    throw new InvalidNode(`it declares ${portText(port)}, but computes ${typeText(envelope)}`);
}
