// Shrinking hides the harm of a bug. This grows the smallest case again, into one that a real model might hold.
import { plainNode } from "../edits/additions.js";
import { candidateOf } from "../edits/candidate.js";
import { freeName, withOutputs } from "../edits/leaves.js";
import { withParameters } from "../edits/parameters.js";
import { type Specimen, specimenOf, withGraph } from "../edits/reducer.js";
import { withSide } from "../edits/shape-settings.js";
import { dataOf } from "../edits/values.js";
import type { Node } from "../graph/graph.js";
import { caseOf, type Recipe, recipeOf } from "../oracles/recipe.js";
import type { Fault } from "../oracles/verdict.js";
import { sameEnvelope } from "../tensor/envelope.js";
import { sizeOf } from "../tensor/shape.js";
import type { Diagnosis } from "./diagnosis.js";
import type { Investigation } from "./investigation.js";
import { mayHave } from "./sites.js";

/** It has several factors, so that the parts of a side need not be equal, which would hide a wrong order. */
const USUAL_SIDE = 12;
const MOST_ELEMENTS = 4096;
/** Models take these of small values, and so make much of a small error. */
const MAGNIFIERS = ["Log", "Reciprocal", "Sqrt"];
/** An error of this size needs no magnifying. */
const PLAIN_ERROR = 0.1;
/** Of the compilations that a shrink may take. */
const BUDGET_SHARE = 0.1;

/** As a share of the right value, or of 1 if that is less. */
function errorOf({ witness }: Fault): number {
  if (!witness) return Infinity;
  const errors = [witness.lo, witness.hi]
    .map(Number)
    .map((bound) => Math.abs(Number(witness.actual) - bound) / Math.max(1, Math.abs(bound)));
  return errors.some(Number.isNaN) ? Infinity : Math.min(...errors);
}

/** It gives back its operand, as a DepthToSpace with a block of 1 does. */
function isIdle({ envelopes }: Specimen, { inputs, outputs }: Node): boolean {
  const [operand, result] = [inputs[0], outputs[0]].map((name) => envelopes.get(name));
  return operand !== undefined && result !== undefined && sameEnvelope(operand, result);
}

/** The ways to give a side a usual size. A batch of 1 is usual. */
function* grownAt(specimen: Specimen, name: string, axis: number): Generator<Specimen> {
  const tensor = new Map(dataOf(specimen)).get(name);
  if (!tensor || tensor.shape[axis] >= USUAL_SIDE || (axis === 0 && tensor.shape.length > 2)) return;
  for (const proposal of withSide(specimen, [name, tensor], axis, USUAL_SIDE)) {
    const candidate = candidateOf(specimen, proposal);
    if (candidate && [...candidate.envelopes.values()].every(({ shape }) => sizeOf(shape) <= MOST_ELEMENTS))
      yield candidate;
  }
}

/** The ways to make an idle node do something, by raising one of its parameters. */
function* busyAt(specimen: Specimen, position: number): Generator<Specimen> {
  const node = specimen.graph.nodes[position];
  const names: string[] = [];
  if (isIdle(specimen, node))
    withParameters(specimen, (values, name, own) => (own === node && names.push(name), values));
  for (const name of names) {
    const raised = withParameters(specimen, (values, other, own) =>
      own === node && other === name ? values.map((value) => value + 1) : values,
    );
    const candidate = candidateOf(specimen, raised);
    if (candidate && !isIdle(candidate, candidate.graph.nodes[position])) yield candidate;
  }
}

type Step = (specimen: Specimen) => Iterable<Specimen>;

/** Sizes come first, as an attribute may need room. Weights grow only as far as they must follow. */
const stepsFor = (first: Specimen): Step[] => [
  ...dataOf(first)
    .filter(([name]) => first.inputs.has(name) || first.graph.nodes[0].inputs[0] === name)
    .flatMap(([name, { shape }]) =>
      [...shape.keys()].reverse().map(
        (axis): Step =>
          (own) =>
            grownAt(own, name, axis),
      ),
    ),
  ...first.graph.nodes.map(
    (_, node): Step =>
      (own) =>
        busyAt(own, node),
  ),
];

function magnified(specimen: Specimen, output: string, op: string): Recipe {
  const [{ nodes, outputs }, result] = [specimen.graph, freeName(specimen)];
  const longer = withGraph(specimen, {
    nodes: [...nodes, plainNode(op, [output], result)],
    outputs: outputs.filter(({ name }) => name !== output),
  });
  return withOutputs(longer, [result]);
}

/** With a case of the same bug that has usual sizes and attributes, and as large an error as one more node gives. */
export async function withHarm<T extends Diagnosis>(investigation: Investigation, record: T): Promise<T> {
  const [{ failure, backend }, { passes, byDesign }] = [investigation, record.facts.blame];
  const first = specimenOf(recipeOf(failure.subject));
  if (!first || byDesign || investigation.isDeadly || investigation.attempts > 1) return record;
  let [best, fault] = [first, failure.fault];
  investigation.spent = 0;

  async function takeFirst(
    candidates: Iterable<Specimen | undefined>,
    isBetter: (own: Fault) => boolean,
  ): Promise<void> {
    for (const candidate of candidates) {
      if (investigation.spent >= BUDGET_SHARE * backend.shrinkCalls) return;
      const subject = candidate && caseOf(candidate);
      const own = subject && mayHave(record, subject) && (await investigation.shown(subject));
      if (!own || !isBetter(own)) continue;
      if (passes.length > 0 && (await investigation.shown(subject, { disable: passes }))) continue;
      [best, fault] = [candidate, own];
      return;
    }
  }

  const keepsError = (own: Fault): boolean => errorOf(own) >= Math.min(PLAIN_ERROR, errorOf(fault));
  const steps = stepsFor(first);
  // Mostly all can be taken at once, for one compilation.
  const whole = steps.reduce((own, step) => [...step(own)].find((next) => mayHave(record, caseOf(next))) ?? own, first);
  if (whole !== first) await takeFirst([whole], keepsError);
  for (const step of best === whole ? [] : steps) await takeFirst(step(best), keepsError);
  const [plain, output] = [best, fault.witness?.output];
  for (const op of output !== undefined && errorOf(fault) < PLAIN_ERROR ? MAGNIFIERS : [])
    await takeFirst([candidateOf(plain, magnified(plain, output!, op))], (own) => errorOf(own) > errorOf(fault));
  return best === first
    ? record
    : { ...record, harmful: caseOf(best), facts: { ...record.facts, harm: fault.message } };
}
