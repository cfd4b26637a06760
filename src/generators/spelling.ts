// Draws how a program writes a case, for a backend that has a language.
import { specimenOf } from "../edits/reducer.js";
import type { Graph } from "../graph/graph.js";
import { ASPECTS, spelled, type Spelling } from "../graph/spelling.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import type { Rng } from "../tensor/rng.js";
import { Neighbourhood } from "./neighbours.js";
import type { Pair } from "./rewrites/draw.js";
import type { CaseSpace } from "./space.js";

/** Envelopes judge one graph by itself, so a second program is seldom worth its compilation. */
const PAIR_CHANCE = 0.1;
const REWRITTEN_CHANCE = 0.3;
/** Few operators have a method that writes in place, and the rest are copied anyway. */
const WRITES = [undefined, undefined, "unshared", "unshared", "assignment", ...ASPECTS.write] as const;
const EDITS = [0, 0, 1, 1, 2, 3];

/** Each case has a taste of its own, so that some are plain and some write everything in place. */
export function withMarks(rng: Rng, given: Graph, writes = rng.pick([0, 0.2, 0.6])): Graph {
  const [breaks, layouts] = [rng.pick([0, 0, 0, 0, 0.15]), rng.pick([0, 0.2, 0.6])];
  const marks: (readonly [string, Spelling])[] = [
    ...given.inputs.map(
      ({ name }) => [name, { passing: rng.chance(layouts) ? rng.pick(ASPECTS.passing) : undefined }] as const,
    ),
    ...given.nodes.map(({ outputs: [name] }) => {
      const spelling: Spelling = {
        way: rng.maybe(...ASPECTS.way),
        memory: rng.chance(writes) ? rng.pick(["operand", "operand", ...ASPECTS.memory]) : undefined,
        graphBreak: rng.chance(breaks) ? "before" : undefined,
        ...given.spellings?.get(name),
      };
      return [name, { ...spelling, write: spelling.memory && rng.pick(WRITES) }] as const;
    }),
  ];
  return marks.reduce((graph, [name, spelling]) => spelled(graph, name, spelling), given);
}

/** Mostly one of the pair's graphs, alone. A graph that has spellings keeps them. */
export function withSpellings(rng: Rng, { recipe, subject }: Pair, space: CaseSpace): Pair {
  const marked = (graph: Graph): Graph => (graph.spellings ? graph : withMarks(rng, graph));
  const { model, equivalent } = subject;
  if (equivalent && rng.chance(PAIR_CHANCE))
    return { recipe, subject: { ...subject, model: marked(model), equivalent: marked(equivalent) } };
  const isRewritten = equivalent && rng.chance(REWRITTEN_CHANCE);
  const plain = recipeOf({ ...subject, model: marked(isRewritten ? equivalent : model) });
  const [count, centre] = [rng.pick(EDITS), specimenOf(plain)];
  const own =
    centre && count > 0
      ? new Neighbourhood(centre, space, "").after(count, rng, { spelling: 1 }).specimen
      : (centre ?? plain);
  return { recipe: recipeOf(caseOf(own)), subject: caseOf(own) };
}
