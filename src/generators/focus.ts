// Cases that are built around one operator, pattern or rewrite, or around what is known to fire a pass.
import { readsOf } from "../graph/graph.js";
import { DRAWN_OPS } from "../ops/table.js";
import { Rng } from "../tensor/rng.js";
import { isLong } from "../tensor/shape.js";
import { caterFor, exportersOpset } from "./case.js";
import { Drawing, type FedGraph } from "./graph.js";
import { largeDrawing } from "./large/drawing.js";
import type { LargeSketch } from "./large/sketch.js";
import { PATTERNS } from "./patterns/table.js";
import { applySteps } from "./rewrites/apply.js";
import { drawPair, drawUndoing, type Pair } from "./rewrites/draw.js";
import { REWRITES } from "./rewrites/table.js";
import { type CaseSpace, isLargeAt } from "./space.js";

export const KINDS = ["operator", "pattern", "rewrite"] as const;

/** What a graph is built around. With its seeds, it stands for one graph. */
export interface Lure {
  readonly kind: (typeof KINDS)[number];
  readonly name: string;
  /** Decides the opset, the element types and the edges. */
  readonly setting?: number;
  /** Decides the nodes and their data. */
  readonly body?: number;
}

export const isDrawable = ({ kind, name }: Lure): boolean =>
  kind === "operator" ? DRAWN_OPS.includes(name) : (kind === "pattern" ? PATTERNS : REWRITES).has(name);

export const isBlock = ({ kind, name }: Lure): boolean => kind === "pattern" && PATTERNS.get(name)!.isBlock === true;

/** One name of `--focus`, or one changed function. */
export interface Aim {
  readonly name: string;
  readonly lures: readonly Lure[];
  /** The share of its cases that begin with a lure's very graph, as too few others would reach it. */
  readonly repeats: number;
}

const NEAR_MISS_CHANCE = 0.35;
const SAME_SETTING_CHANCE = 0.8;
/** A second reader of an inner value keeps most passes away, so only a few cases may add one. */
const OPEN_CHANCE = 0.1;
const TRIES = { small: 300, large: 12 };

const drawSeed = (rng: Rng): number => rng.below(2 ** 30);

const seeded = (rng: Rng, lure: Lure): Required<Lure> => ({
  ...lure,
  setting: lure.setting ?? drawSeed(rng),
  body: lure.body ?? drawSeed(rng),
});

/** Another graph of the lure's kind, mostly in the same setting. */
export const redrawn = (rng: Rng, { kind, name, setting }: Lure): Required<Lure> =>
  seeded(rng, { kind, name, setting: rng.chance(SAME_SETTING_CHANCE) ? setting : undefined });

/** The rewrite that is applied to the drawn graph: for one that undoes another, that other. */
const firstStepOf = (name: string): string => REWRITES.get(name)!.undoes ?? name;

function addLure(drawing: Drawing, { kind, name }: Lure): boolean {
  if (kind === "operator") return drawing.addNode(name);
  if (kind === "pattern") return drawing.addPattern(name, drawing.rng.chance(NEAR_MISS_CHANCE));
  if (REWRITES.get(firstStepOf(name))!.ops) caterFor(drawing, firstStepOf(name));
  else drawing.fill();
  return drawing.sketch.nodes.length > 0;
}

function opsetFor(rng: Rng, lure: Lure, space: CaseSpace): number | undefined {
  const [own, [oldest, newest]] = [lure.kind === "pattern" && PATTERNS.get(lure.name)!.opsets, space.support.opsets];
  if (own && own[0] <= newest && own[1] >= oldest)
    return rng.between(Math.max(own[0], oldest), Math.min(own[1], newest));
  return isBlock(lure) ? exportersOpset(rng, space) : undefined;
}

function begun(lure: Required<Lure>, space: CaseSpace): Drawing | undefined {
  const rng = new Rng(`setting ${lure.setting}`);
  const drawing = new Drawing(rng, space, opsetFor(rng, lure, space));
  rng.reseed(`body ${lure.body}`);
  return addLure(drawing, lure) ? drawing : undefined;
}

/** Keeps further nodes from reading what has a reader. */
function seal({ sketch, shared }: Drawing): void {
  const read = new Set(sketch.nodes.flatMap(readsOf));
  const open = sketch.values.filter((value) => !read.has(value.name) || shared.includes(value));
  sketch.values.splice(0, Infinity, ...open);
}

/** Nothing if the pair has lost what it was built around. */
function finished(drawing: Drawing, { kind, name }: Lure): Pair | undefined {
  const [{ rng, space }, drawn] = [drawing, drawing.finish()];
  if (!drawn || (kind === "operator" && !drawn.graph.nodes.some(({ op }) => op === name))) return undefined;
  if (kind !== "rewrite") return drawPair(rng, drawn.graph, drawn.inputs, space);
  const draw = REWRITES.get(name)!.undoes ? drawUndoing : drawPair;
  const pair = draw(rng, drawn.graph, drawn.inputs, space, firstStepOf(name));
  return pair?.recipe.steps.some(({ rewrite }) => rewrite === name) ? pair : undefined;
}

/** The lure's own graph, with nothing after it, and with its rewrite alone. */
export function bareGraphOf(lure: Required<Lure>, space: CaseSpace): FedGraph | undefined {
  const drawing = begun(lure, space);
  if (lure.kind !== "rewrite") return drawing?.finish();
  const recipe = drawing && finished(drawing, lure)?.recipe;
  const subject = recipe && applySteps({ ...recipe, steps: recipe.steps.slice(0, 1) }, space.support);
  return subject && { graph: subject.equivalent!, inputs: subject.inputs };
}

function largeCaseAround(rng: Rng, lure: Lure, space: CaseSpace): Pair | undefined {
  let isAdded = false;
  const drawing = largeDrawing(rng, space, (own) => {
    if (lure.kind === "operator") (own.sketch as LargeSketch).aimAt(lure.name);
    isAdded = (lure.kind === "rewrite" && !REWRITES.get(firstStepOf(lure.name))!.ops) || addLure(own, lure);
  });
  return isAdded && drawing.sketch.data.some(({ shape }) => shape.some(isLong)) ? finished(drawing, lure) : undefined;
}

function smallCaseAround(rng: Rng, lure: Required<Lure>, space: CaseSpace): Pair | undefined {
  const drawing = begun(lure, space);
  if (!drawing) return undefined;
  drawing.rng.reseed(`rest ${drawSeed(rng)} ${drawSeed(rng)}`);
  if (lure.kind !== "operator" && !rng.chance(OPEN_CHANCE)) seal(drawing);
  drawing.fill();
  return finished(drawing, lure);
}

export function caseAround(rng: Rng, { lures, repeats }: Aim, space: CaseSpace, isLarge = false): Pair | undefined {
  let pair: Pair | undefined;
  for (let tries = 0; isLarge && !pair && tries < TRIES.large; tries++)
    pair = largeCaseAround(rng, rng.pick(lures), space);
  const draw = rng.chance(repeats) ? seeded : redrawn;
  for (let tries = 0; !pair && tries < TRIES.small; tries++)
    pair = smallCaseAround(rng, draw(rng, rng.pick(lures)), space);
  return pair;
}

/** A pure function of its arguments. Nothing for a case that is left free, as all are but for `share` of them. */
export function aimedCase(
  seed: string,
  index: number,
  space: CaseSpace,
  aims: readonly Aim[],
  share: number,
): Pair | undefined {
  const [rng, luring] = [new Rng(`${seed}:${index}:focus`), aims.filter(({ lures }) => lures.length > 0)];
  if (luring.length === 0 || !rng.chance(share)) return undefined;
  return caseAround(rng, rng.pick(luring), space, isLargeAt(index, space));
}
