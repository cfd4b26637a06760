// The last stage of triage: the facts of a failure that no record explains.
import type { Backend } from "../executor/backend.js";
import { opsOf } from "../graph/graph.js";
import { boundsText, elementText, witnessOf } from "../oracles/compare.js";
import { analyze } from "../oracles/envelopes.js";
import { jobOf } from "../oracles/runner.js";
import { holds } from "../tensor/envelope.js";
import { range } from "../tensor/shape.js";
import { elementOf, sameType } from "../tensor/tensor.js";
import { type Blame, causeOf } from "./blame.js";
import { confirmation, neededOff } from "./confirmation.js";
import type { Diagnosis, Failure } from "./diagnosis.js";
import { gathered } from "./evidence.js";
import type { Facts } from "./finding.js";
import { idOf } from "./id.js";
import type { Investigation } from "./investigation.js";

const SHOWN_VALUES = 64;

/** The wrong output beside its envelope. */
async function valuesOf(
  { subject, fault: { config, witness }, options }: Failure,
  backend: Backend,
): Promise<Facts["values"]> {
  if (!witness || witness.size > SHOWN_VALUES) return undefined;
  const [outcome] = await backend.run([{ ...jobOf(subject), config, options, runs: subject.earlier?.length ? 1 : 2 }]);
  const { envelopes } = analyze(subject.model, subject.inputs, { profile: backend.profileUnder(options) });
  const envelope = envelopes.get(witness.output);
  if (outcome.kind !== "ran" || !envelope) return undefined;
  // The first run may be right, and only leave damage for the second.
  const actual = [outcome.outputs, outcome.rerun]
    .map((outputs) => outputs?.get(witness.output))
    .find((own) => own && sameType(own, envelope) && witnessOf(witness.output, own, envelope));
  if (!actual) return undefined;
  return range(witness.size).map((at) => ({
    actual: elementText(actual, at),
    ...boundsText(envelope, at),
    inside: holds(envelope, at, elementOf(actual, at)),
  }));
}

/** All that can be said without asking the backend anything more. */
export function diagnosisOf(investigation: Investigation, blame: Blame, shrunk: boolean, label?: string): Diagnosis {
  const { subject, fault, byTolerance, before } = investigation.failure;
  const { verdict, config, message, witness } = fault;
  const cause = { ...causeOf(investigation, blame, shrunk), ...(label && { label: [label] }) };
  const facts: Facts = {
    id: idOf(verdict, cause),
    cause,
    verdict,
    nodes: subject.model.nodes.length,
    ops: opsOf(subject.model),
    config,
    before: before?.map((own) => ({ config: own.config, options: own.options })),
    message,
    judgedBy: byTolerance ? "tolerance" : "envelope",
    shrunk,
    witness,
    blame,
  };
  return { facts, subject, before };
}

/** With what a fresh process shows, and the backend's own account. */
export async function confirmed(investigation: Investigation, diagnosis: Diagnosis): Promise<Diagnosis> {
  const [{ backend, failure }, { facts }] = [investigation, diagnosis];
  const { flaky = facts.flaky, readsUninitialized } = await confirmation(backend, failure);
  const { stage, stack, ir, evidence } = await gathered(investigation, facts.blame.passes);
  const disabled = await neededOff(backend.request, failure);
  const sentences = [
    facts.blame.text,
    disabled && `It shows only with ${disabled.join(" and ")} switched off.`,
    flaky && facts.blame.passes.length > 0 && "As it doesn't always repeat, that cure may be luck.",
    readsUninitialized && "The result comes from uninitialized memory.",
  ];
  const blame = { ...facts.blame, stage, disabled, readsUninitialized, text: sentences.filter(Boolean).join(" ") };
  return {
    ...diagnosis,
    facts: { ...facts, values: await valuesOf(failure, backend), flaky, blame, stack, ir },
    evidence,
  };
}
