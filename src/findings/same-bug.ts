// A smaller graph that fails need not fail of the same bug. These guards keep the shrinker from slipping into another.
import { type Case, hasSubgraphs, type Node, opsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { familyHeadOf } from "../ops/kin.js";
import { OPERATORS } from "../ops/table.js";
import { localize } from "../oracles/blame.js";
import { analyze } from "../oracles/envelopes.js";
import type { Fault } from "../oracles/verdict.js";
import { isBounded } from "../tensor/envelope.js";
import { isLong } from "../tensor/shape.js";
import type { Investigation, Variation } from "./investigation.js";
import type { Lossiness } from "./lossy.js";

/** Whether a wrong value is off by more than a hundredth. */
function isGlaring({ witness }: Fault): boolean {
  if (!witness) return false;
  const actual = Number(witness.actual);
  return ![witness.lo, witness.hi].some((bound) => Math.abs(actual - Number(bound)) <= Math.abs(actual) / 100);
}

/** What kernels have code of their own for. */
interface Edges {
  /** No elements, or infinities and NaN. Once the shrinker is rid of one, it never brings it back. */
  readonly unusual: readonly string[];
  /** The families that have a row or a reduction of one element. */
  readonly trivial: readonly string[];
  readonly isLong: boolean;
}

function edgesOf({ model, inputs, earlier = [] }: Case): Edges {
  const { envelopes } = analyze(model, inputs);
  const values = [...envelopes.values()];
  const before = earlier.flatMap((set) => [...analyze(model, set).envelopes.values()]);
  const isTrivial = ({ op, inputs: [operand], outputs: [result], attrs }: Node): boolean => {
    const [x, y, signature] = [envelopes.get(operand), envelopes.get(result), signatureOf(op, model.opset)];
    if (!x || !y || !OPERATORS.get(op)?.family) return false;
    if (signature?.attrs.has("axis")) return x.shape.at((attrs.axis ?? signature.defaults.axis) as number) === 1;
    return Boolean(signature?.attrs.has("keepdims")) && x.lo.length === y.lo.length;
  };
  return {
    unusual: [
      ...([...values, ...before].some(({ lo }) => lo.length === 0) ? ["empty"] : []),
      ...(values.some((value) => !isBounded(value)) ? ["not finite"] : []),
    ],
    trivial: model.nodes.filter(isTrivial).map(({ op }) => familyHeadOf(op)),
    isLong: values.some(({ shape }) => shape.some(isLong)),
  };
}

/** The operator of the node that is wrong with optimizations off, or that the backend dies of. */
async function guiltyOperator(investigation: Investigation): Promise<string | undefined> {
  const { backend, optimizedOnly, suspect } = investigation;
  const { subject, fault, options, byTolerance } = suspect;
  const location = optimizedOnly || byTolerance ? undefined : await localize(subject, fault, backend, { options });
  const node = location?.hiddenByExposure === false ? location.node : await investigation.fatalNode(subject);
  return node && ![node, ...(location?.unseen ?? [])].some(hasSubgraphs) ? node.op : undefined;
}

export interface SameBug {
  /** The candidate's fault, if it is that bug. It then takes the candidate for the best so far. */
  readonly faultOf: (candidate: Case) => Promise<Fault | undefined>;
  /** How many compilations it spends on a failing candidate, besides the one that shows the failure. */
  readonly checks: number;
}

/** A candidate must keep the guilty operator, be cured in the same ways, and have no new edge or kind of kernel. */
export async function sameBugAs(investigation: Investigation, lossiness?: Lossiness): Promise<SameBug> {
  const { backend, optimizedOnly, suspect, brief: timeoutSeconds } = investigation;
  const { configs, listsKernels, narrowSwitches } = backend.greeting;
  const [passes, guilty] = [await investigation.passesOf(suspect.subject), await guiltyOperator(investigation)];
  const cures: Variation[] = [];
  // What fails inside the guilty pass is surely cured without it.
  if (passes.length > 0 && passes[0] !== suspect.fault.place?.pass) cures.push({ disable: passes });
  else if (passes.length === 0 && optimizedOnly && !suspect.byTolerance) cures.push({ config: configs[0] });
  if (lossiness) cures.push({ config: lossiness.config, options: { ...suspect.options, ...lossiness.cure } });
  // One switch of a broad pass cures the bugs of all the kernels that it makes.
  const isBroad = listsKernels && optimizedOnly && !passes.some((pass) => narrowSwitches.includes(pass));
  const kernels = isBroad && suspect.fault.output !== undefined && (await investigation.kernelsOf(suspect.subject));
  const trivial = suspect.fault.verdict === "wrong-result" && edgesOf(suspect.subject).trivial;
  let best = {
    ...edgesOf(suspect.subject),
    nodes: suspect.subject.model.nodes.length,
    isGlaring: isGlaring(suspect.fault),
  };

  async function faultOf(candidate: Case): Promise<Fault | undefined> {
    if (guilty && !opsOf(candidate.model).some((op) => familyHeadOf(op) === familyHeadOf(guilty))) return undefined;
    const edges = edgesOf(candidate);
    if (edges.unusual.some((edge) => !best.unusual.includes(edge))) return undefined;
    if (trivial && edges.trivial.some((edge) => !trivial.includes(edge))) return undefined;
    const fault = await investigation.shown(candidate, { timeoutSeconds });
    const nodes = candidate.model.nodes.length;
    // Plainer values aren't worth an error that looks like rounding. But at its threshold, a long sum lacks only one term.
    if (!fault || (nodes >= best.nodes && !edges.isLong && best.isGlaring && !isGlaring(fault))) return undefined;
    for (const cure of cures) if (await investigation.shown(candidate, { ...cure, timeoutSeconds })) return undefined;
    if (kernels && (await investigation.kernelsOf(candidate))?.some((kernel) => !kernels.includes(kernel)))
      return undefined;
    best = { ...edges, nodes, isGlaring: isGlaring(fault) };
    return fault;
  }
  return { faultOf, checks: cures.length };
}
