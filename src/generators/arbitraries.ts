import { Arbitrary, type Random, Stream, Value } from "fast-check";
import type { Case } from "../graph/graph.js";
import type { Recipe } from "../oracles/recipe.js";
import { specimenOf } from "../edits/reducer.js";
import { candidatesOf, REDUCERS } from "../edits/shrink.js";
import { generateCase } from "./case.js";
import { applySteps } from "./rewrites/apply.js";
import type { CaseSpace } from "./space.js";

interface Context {
  readonly recipe: Recipe;
  /** What has been proposed on the way here. Shrinking never goes back to it. */
  readonly seen: ReadonlySet<string>;
}

/** Cases whose shrinks are our reducers' candidates. A pair shrinks through its recipe, and so stays equivalent. */
export class CaseArbitrary extends Arbitrary<Case> {
  constructor(
    readonly space: CaseSpace,
    readonly paired: boolean,
  ) {
    super();
  }

  generate(random: Random): Value<Case> {
    const seed = random.nextInt();
    // Only the mix tells indices apart.
    const { recipe } = generateCase(String(seed), this.space.size === "mixed" ? Math.abs(seed) : 0, this.space);
    return this.#valueOf({ recipe: this.paired ? recipe : { ...recipe, steps: [] }, seen: new Set() });
  }

  canShrinkWithoutContext(_value: unknown): _value is Case {
    return false;
  }

  shrink(_value: Case, context: unknown): Stream<Value<Case>> {
    return context ? new Stream(this.#shrinks(context as Context)) : Stream.nil();
  }

  *#shrinks({ recipe, seen: before }: Context): IterableIterator<Value<Case>> {
    const [specimen, seen] = [specimenOf(recipe), new Set(before)];
    for (const reducer of specimen ? REDUCERS : []) {
      for (const candidate of candidatesOf(specimen!, reducer, seen)) yield this.#valueOf({ recipe: candidate, seen });
    }
  }

  #valueOf(context: Context): Value<Case> {
    const { graph, inputs } = context.recipe;
    return new Value(this.paired ? applySteps(context.recipe, this.space.support) : { model: graph, inputs }, context);
  }
}
