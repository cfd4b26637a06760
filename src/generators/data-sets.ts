// Further data sets for one compiled model: new values, new sizes for symbolic dimensions, and earlier sets again.
import { dataPortsOf, dataSetFor, longHistoryOf } from "../edits/histories.js";
import { drawSizes, type Sizes, sizesIn } from "../edits/symbolic-sides.js";
import { type Case, type Graph, hasOpenSide, readsOf } from "../graph/graph.js";
import { caseOf, type Step } from "../oracles/recipe.js";
import { firstDisjoint } from "../tensor/envelope.js";
import type { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import { sameType, type Tensors } from "../tensor/tensor.js";
import { analysisOn, declaredOn } from "./declaring.js";
import { withForms } from "./forms.js";
import { applySteps } from "./rewrites/apply.js";
import { drawPair, type Pair } from "./rewrites/draw.js";
import type { CaseSpace } from "./space.js";
import { withSpellings } from "./spelling.js";
import { drawSymbols } from "./symbols.js";

const CHANCES = { symbolic: 0.25, newValues: 0.3, longHistory: 0.4 };
/** A program costs far more to compile than a model, so each gets further data sets, and up to so many with new values. */
const PROGRAM_SETS = 3;
const SYMBOL_TRIES = 4;
/** Past this, bounding a further data set costs as much as a new case. */
const MOST_ELEMENTS = 2 ** 13;

/** Whether the second graph follows each data set as the first does. A rewrite may hold for one size only. */
function staysEquivalent(model: Graph, equivalent: Graph, further: readonly Tensors[], space: CaseSpace): boolean {
  const agreesOn = (set: Tensors): boolean => {
    const [ours, theirs] = [model, equivalent].map((graph) => analysisOn(graph, set, space.support)?.envelopes);
    return model.outputs.every(({ name }) => {
      const [a, b] = [ours?.get(name), theirs?.get(name)];
      return a && (!b || (sameType(a, b) && firstDisjoint(a, b) < 0));
    });
  };
  // An input that a rewrite has made a constant no longer follows the data set.
  const [read, stillRead] = [model, equivalent].map(({ nodes }) => new Set(nodes.flatMap(readsOf)));
  return model.inputs.every(({ name }) => stillRead.has(name) || !read.has(name)) && further.every(agreesOn);
}

/** The case with these further data sets, if it is valid on each. */
function runningOn(subject: Case, further: readonly Tensors[], space: CaseSpace): Case | undefined {
  const sets = [subject.inputs, ...further.map((set) => new Map([...subject.inputs, ...set]))];
  const model = declaredOn(subject.model, sets, space.support);
  if (!model || !subject.equivalent) return model && { model, inputs: sets[0], earlier: sets };
  const equivalent = declaredOn(subject.equivalent, sets, space.support);
  return equivalent && staysEquivalent(model, equivalent, sets.slice(1), space)
    ? { model, equivalent, inputs: sets[0], earlier: sets }
    : undefined;
}

/** The graph's own symbolic sides, or only some of them, as one may be tied to a weight. */
function ownSymbols(rng: Rng, graph: Graph, inputs: Tensors, isWhole: boolean): { graph: Graph; sizes: Sizes } {
  const sizes = [...sizesIn(dataPortsOf(graph), inputs)];
  return { graph, sizes: new Map(isWhole ? sizes : rng.subset(sizes)) };
}

function withSymbols(rng: Rng, { recipe, subject: given }: Pair, space: CaseSpace): Pair | undefined {
  const { inputs } = recipe;
  const ports = dataPortsOf(recipe.graph);
  for (let tries = 0; tries < SYMBOL_TRIES; tries++) {
    const symbolic = ports.some(hasOpenSide)
      ? ownSymbols(rng, recipe.graph, inputs, tries === 0)
      : drawSymbols(rng, { graph: recipe.graph, inputs }, ports, space);
    if (!symbolic) return undefined;
    const { graph, sizes } = symbolic;
    const drawn = drawSizes(rng, sizes).map((own) => dataSetFor(rng, graph, inputs, own));
    let further = drawn.filter((set) => declaredOn(graph, [inputs, set], space.support));
    // A symbolic size of 1 that must broadcast is worth running, even if it can be no other.
    if (further.length === 0 && [...sizes.values()].every((size) => size === 1))
      further = [dataSetFor(rng, graph, inputs, sizes)];
    if (further.length === 0) continue;
    const pairBy = (steps: readonly Step[]): Pair | undefined => {
      const own = { graph, inputs, steps };
      const subject = runningOn(given.equivalent ? applySteps(own, space.support) : caseOf(own), further, space);
      return subject && { recipe: { graph: subject.model, inputs, steps }, subject };
    };
    const whole = pairBy(recipe.steps);
    if (whole || !given.equivalent) return whole;
    let best: Pair | undefined;
    for (const step of recipe.steps) best = pairBy([...(best?.recipe.steps ?? []), step]) ?? best;
    return best ?? pairBy(drawPair(rng, graph, inputs, space).recipe.steps.slice(0, 1));
  }
  return undefined;
}

function withFurtherSets(rng: Rng, pair: Pair, space: CaseSpace): Pair | undefined {
  const { model, equivalent, inputs, earlier } = pair.subject;
  // A graph that stands alone has been given its symbolic sides for the sake of other sizes.
  const share = !equivalent && model.inputs.some(hasOpenSide) ? 0 : rng.unit();
  const { isLifted } = space.support;
  if ((share > CHANCES.symbolic + CHANCES.newValues && !isLifted) || model.inputs.length === 0 || earlier?.length)
    return undefined;
  if ([...inputs.values(), ...model.constants.values()].reduce((sum, { data }) => sum + data.length, 0) > MOST_ELEMENTS)
    return undefined;
  const symbolic = share < CHANCES.symbolic && space.support.dynamicShapes ? withSymbols(rng, pair, space) : undefined;
  const withNewValues = (count: number): Case | undefined =>
    runningOn(
      pair.subject,
      range(count).map(() => dataSetFor(rng, model, inputs, new Map())),
      space,
    );
  const subject = symbolic?.subject ?? (isLifted ? withNewValues(PROGRAM_SETS) : undefined) ?? withNewValues(1);
  if (!subject) return undefined;
  const isLong = rng.chance(symbolic ? CHANCES.longHistory * (subject.earlier!.length - 1) : CHANCES.longHistory / 4);
  return {
    ...(symbolic ?? pair),
    subject: isLong ? { ...subject, earlier: longHistoryOf(rng, subject.earlier!) } : subject,
  };
}

/**
 * A further run costs far less than a compilation, so about half of the cases get some. What a file declares must hold
 * on them all, so a pair is given its forms here. A graph that stands alone keeps the one that it has.
 */
export function withDataSets(rng: Rng, pair: Pair, space: CaseSpace): Pair {
  const own = withFurtherSets(rng, pair, space) ?? pair;
  if (space.support.isLifted) return withSpellings(rng, own, space);
  return own.subject.equivalent ? { ...own, subject: withForms(rng, own.subject, space) } : own;
}
