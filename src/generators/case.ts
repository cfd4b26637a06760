import { InputError } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { isLong } from "../tensor/shape.js";
import { requestedCase } from "./drawings/table.js";
import { Drawing, takesBlocks } from "./graph.js";
import { drawnOpsOf } from "./grow.js";
import { largeDrawing } from "./large/drawing.js";
import { drawPair, drawUndoing, type Pair, PARTICULAR } from "./rewrites/draw.js";
import { REWRITES } from "./rewrites/table.js";
import { type CaseSpace, isLargeAt } from "./space.js";

export const rngOf = (seed: string, index: number): Rng => new Rng(`${seed}:${index}`);

/** Gives the graph what a rewrite needs. */
export function caterFor(drawing: Drawing, rewrite: string): void {
  const { ops, pattern } = REWRITES.get(rewrite)!;
  const allowed = ops!.filter((op) => drawing.space.ops?.includes(op) ?? true);
  for (let tries = 0; tries < 3 && allowed.length > 0; tries++) {
    if (pattern ? drawing.addPattern(pattern, false) : drawing.addNode(drawing.rng.pick(allowed))) return;
  }
}

/** A block costs several ordinary cases. */
const BLOCK_CHANCE = 0.07;
/** Optimizers go wrong where a graph nearly matches, and each way of nearly matching is rare. */
const NEAR_MISSES_CHANCE = 0.3;
/** Of the cases that favour no rewrite, these spell an operator out in the first graph, and fuse it in the second. */
const BACKWARDS_CHANCE = 0.05;

/** An If or a Loop has far more forms than any other operator. */
const CONTROL_CHANCE = 0.12;

function addControlFlow(drawing: Drawing): void {
  const op = drawing.rng.pick(["If", "If", "Loop", "Loop", "Loop"]);
  if (drawnOpsOf(drawing.space.support).includes(op)) drawing.addNode(op);
}

/** Exported models lag behind the spec, and spell out what later opsets have an operator for. */
export function exportersOpset(rng: Rng, { support: { opsets } }: CaseSpace): number {
  const usual = [11, 11, 12, 12, 13, 14, 17, 18].filter((opset) => opset >= opsets[0] && opset <= opsets[1]);
  return usual.length > 0 && rng.chance(0.7) ? rng.pick(usual) : rng.between(...opsets);
}

const TRIES = 60;

/** Nothing if the operators that were asked for make no long side. */
function largeCase(rng: Rng, space: CaseSpace): Pair | undefined {
  for (let tries = 0; tries < TRIES; tries++) {
    const favoured = rng.chance(0.12) ? rng.pick(PARTICULAR) : undefined;
    const drawing = largeDrawing(rng, space, (begun) =>
      favoured ? caterFor(begun, favoured) : rng.chance(0.25) && begun.addAnyPattern(),
    );
    const drawn = drawing.sketch.data.some(({ shape }) => shape.some(isLong)) && drawing.finish();
    if (drawn) return drawPair(rng, drawn.graph, drawn.inputs, space, favoured);
  }
  return undefined;
}

/** A pure function of its arguments. */
export function generateCase(seed: string, index: number, space: CaseSpace): Pair {
  const rng = rngOf(seed, index);
  const special = isLargeAt(index, space) ? largeCase(rng, space) : requestedCase(rng, space);
  if (special) return special;
  for (let tries = 0; tries < TRIES; tries++) {
    const hasBlock = takesBlocks(space) && rng.chance(BLOCK_CHANCE);
    const drawing = new Drawing(rng, space, hasBlock ? exportersOpset(rng, space) : undefined);
    if (hasBlock) drawing.addAnyBlock();
    else if (takesBlocks(space) && rng.chance(NEAR_MISSES_CHANCE)) drawing.addNearMisses();
    const isBegun = hasBlock || drawing.sketch.nodes.length > 0;
    const favoured = !isBegun && rng.chance(0.5) ? rng.pick(PARTICULAR) : undefined;
    if (favoured) caterFor(drawing, favoured);
    if (!isBegun && !space.ops && rng.chance(CONTROL_CHANCE)) addControlFlow(drawing);
    if (!isBegun && rng.chance(favoured ? 0.3 : 0.75)) drawing.addAnyPattern();
    drawing.fill();
    const drawn = drawing.finish();
    if (!drawn) continue;
    // An operator's parts exceed the nodes and operators that were asked for, as a block does.
    const backwards = takesBlocks(space) && rng.chance(favoured ? 0.5 : BACKWARDS_CHANCE);
    const undone = backwards ? drawUndoing(rng, drawn.graph, drawn.inputs, space, favoured ?? "spellOut") : undefined;
    return undone ?? drawPair(rng, drawn.graph, drawn.inputs, space, favoured);
  }
  throw new InputError("no graph can be built from these operators and types on this backend");
}
