// From a plan and its jobs' outcomes to a verdict. Nothing here runs a backend.
import { nameText, nodeLabel, portText } from "../graph/text.js";
import { fitsPort } from "../graph/validate.js";
import { sameBits, sameType, type Tensors, typeText } from "../tensor/tensor.js";
import { tightShare } from "../tensor/tightness.js";
import { elementNamed, elementText, sameBytes, widestDifference, witnessOf, witnessText } from "./compare.js";
import type { Bounded, Plan } from "./plan.js";
import type { Outcome } from "./runner.js";
import { type Difference, type Fault, type Judgement, outranks, type RunName, type Verdict } from "./verdict.js";

interface Run extends RunName {
  readonly bounded: Bounded;
  readonly outcome: Outcome;
}

/** `cleared` holds an earlier run's outputs that lay inside the same envelopes. */
function faultOf({ side, config, bounded, outcome }: Run, cleared?: Tensors): Fault | undefined {
  const fault = (verdict: Verdict, message: string, details: Partial<Fault> = {}): Fault => ({
    side,
    config,
    verdict,
    message,
    ...details,
  });
  if (outcome.kind !== "ran") return fault(outcome.kind, outcome.message, outcome.frames && { frames: outcome.frames });
  const results = outcome.rerun ? [outcome.outputs, outcome.rerun] : [outcome.outputs];
  for (const port of bounded.graph.outputs) {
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
  const varying =
    outcome.rerun &&
    bounded.graph.outputs.find(({ name }) => !sameBits(outcome.outputs.get(name)!, outcome.rerun!.get(name)!));
  return (
    varying &&
    fault("nondeterministic", `${nameText(varying.name)} differs between runs of one compiled model`, {
      output: varying.name,
    })
  );
}

/** Compares the runs with each other: the pair's widest difference, and faults where there is no envelope to go by. */
function compared(runs: readonly Run[], faults: Fault[]): Difference | undefined {
  let widest: Difference | undefined;
  runs.forEach((second, at) => {
    for (const first of runs.slice(0, at)) {
      if (first.outcome.kind !== "ran" || second.outcome.kind !== "ran") continue;
      for (const [output, a] of first.outcome.outputs) {
        const b = second.outcome.outputs.get(output);
        const found = b && sameType(a, b) ? widestDifference(a, b) : undefined;
        if (!b || !found) continue;
        const [place, names] = [
          elementNamed(output, a, found.index),
          [first, second].map(({ side, config }) => ({ side, config })),
        ];
        const values = [elementText(a, found.index), elementText(b, found.index)] as const;
        if (!widest || found.distance > widest.distance)
          widest = { ...place, runs: [names[0], names[1]], values, distance: found.distance };
        const { envelopes, gaps } = second.bounded;
        if (first.side !== second.side || envelopes.has(output) || gaps.some(({ kind }) => kind !== "no-envelope"))
          continue;
        const witness = {
          ...place,
          actual: values[1],
          lo: values[0],
          hi: values[0],
          count: found.count,
          size: a.data.length,
        };
        const message = `${nameText(output)}[${place.index.join(",")}] is ${values[1]}, but ${values[0]} with ${first.config}`;
        faults.push({ ...names[1], verdict: "wrong-result", message, output, witness });
      }
    }
  });
  return widest;
}

function tightnessOf(sides: readonly Bounded[]): number {
  const shares = sides.flatMap(({ graph, envelopes }) =>
    graph.outputs.map(({ name }) => (envelopes.has(name) ? tightShare(envelopes.get(name)!) : 0)),
  );
  return shares.reduce((sum, share) => sum + share) / shares.length;
}

/** The faults of one graph's runs, and why its errors were not counted if they weren't. */
function faultsOfSide(runs: readonly Run[], plainest: string): { faults: Fault[]; doubt?: string } {
  const asWritten = runs[0]?.config === plainest ? runs[0].outcome.kind : undefined;
  const faults: Fault[] = [];
  let cleared: Tensors | undefined;
  let doubt: string | undefined;
  for (const run of runs) {
    const fault = faultOf(run, cleared);
    if (!fault) cleared = run.outcome.kind === "ran" ? run.outcome.outputs : cleared;
    // Behind a gap we can't vouch for the model, so a backend that rejects it outright may be right.
    else if (fault.verdict === "error" && asWritten === "error" && run.bounded.gaps.length > 0)
      doubt = `the backend rejects a model that equifuzz can't fully validate: ${fault.message}`;
    else if (fault.verdict === "error" && asWritten === "unsupported")
      faults.push({ ...fault, verdict: "unsupported" });
    else if (fault.verdict === "unsupported" && asWritten !== "unsupported" && run.config !== plainest)
      faults.push({ ...fault, verdict: "error" });
    else faults.push(fault);
  }
  return { faults, doubt };
}

export function decide({ sides, steps, plainest }: Plan, outcomes: readonly Outcome[]): Judgement {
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
  const faults: Fault[] = [];
  for (const bounded of sides) {
    const own = faultsOfSide(
      runs.filter((run) => run.bounded === bounded),
      plainest,
    );
    faults.push(...own.faults);
    reason = own.doubt ?? reason;
  }
  const difference = compared(runs, faults);
  faults.sort((a, b) => Number(outranks(b.verdict, a.verdict)) - Number(outranks(a.verdict, b.verdict)));
  const tight = tightnessOf(sides);
  const told = tight > 0 || (judgedBy === "tolerance" && !reason && steps.length > sides.length);
  const passes = steps[0].job.logPasses
    ? [...new Set(outcomes.flatMap((outcome) => (outcome.kind === "ran" && outcome.passes) || []))]
    : undefined;
  return {
    verdict:
      faults[0]?.verdict ??
      (difference ? "precision" : told && outcomes.some(({ kind }) => kind === "ran") ? "ok" : "inconclusive"),
    judgedBy,
    tight,
    models: outcomes.length,
    faults,
    difference,
    withoutEnvelope: withoutEnvelope.length > 0 ? withoutEnvelope : undefined,
    reason,
    passes,
  };
}
