// From a failing case to a finding: confirm, shrink, blame.
import type { Backend } from "../executor/backend.js";
import { applySteps } from "../generators/rewrites/apply.js";
import { EVERYTHING, type Support } from "../generators/space.js";
import { allNodes, type Case, inputsOf, opsOf } from "../graph/graph.js";
import { nodeLabel } from "../graph/text.js";
import { encodeModel } from "../onnx/encode.js";
import { curingSwitches, type Location, localize } from "../oracles/blame.js";
import { boundsText, elementText } from "../oracles/compare.js";
import { analyze } from "../oracles/envelopes.js";
import { differenceText, explain } from "../oracles/explain.js";
import type { Recipe } from "../oracles/recipe.js";
import { shrink } from "../oracles/shrink/shrink.js";
import { tidyNames } from "../oracles/shrink/structure.js";
import { judgeIfValid, shows, type Symptom, symptomOf } from "../oracles/symptom.js";
import type { Fault, Judgement, RunName } from "../oracles/verdict.js";
import { holds } from "../tensor/envelope.js";
import { range } from "../tensor/shape.js";
import { elementOf, sameType } from "../tensor/tensor.js";
import { failingGraph } from "./bucket.js";
import type { Finding } from "./finding.js";
import { causeOf, idOf } from "./signature.js";

export interface Failure {
  readonly subject: Case;
  readonly judgement: Judgement;
  /** How the generator made the pair. */
  readonly recipe?: Recipe;
  readonly support?: Support;
  /** Names the finding when it isn't shrunk. */
  readonly bucket?: string;
}

export interface TriageOptions {
  /** The budget counts compilations, not seconds, so that a seed gives the same findings on any machine. */
  readonly calls: number;
  readonly interrupted?: () => boolean;
  readonly onProgress?: (best: Recipe) => void;
}

export type Facts = Pick<Finding, "id" | "verdict" | "nodes" | "ops" | "config" | "message" | "judgedBy" | "shrunk" | "witness" | "values" | "flaky" | "blame">;

export interface Diagnosis {
  readonly facts: Facts;
  readonly subject: Case;
  readonly original: Case;
  /** For `precision`: the two runs that differ. */
  readonly between?: readonly [RunName, RunName];
}

const CONFIRMATIONS = 3;
const FLAKY_ATTEMPTS = 20;
/** A candidate that hangs or crashes costs a new process, and so this many calls of the budget. */
const DEATH_COST = 8;
const SHOWN_VALUES = 64;

const caseOf = ({ graph, inputs }: Recipe): Case => ({ model: graph, inputs });

/** Reruns in a fresh process. A failure that doesn't always repeat is measured. */
async function flakiness(repeats: () => Promise<boolean>, backend: Backend, isHang: boolean): Promise<Finding["flaky"]> {
  await backend.host.stop();
  let [failures, attempts] = [0, 0];
  while (attempts < (failures < attempts ? FLAKY_ATTEMPTS : CONFIRMATIONS) && !(isHang && failures > 0)) {
    attempts++;
    if (await repeats()) failures++;
  }
  return failures < attempts ? { failures, attempts, rate: failures / attempts } : undefined;
}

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
async function valuesOf({ model, inputs }: Case, { config, witness }: Fault, backend: Backend): Promise<Finding["values"]> {
  if (!witness || witness.size > SHOWN_VALUES) return undefined;
  const [outcome] = await backend.run([{ model: encodeModel(model), inputs: inputsOf(model, inputs), config, runs: 1 }]);
  const [actual, envelope] = [outcome.kind === "ran" && outcome.outputs.get(witness.output), analyze(model, inputs).envelopes.get(witness.output)];
  if (!actual || !envelope || !sameType(actual, envelope)) return undefined;
  return range(witness.size).map((at) => ({ actual: elementText(actual, at), ...boundsText(envelope, at), inside: holds(envelope, at, elementOf(actual, at)) }));
}

/** The search for the smallest graph that fails in one way. */
class Investigation {
  readonly symptom: Symptom;
  readonly optimizedOnly: boolean;
  #spent = 0;
  /** How often a candidate must pass before we believe it. */
  attempts = 1;

  constructor(
    readonly backend: Backend,
    readonly fault: Fault,
    readonly byTolerance: boolean,
  ) {
    this.symptom = symptomOf(fault);
    this.optimizedOnly = fault.config !== backend.configs[0];
  }

  async shown(subject: Case, options: { disable?: readonly string[]; timeoutSeconds?: number; config?: string } = {}): Promise<Fault | undefined> {
    const { config = this.symptom.config, ...rest } = options;
    for (let attempt = 0; attempt < this.attempts; attempt++) {
      const fault = await shows(subject, { ...this.symptom, config }, this.backend, { ...rest, byTolerance: this.byTolerance });
      this.#spent += fault && (fault.verdict === "hang" || fault.verdict === "crash") ? DEATH_COST : 1;
      if (fault) return fault;
    }
    return undefined;
  }

  /** Waiting out the whole deadline for every candidate would take minutes. */
  get #brief(): number | undefined {
    return this.symptom.verdict === "hang" ? Math.max(0.3, this.backend.timeoutSeconds / 15) : undefined;
  }

  async passesOf(subject: Case): Promise<string[]> {
    const fails = async (disable: readonly string[]): Promise<boolean> => (await this.shown(subject, { disable, timeoutSeconds: this.#brief })) !== undefined;
    return this.optimizedOnly ? curingSwitches(this.backend.switches, fails) : [];
  }

  /** So as not to slide into another bug, a candidate must keep the guilty operator, and be cured in the same way. */
  async shrunk(start: Case, { calls, interrupted, onProgress }: TriageOptions): Promise<Recipe> {
    const [passes, location] = [await this.passesOf(start), await localize(start, this.fault, this.backend)];
    const guilty = location && !location.hiddenByExposure && !this.optimizedOnly && !this.byTolerance && location.node.op !== "If" ? location.node.op : undefined;
    const cure = passes.length > 0 ? { disable: passes } : this.optimizedOnly && !this.byTolerance ? { config: this.backend.configs[0] } : undefined;
    const timeoutSeconds = this.#brief;
    const fails = async (candidate: Recipe): Promise<boolean> =>
      (!guilty || opsOf(candidate.graph).includes(guilty)) &&
      (await this.shown(caseOf(candidate), { timeoutSeconds })) !== undefined &&
      !(cure && (await this.shown(caseOf(candidate), { ...cure, timeoutSeconds })));
    this.#spent = 0;
    const budget = calls * this.attempts * (cure ? 1.5 : 1) * (/hang|crash/.test(this.symptom.verdict) ? 1.5 : 1);
    return shrink({ graph: start.model, inputs: start.inputs, steps: [] }, { fails, goesOn: () => this.#spent < budget && !interrupted?.(), onProgress });
  }
}

async function diagnoseFault({ subject: original, judgement, recipe, bucket }: Failure, backend: Backend, options: TriageOptions): Promise<Diagnosis> {
  const [first] = judgement.faults;
  const investigation = new Investigation(backend, first, judgement.judgedBy === "tolerance");
  const { symptom, optimizedOnly } = investigation;
  const alone = failingGraph(original, first);
  const flaky = await flakiness(async () => (await investigation.shown(alone)) !== undefined, backend, first.verdict === "hang");
  const repeats = flaky?.failures !== 0;
  if (flaky && repeats) investigation.attempts = Math.min(12, Math.ceil(4 / flaky.rate));

  let [subject, fault, shrunk] = [alone, first, false];
  if (repeats && options.calls > 0) {
    const best = await investigation.shrunk(alone, options);
    const smallest = caseOf(recipe ? tidyNames(best) : best);
    const again = await investigation.shown(smallest);
    if (again) [subject, fault, shrunk] = [smallest, again, true];
  }
  const passes = repeats ? await investigation.passesOf(subject) : [];
  const location = repeats ? await localize(subject, fault, backend, backend.greeting.comparesKernels) : undefined;
  const lone = subject.model.nodes.length === 1 ? subject.model.nodes[0] : undefined;
  const node = location?.node ?? lone;
  const cause = shrunk ? causeOf(subject, symptom, optimizedOnly, passes) : { label: [repeats ? (passes[0] ?? node?.op ?? "unshrunk") : "flaky"], key: [repeats ? bucket : "", symptom] };
  const facts: Facts = {
    id: idOf(fault.verdict, cause),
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
      kernel: location?.kernel,
      text: repeats ? blameText(fault.config, optimizedOnly, passes, location) : "It didn't repeat in a fresh process, so an earlier model may have left the damage.",
    },
  };
  return { facts, subject, original };
}

/** A given pair can't shrink and stay equivalent, so we look for a barrier of our own that has the same effect. */
function recipesFor({ subject, judgement, recipe }: Failure): Recipe[] {
  if (recipe) return [recipe];
  return [subject.model, subject.equivalent].flatMap((graph) => {
    const source = graph && explain({ ...subject, model: graph, equivalent: graph }, judgement.difference!)?.source;
    const steps = range(source ? 4 : 0).map((seed) => [{ rewrite: "concatSplitBarrier", at: source!.outputs[0], seed }]);
    return graph ? [...steps, []].map((own) => ({ graph, inputs: subject.inputs, steps: own })) : [];
  });
}

async function diagnosePrecision(failure: Failure, backend: Backend, { calls, interrupted, onProgress }: TriageOptions): Promise<Diagnosis> {
  const pairOf = (recipe: Recipe): Case => (recipe.steps.length > 0 ? applySteps(recipe, failure.support ?? EVERYTHING) : caseOf(recipe));
  const magnifier = explain(failure.subject, failure.judgement.difference!)?.magnifier.op;
  let spent = 0;
  const differs = async (subject: Case): Promise<Judgement | undefined> => {
    const judgement = await judgeIfValid(subject, backend);
    spent++;
    return judgement?.verdict === "precision" ? judgement : undefined;
  };
  const fails = async (recipe: Recipe): Promise<boolean> => (await differs(pairOf(recipe))) !== undefined;
  const flaky = await flakiness(async () => (await differs(failure.subject)) !== undefined, backend, false);
  let [subject, judgement] = [failure.subject, failure.judgement];
  for (const start of calls > 0 ? recipesFor(failure) : []) {
    if (!(await fails(start))) continue;
    const keepsMagnifier = allNodes(start.graph).some(({ op }) => op === magnifier);
    const stillFails = async (recipe: Recipe): Promise<boolean> => (!keepsMagnifier || opsOf(recipe.graph).includes(magnifier!)) && fails(recipe);
    const smallest = pairOf(await shrink(start, { fails: stillFails, goesOn: () => spent < calls && !interrupted?.(), onProgress }));
    const again = await differs(smallest);
    if (again) [subject, judgement] = [smallest, again];
    break;
  }
  const difference = judgement.difference!;
  const explanation = explain(subject, difference);
  const label = [...new Set([explanation?.source.op ?? "", explanation?.magnifier.op ?? ""])];
  const [{ config }, message] = [difference.runs[1], differenceText(difference, explanation)];
  const node = explanation && { op: explanation.source.op, output: explanation.source.outputs[0] };
  const facts: Facts = {
    id: idOf("precision", { label, key: label }),
    verdict: "precision",
    nodes: subject.model.nodes.length,
    ops: opsOf(subject.model),
    config,
    message,
    judgedBy: judgement.judgedBy,
    shrunk: subject !== failure.subject,
    flaky,
    blame: { kind: "rounding", config, passes: [], node, text: "Both results are legal: they differ by rounding alone." },
  };
  return { facts, subject, original: failure.subject, between: difference.runs };
}

export const diagnose = (failure: Failure, backend: Backend, options: TriageOptions): Promise<Diagnosis> =>
  (failure.judgement.verdict === "precision" ? diagnosePrecision : diagnoseFault)(failure, backend, options);
