// From a failing case to a finding: confirm, shrink, blame.
import { type Backend, withBackend } from "../executor/backend.js";
import { pruned } from "../graph/edit.js";
import { type Case, inputsOf, opsOf } from "../graph/graph.js";
import { nodeLabel } from "../graph/text.js";
import { encodeModel } from "../onnx/encode.js";
import { type Location, localize } from "../oracles/blame.js";
import { boundsText, elementText } from "../oracles/compare.js";
import { analyze } from "../oracles/envelopes.js";
import { caseOf, type Recipe } from "../oracles/recipe.js";
import { candidatesOf, specimenOf } from "../oracles/shrink/shrink.js";
import { dropLastNodes, tidyNames } from "../oracles/shrink/structure.js";
import { judgeIfValid, shows, symptomOf, withLeastOptimized } from "../oracles/symptom.js";
import { type Fault, isFinding } from "../oracles/verdict.js";
import { holds } from "../tensor/envelope.js";
import { range } from "../tensor/shape.js";
import { elementOf, sameType } from "../tensor/tensor.js";
import { failingGraph } from "./bucket.js";
import { confirmation, MEMORY_FILLS } from "./confirmation.js";
import type { Diagnosis, Facts, Failure, TriageOptions } from "./diagnosis.js";
import type { Finding } from "./finding.js";
import { Investigation } from "./investigation.js";
import { diagnosePrecision } from "./precision.js";
import { causeOf, idOf } from "./signature.js";

const SHOWN_VALUES = 64;
const MOST_ATTEMPTS = 12;

function blameText(config: string, optimizedOnly: boolean, passes: readonly string[], location?: Location): string {
  const cause = !optimizedOnly
    ? `It fails with optimizations off (${config}), so the kernel or the importer is wrong.`
    : passes.length > 0
      ? `It fails only when optimized (${config}). Switching off ${passes.join(" and ")} cures it.`
      : `It fails only in the configuration ${config}. No pass that can be switched off cures it.`;
  if (!location) return cause;
  const place = location.hiddenByExposure
    ? `Exposing the intermediate values as outputs prevents the fault, so it lies in how the nodes up to ${nodeLabel(location.node)} are fused.`
    : `The first wrong value comes from ${nodeLabel(location.node)}.`;
  return [cause, place, location.kernel].filter(Boolean).join(" ");
}

/** The wrong output beside its envelope. */
async function valuesOf(
  { model, inputs }: Case,
  { config, witness }: Fault,
  backend: Backend,
): Promise<Finding["values"]> {
  if (!witness || witness.size > SHOWN_VALUES) return undefined;
  const [outcome] = await backend.run([
    { model: encodeModel(model), inputs: inputsOf(model, inputs), config, runs: 1 },
  ]);
  const [actual, envelope] = [
    outcome.kind === "ran" && outcome.outputs.get(witness.output),
    analyze(model, inputs).envelopes.get(witness.output),
  ];
  if (!actual || !envelope || !sameType(actual, envelope)) return undefined;
  return range(witness.size).map((at) => ({
    actual: elementText(actual, at),
    ...boundsText(envelope, at),
    inside: holds(envelope, at, elementOf(actual, at)),
  }));
}

/** A wrong shape or index makes the next node throw or compute nonsense. In a campaign, the earlier fault is the finding. */
async function earlierFault(smallest: Recipe, { config }: Fault, backend: Backend): Promise<[Case, Fault] | undefined> {
  const specimen = smallest.graph.nodes.length <= 6 ? specimenOf(smallest) : undefined;
  const configs = withLeastOptimized(backend, config);
  for (const prefix of specimen ? candidatesOf(specimen, dropLastNodes) : []) {
    const [fault] = (await judgeIfValid(caseOf(prefix), backend, { configs, runs: 4 }))?.faults ?? [];
    if (fault && isFinding(fault.verdict)) return [caseOf(prefix), fault];
  }
  return undefined;
}

/**
 * The least optimized configuration tells kernel from pass. `--configs`, a graver fault or a refusal of another
 * output's nodes may have kept it from showing.
 */
async function leastOptimized(subject: Case, fault: Fault, backend: Backend): Promise<[Case, Fault]> {
  const [config] = backend.greeting.configs;
  if (fault.config === config) return [subject, fault];
  const { model, inputs } = subject;
  const outputs = model.outputs.filter(({ name }) => name === fault.output);
  const parts =
    outputs.length === 1 && model.outputs.length > 1 ? [{ model: pruned({ ...model, outputs }), inputs }] : [];
  for (const candidate of [subject, ...parts]) {
    const unoptimized = await shows(candidate, { ...symptomOf(fault), config }, backend);
    if (unoptimized) return [candidate, unoptimized];
  }
  return [subject, fault];
}

async function diagnoseFault(failure: Failure, backend: Backend, options: TriageOptions): Promise<Diagnosis> {
  const { subject: original, judgement, recipe, bucket } = failure;
  const byTolerance = judgement.judgedBy === "tolerance";
  const [gravest] = judgement.faults;
  const [alone, first] = await leastOptimized(failingGraph(original, gravest), gravest, backend);
  const investigation = new Investigation(backend, first, byTolerance);
  const { symptom, optimizedOnly } = investigation;
  const unsteady = await investigation.flakiness(alone);
  const { memoryFill, ...request } = backend.request;
  const maySteady = !memoryFill && options.calls > 0 && first.verdict === "wrong-result";
  const steadied = (): Promise<Diagnosis> =>
    withBackend({ ...request, memoryFill: MEMORY_FILLS.shrinking }, (filling) =>
      diagnoseFault(failure, filling, options),
    );
  if (unsteady && maySteady) return steadied();
  const repeats = unsteady?.failures !== 0;
  if (unsteady && repeats) investigation.attempts = Math.min(MOST_ATTEMPTS, Math.ceil(4 / unsteady.rate));

  let [subject, fault, shrunk] = [alone, first, false];
  if (repeats && options.calls > 0) {
    const best = await investigation.shrunk(alone, options);
    const root = recipe ? await earlierFault(best, first, backend) : undefined;
    if (root) {
      const rooted = { ...failure, subject: root[0], judgement: { ...judgement, faults: [root[1]] } };
      return { ...(await diagnoseFault(rooted, backend, options)), original };
    }
    const smallest = caseOf(recipe ? tidyNames(best) : best);
    // What reads uninitialized memory may have seemed steady so far, or need other nodes just to dirty it.
    const needsCompany = !byTolerance && smallest.model[optimizedOnly ? "outputs" : "nodes"].length > 2;
    if (maySteady && !options.interrupted?.() && (needsCompany || (await investigation.flakiness(smallest))))
      return steadied();
    // A backend may have a memory pool that escapes the filling.
    const again = await investigation.shown(smallest, { attempts: memoryFill ? MOST_ATTEMPTS : undefined });
    if (again) [subject, fault, shrunk] = [smallest, again, true];
  }
  const passes = repeats ? await investigation.passesOf(subject, shrunk) : [];
  const location = repeats ? await localize(subject, fault, backend, backend.greeting.comparesKernels) : undefined;
  const node = location?.node ?? (subject.model.nodes.length === 1 ? subject.model.nodes[0] : undefined);
  const kernel =
    passes.length === 0 && location && !location.hiddenByExposure && (!optimizedOnly || backend.switches.length > 0)
      ? location.node
      : undefined;
  const unshrunk = {
    label: [repeats ? (passes[0] ?? node?.op ?? "unshrunk") : "flaky"],
    key: [repeats ? bucket : "", symptom],
  };
  const id = idOf(fault.verdict, shrunk ? causeOf(subject, symptom, { pass: passes[0], kernel }) : unshrunk);
  // A process costs as much as a whole shrink, and a cause that has been reported needs no second confirmation.
  const { flaky = unsteady, readsUninitialized } = options.isReported?.(id)
    ? {}
    : await confirmation(request, subject, fault, byTolerance);
  const facts: Facts = {
    id,
    verdict: fault.verdict,
    nodes: subject.model.nodes.length,
    ops: opsOf(subject.model),
    config: fault.config,
    message: fault.message,
    judgedBy: judgement.judgedBy,
    shrunk,
    witness: fault.witness,
    values: await valuesOf(subject, fault, backend),
    flaky,
    blame: {
      kind: !optimizedOnly ? "kernel" : passes.length > 0 ? "pass" : "configuration",
      config: fault.config,
      passes,
      node: node && { op: node.op, output: node.outputs[0] },
      hiddenByExposure: location?.hiddenByExposure,
      readsUninitialized,
      kernel: location?.kernel,
      text: repeats
        ? blameText(fault.config, optimizedOnly, passes, location) +
          (readsUninitialized ? " The result comes from uninitialized memory." : "")
        : "It didn't repeat, so an earlier model may have left the damage.",
    },
  };
  return { facts, subject, original };
}

export const diagnose = (failure: Failure, backend: Backend, options: TriageOptions): Promise<Diagnosis> =>
  (failure.judgement.verdict === "precision" ? diagnosePrecision : diagnoseFault)(failure, backend, options);
