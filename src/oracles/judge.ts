import { type Case, type Graph, inputsOf } from "../graph/graph.js";
import { nameText, nodeLabel, portText } from "../graph/text.js";
import { fitsPort } from "../graph/validate.js";
import { encodeModel } from "../onnx/encode.js";
import { origins } from "../onnx/origin.js";
import { firstDisjoint } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import { sameBits, sameType, type Tensors, typeText } from "../tensor/tensor.js";
import { tightShare } from "../tensor/tightness.js";
import { elementNamed, elementText, sameBytes, widestDifference, witnessOf, witnessText } from "./compare.js";
import { type Analysis, analyze, requireDeclared } from "./envelopes.js";
import type { Job, Outcome, Runner } from "./runner.js";
import {
  type Difference,
  type Fault,
  type Judgement,
  outranks,
  type RunName,
  type Side,
  type Verdict,
} from "./verdict.js";

/** No result is legal for both graphs. Of a pair that we derived, that is our own fault. */
export class NotEquivalent extends InputError {}

export interface JudgeOptions extends Partial<
  Pick<Job, "runs" | "options" | "disable" | "logPasses" | "timeoutSeconds">
> {
  readonly configs?: readonly string[];
}

interface Bounded extends Analysis {
  readonly side: Side;
  readonly graph: Graph;
}

interface Run extends RunName {
  readonly bounded: Bounded;
  readonly outcome: Outcome;
}

/** Bounds a graph's outputs, and checks the types that it declares. */
export function boundsOf(graph: Graph, inputs: Tensors): Analysis {
  const annotations = origins.get(graph)?.annotations;
  const declared = annotations && new Map(annotations.map((port) => [port.name, port]));
  const analysis = analyze(graph, inputs, {
    outputsOnly: declared !== undefined || graph.nodes.length > 200,
    onResult: declared && ((name, envelope) => declared.has(name) && requireDeclared(declared.get(name)!, envelope)),
  });
  for (const port of graph.outputs) requireDeclared(port, analysis.envelopes.get(port.name));
  return analysis;
}

function requireOverlap(model: Bounded, equivalent: Bounded): void {
  for (const { name } of model.graph.outputs) {
    const [a, b] = [model.envelopes.get(name), equivalent.envelopes.get(name)];
    if (!a || !b || a === b || !equivalent.graph.outputs.some((port) => port.name === name)) continue;
    const at = sameType(a, b) ? firstDisjoint(a, b) : 0;
    if (at < 0) continue;
    const where = sameType(a, b)
      ? `element ${at} of ${nameText(name)}`
      : `${nameText(name)}, ${typeText(a)} in one and ${typeText(b)} in the other,`;
    throw new NotEquivalent(`the two graphs are not equivalent: ${where} differs by more than rounding`);
  }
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

/** Runs each graph of a case in each configuration, and holds every result against its graph's own envelope. */
export async function judge(
  subject: Case,
  runner: Runner,
  { configs = runner.configs, runs: count = 2, ...options }: JudgeOptions = {},
): Promise<Judgement> {
  const sides = (["model", "equivalent"] as const).flatMap((side): Bounded[] => {
    const graph = subject[side];
    return graph ? [{ side, graph, ...boundsOf(graph, subject.inputs) }] : [];
  });
  const gaps = sides.flatMap((bounded) => bounded.gaps);
  const withoutEnvelope = [...new Set(gaps.filter(({ kind }) => kind === "no-envelope").map(({ node }) => node.op))];
  const judgedBy = withoutEnvelope.length > 0 ? "tolerance" : "envelope";
  const open = gaps.find(({ kind }) => kind === "undefined") ?? gaps.find(({ kind }) => kind === "undecidable");
  let reason = open && `${nodeLabel(open.node)}: ${open.reason}`;
  if (open?.kind === "undefined") return { verdict: "inconclusive", judgedBy, tight: 0, models: 0, faults: [], reason };
  if (sides.length === 2) requireOverlap(sides[0], sides[1]);

  const plan = sides.flatMap((bounded) => {
    const job = {
      ...options,
      model: encodeModel(bounded.graph),
      inputs: inputsOf(bounded.graph, subject.inputs),
      runs: count,
    };
    return configs.map((config) => ({ bounded, job: { ...job, config } }));
  });
  const outcomes = await runner.run(plan.map(({ job }) => job));
  const runs = outcomes.map((outcome, at): Run => ({
    ...plan[at],
    side: plan[at].bounded.side,
    config: plan[at].job.config,
    outcome,
  }));

  const faults: Fault[] = [];
  for (const bounded of sides) {
    let cleared: Tensors | undefined;
    const own = runs.filter((run) => run.bounded === bounded);
    const refusedAsWritten = own[0]?.config === runner.configs[0] && own[0].outcome.kind === "unsupported";
    // Behind a gap we can't vouch for the model, so a backend that rejects it outright may be right.
    const doubted = bounded.gaps.length > 0 && own[0]?.config === runner.configs[0] && own[0].outcome.kind === "error";
    for (const run of own) {
      const fault = faultOf(run, cleared);
      if (!fault) cleared = run.outcome.kind === "ran" ? run.outcome.outputs : cleared;
      else if (fault.verdict === "error" && doubted)
        reason = `the backend rejects a model that equifuzz can't fully validate: ${fault.message}`;
      else if (fault.verdict === "error" && refusedAsWritten) faults.push({ ...fault, verdict: "unsupported" });
      else
        faults.push(
          fault.verdict === "unsupported" && !refusedAsWritten && run.config !== runner.configs[0]
            ? { ...fault, verdict: "error" }
            : fault,
        );
    }
  }
  const difference = compared(runs, faults);
  faults.sort((a, b) => Number(outranks(b.verdict, a.verdict)) - Number(outranks(a.verdict, b.verdict)));
  const tight = tightnessOf(sides);
  const told = tight > 0 || (judgedBy === "tolerance" && !reason && configs.length > 1);
  const passes = options.logPasses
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
