// With --strict, a legal difference is a finding too. It needs both runs, so it shrinks as a pair.
import { type Backend, withBackend } from "../executor/backend.js";
import { applySteps } from "../generators/rewrites/apply.js";
import { EVERYTHING, type Support } from "../generators/space.js";
import { allNodes, type Case, opsOf } from "../graph/graph.js";
import { differenceText, explain } from "../oracles/explain.js";
import { caseOf, type Recipe } from "../oracles/recipe.js";
import { shrink } from "../edits/shrink.js";
import type { BackendOptions } from "../oracles/runner.js";
import { judgeIfValid } from "../oracles/symptom.js";
import type { Judgement } from "../oracles/verdict.js";
import { range } from "../tensor/shape.js";
import type { Diagnosis } from "./diagnosis.js";
import type { Cause, Facts } from "./finding.js";
import { idOf } from "./id.js";
import { flakiness } from "./investigation.js";
import type { Shrinking } from "./reduction.js";

/** Two legal runs that differ. */
export interface Disagreement {
  readonly subject: Case;
  readonly judgement: Pick<Judgement, "difference" | "judgedBy">;
  readonly options: BackendOptions;
  /** How the generator made the pair, and with what. */
  readonly recipe?: Recipe;
  readonly support?: Support;
}

/** Disagreements count as one if the same operator magnifies their rounding. */
export function roundingCause({ subject, judgement }: Pick<Disagreement, "subject" | "judgement">): Cause {
  const ops = [explain(subject, judgement.difference!)?.magnifier.op ?? ""];
  return { label: ops, message: "", ops };
}

/** A given pair can't shrink and stay equivalent, so we look for a barrier of our own that has the same effect. */
function recipesFor({ subject, judgement, recipe }: Disagreement): Recipe[] {
  if (recipe) return [recipe];
  return [subject.model, subject.equivalent].flatMap((graph) => {
    const source = graph && explain({ ...subject, model: graph, equivalent: graph }, judgement.difference!)?.source;
    const steps = range(source ? 4 : 0).map((seed) => [
      { rewrite: "concatSplitBarrier", at: source!.outputs[0], seed },
    ]);
    return graph ? [...steps, []].map((own) => ({ graph, inputs: subject.inputs, steps: own })) : [];
  });
}

export async function diagnosePrecision(
  failure: Disagreement,
  backend: Backend,
  { calls, interrupted }: Shrinking,
): Promise<Diagnosis> {
  const pairOf = (recipe: Recipe): Case =>
    recipe.steps.length > 0 ? applySteps(recipe, failure.support ?? EVERYTHING) : caseOf(recipe);
  const cause = roundingCause(failure);
  const [magnifier] = cause.label;
  const { options } = failure;
  let spent = 0;
  const differs = async (subject: Case): Promise<Judgement | undefined> => {
    const judgement = await judgeIfValid(subject, backend, { options });
    spent++;
    return judgement?.verdict === "precision" ? judgement : undefined;
  };
  const fails = async (recipe: Recipe): Promise<boolean> => (await differs(pairOf(recipe))) !== undefined;
  let [subject, judgement] = [failure.subject, failure.judgement];
  for (const start of calls > 0 ? recipesFor(failure) : []) {
    if (!(await fails(start))) continue;
    const keepsMagnifier = allNodes(start.graph).some(({ op }) => op === magnifier);
    const stillFails = async (recipe: Recipe): Promise<boolean> =>
      (!keepsMagnifier || opsOf(recipe.graph).includes(magnifier)) && fails(recipe);
    const smallest = pairOf(
      await shrink(start, { fails: stillFails, goesOn: () => spent < calls && !interrupted?.() }),
    );
    const again = await differs(smallest);
    if (again) [subject, judgement] = [smallest, again];
    break;
  }
  const flaky = await withBackend(backend.request, (fresh) =>
    flakiness(async () => (await judgeIfValid(subject, fresh, { options }))?.verdict === "precision"),
  );
  const difference = judgement.difference!;
  const explanation = explain(subject, difference);
  const label = [...new Set([explanation?.source.op ?? "", explanation?.magnifier.op ?? ""])];
  const [{ config }, message] = [difference.runs[1], differenceText(difference, explanation)];
  const node = explanation && { op: explanation.source.op, output: explanation.source.outputs[0] };
  const facts: Facts = {
    id: idOf("precision", { ...cause, label }),
    cause,
    verdict: "precision",
    nodes: subject.model.nodes.length,
    ops: opsOf(subject.model),
    config,
    message,
    judgedBy: judgement.judgedBy,
    shrunk: subject !== failure.subject,
    flaky,
    blame: {
      kind: "rounding",
      config,
      passes: [],
      options: Object.keys(options).length > 0 ? options : undefined,
      node,
      text: "Both results are legal: they differ by rounding alone.",
    },
  };
  return { facts, subject, between: difference.runs };
}
