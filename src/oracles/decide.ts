// From a plan and its jobs' outcomes to a verdict. Nothing here runs a backend.
import { fitsPort, type Port } from "../graph/graph.js";
import { nameText, nodeLabel, portText } from "../graph/text.js";
import { sameBits, sameType, type Tensors, typeText } from "../tensor/tensor.js";
import { tightShare } from "../tensor/tightness.js";
import { needlessNaN } from "./cancellation.js";
import { elementNamed, elementText, sameBytes, widestDifference, witnessOf, witnessText } from "./compare.js";
import { INVALID } from "./optimized/validity.js";
import { hasInvalidBranch } from "./outline.js";
import type { Bounded, Plan } from "./plan.js";
import { downstreamOf } from "./random.js";
import type { Outcome } from "./runner.js";
import {
  type Difference,
  type Fault,
  gravestFirst,
  type Judgement,
  MOSTLY,
  type RunName,
  type Verdict,
} from "./verdict.js";

interface Run extends RunName {
  readonly bounded: Bounded;
  readonly outcome: Outcome;
}

const hasValues = (outcome: Outcome): boolean => outcome.kind === "ran" && !outcome.stopped;

const nameOf = ({ side, config }: Run): RunName => ({ side, config });

/** `cleared` holds an earlier run's outputs that lay inside the same envelopes. */
function faultOf(
  { side, config, bounded, outcome }: Run,
  ports: readonly Port[],
  cleared?: Tensors,
): Fault | undefined {
  const fault = (verdict: Verdict, message: string, details: Partial<Fault> = {}): Fault => ({
    side,
    config,
    verdict,
    message,
    ...details,
  });
  if (outcome.kind !== "ran") {
    const { kind, message, frames, place, node } = outcome;
    return fault(kind, message, { ...(frames && { frames }), ...(place && { place }), ...(node && { node }) });
  }
  if (outcome.stopped) return undefined;
  const results = outcome.rerun ? [outcome.outputs, outcome.rerun] : [outcome.outputs];
  for (const port of ports) {
    const envelope = bounded.envelopes.get(port.name);
    for (const actual of results.map((outputs) => outputs.get(port.name))) {
      if (actual && (envelope ? sameType(envelope, actual) : fitsPort(port, actual))) continue;
      const message = `${nameText(port.name)} is ${actual ? typeText(actual) : "missing"}, but must be ${envelope ? typeText(envelope) : portText(port)}`;
      return fault("wrong-type", message, { output: port.name });
    }
  }
  for (const { name } of bounded.graph.outputs) {
    const envelope = bounded.envelopes.get(name);
    for (const actual of results.map((outputs) => outputs.get(name)!)) {
      const witness =
        envelope && !(cleared && sameBytes(cleared.get(name)!, actual)) && witnessOf(name, actual, envelope);
      if (witness) return fault("wrong-result", witnessText(witness), { output: name, witness });
    }
  }
  const random = outcome.rerun && !outcome.mayVary ? downstreamOf(bounded.graph, bounded.random) : undefined;
  const varying =
    random &&
    bounded.graph.outputs.find(
      ({ name }) => !random.has(name) && !sameBits(outcome.outputs.get(name)!, outcome.rerun!.get(name)!),
    );
  return (
    varying &&
    fault("nondeterministic", `${nameText(varying.name)} differs between runs of one compiled model`, {
      output: varying.name,
    })
  );
}

/** The element on which two runs differ most. */
function differenceOf(runs: readonly Run[], sides: readonly Bounded[]): Difference | undefined {
  const random = new Set(sides.flatMap((bounded) => [...downstreamOf(bounded.graph, bounded.random)]));
  let widest: Difference | undefined;
  runs.forEach((second, at) => {
    for (const first of runs.slice(0, at)) {
      if (first.outcome.kind !== "ran" || second.outcome.kind !== "ran") continue;
      for (const [output, a] of first.outcome.outputs) {
        const b = second.outcome.outputs.get(output);
        const found = b && sameType(a, b) && !random.has(output) ? widestDifference(a, b) : undefined;
        if (!b || !found || (widest && found.distance <= widest.distance)) continue;
        widest = {
          ...elementNamed(output, a, found.index),
          runs: [nameOf(first), nameOf(second)],
          values: [elementText(a, found.index), elementText(b, found.index)],
          distance: found.distance,
        };
      }
    }
  });
  return widest;
}

/** The runs agree, so one of them speaks for all. */
function needlessNaNOf(runs: readonly Run[], inputs: Tensors): Difference | undefined {
  const run = runs.find(({ outcome }) => hasValues(outcome));
  if (run?.outcome.kind !== "ran") return undefined;
  const { graph, envelopes } = run.bounded;
  for (const [name, actual] of run.outcome.outputs) {
    const envelope = envelopes.get(name);
    const found = envelope && needlessNaN(nameOf(run), name, actual, envelope, () => ({ model: graph, inputs }));
    if (found) return found;
  }
  return undefined;
}

function tightnessOf(sides: readonly Bounded[]): number {
  const shares = sides.flatMap(({ graph, envelopes }) =>
    graph.outputs.map(({ name }) => (envelopes.has(name) ? tightShare(envelopes.get(name)!) : 0)),
  );
  return shares.reduce((sum, share) => sum + share) / shares.length;
}

/** Behind a gap, a declared shape that the model as written doesn't have may be outdated, so it binds no run. */
function trustedPorts({ config, bounded, outcome }: Run, plainest: string): Port[] {
  return bounded.graph.outputs.map((port) => {
    const actual = config === plainest && outcome.kind === "ran" ? outcome.outputs.get(port.name) : undefined;
    return actual && !fitsPort(port, actual) ? { ...port, shape: undefined } : port;
  });
}

/** The faults of one graph's runs, and why its errors were not counted if they weren't. */
function faultsOfSide(
  runs: readonly Run[],
  { plainest, inputs, optimizes }: Plan,
): { faults: Fault[]; doubt?: string } {
  const asWritten = runs[0]?.config === plainest ? runs[0].outcome.kind : undefined;
  const ports = runs.length > 0 ? trustedPorts(runs[0], plainest) : [];
  const faults: Fault[] = [];
  let cleared: Tensors | undefined;
  let doubt: string | undefined;
  // Behind a gap or in an untaken branch we can't vouch for the model, so a backend that rejects it may be right.
  const isDoubted =
    asWritten === "error" && (runs[0].bounded.gaps.length > 0 || hasInvalidBranch(runs[0].bounded.graph, inputs));
  // A model that has failed as it was written may have been declined further on.
  const mayBeTaken = asWritten === undefined || asWritten === "ran";
  for (const run of runs) {
    const fault = faultOf(run, ports, cleared);
    if (!fault) cleared = run.outcome.kind === "ran" && !run.outcome.stopped ? run.outcome.outputs : cleared;
    else if (fault.verdict === "error" && isDoubted)
      doubt = `the backend rejects a model that equifuzz can't fully validate: ${fault.message}`;
    else if (fault.verdict === "error" && asWritten === "unsupported" && !fault.message.startsWith(INVALID))
      faults.push({ ...fault, verdict: "unsupported" });
    else if (fault.verdict === "unsupported" && mayBeTaken && run.config !== plainest && !optimizes)
      faults.push({ ...fault, verdict: "error" });
    else faults.push(fault);
  }
  return { faults, doubt };
}

const reachedBy = (outcomes: readonly Outcome[]): number[] =>
  [...new Set(outcomes.flatMap(({ reached }) => reached ?? []))].toSorted((a, b) => a - b);

export function decide(plan: Plan, outcomes: readonly Outcome[]): Judgement {
  const { inputs, sides, steps } = plan;
  const gaps = sides.flatMap((bounded) => bounded.gaps);
  const withoutEnvelope = [...new Set(gaps.filter(({ kind }) => kind === "no-envelope").map(({ node }) => node.op))];
  const judgedBy = withoutEnvelope.length > 0 ? "tolerance" : "envelope";
  const open = gaps.find(({ kind }) => kind === "undefined") ?? gaps.find(({ kind }) => kind === "undecidable");
  let reason = open && `${nodeLabel(open.node)}: ${open.reason}`;
  if (steps.length === 0) return { verdict: "inconclusive", judgedBy, tight: 0, models: 0, faults: [], reason };

  const runs = outcomes.map((outcome, at): Run => {
    const { bounded, job } = steps[at];
    return { side: bounded.side, config: job.config, bounded, outcome };
  });
  let faults: Fault[] = [];
  for (const bounded of sides) {
    const own = faultsOfSide(
      runs.filter((run) => run.bounded === bounded),
      plan,
    );
    faults.push(...own.faults);
    reason = own.doubt ?? reason;
  }
  const [gravest] = (faults = gravestFirst(faults));
  const shares = outcomes.map((outcome) => (outcome.kind === "ran" ? outcome.tight : undefined));
  const real = runs.filter((_, at) => shares[at] === undefined);
  const difference = differenceOf(real, sides) ?? (gravest ? undefined : needlessNaNOf(real, inputs));
  const tight = Math.min(tightnessOf(sides), ...shares.map((share) => share ?? 1));
  const tested = runs.filter(({ config }) => !plan.optimizes || config !== plan.plainest).map(({ outcome }) => outcome);
  const ran = tested.some(hasValues);
  const told = tight >= MOSTLY && ran;
  const passes = steps[0].job.logPasses
    ? [...new Set(outcomes.flatMap((outcome) => (outcome.kind === "ran" && outcome.passes) || []))]
    : undefined;
  return {
    verdict: gravest?.verdict ?? (difference ? "precision" : told ? "ok" : "inconclusive"),
    judgedBy: gravest?.witness ? "envelope" : judgedBy,
    tight,
    models: tested.length,
    ran,
    faults,
    difference,
    withoutEnvelope: withoutEnvelope.length > 0 ? withoutEnvelope : undefined,
    reason,
    passes,
    reached: steps[0].job.covers ? reachedBy(outcomes) : undefined,
  };
}
