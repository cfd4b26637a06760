import { signatureOf, versionsOf } from "../graph/signature.js";
import type { Drawn, Span, Value } from "../ops/draft.js";
import { handlesContainers, subjectTypes } from "../ops/kin.js";
import { unpacked } from "../ops/sequences.js";
import { DRAWN_OPS, OPERATORS } from "../ops/table.js";
import { type DType, isFloat } from "../tensor/dtype.js";
import { tightShare } from "../tensor/tightness.js";
import { elementCount, need } from "./builder.js";
import { MOST_ELEMENTS, type Sketch } from "./sketch.js";
import { refusedTypes, type Support, takesVendorOps } from "./space.js";

const TIGHT_ENOUGH = 0.85;

export interface Growth {
  /** The type that new inputs mostly have. */
  readonly dtype: DType;
  /** Whether loose results are let through. */
  readonly loose: boolean;
  /** Whether results may have a type that the case doesn't list, because the user asked for their operators. */
  readonly anyResult: boolean;
}

const STANDARD_OPS = DRAWN_OPS.filter((op) => versionsOf(op).some(({ vendor }) => !vendor));

export const drawnOpsOf = (support: Support): readonly string[] => (takesVendorOps(support) ? DRAWN_OPS : STANDARD_OPS);

const isUniform = ({ envelope: { lo } }: Value): boolean => lo.length > 3 && lo.every((value) => value === lo[0]);

/** Gives up on results that are too large, or that would hide a wrong value. */
export function needUseful(sketch: Sketch, results: readonly Value[], { loose, anyResult }: Growth): void {
  for (const result of results) {
    need(result.shape.length <= 5 && (elementCount(result) <= MOST_ELEMENTS || sketch.has("large")));
    need(sketch.setting.dtypes.includes(result.dtype) || (anyResult && sketch.support.dtypes.includes(result.dtype)));
    need(elementCount(result) > 0 || sketch.has("empty"));
    need(loose || tightShare(result.envelope) >= (sketch.has("nonFinite") ? 0.6 : TIGHT_ENOUGH));
    need(loose || !isUniform(result) || sketch.rng.chance(0.3));
  }
}

/** A value to build on: mostly a recent one of the graph, and otherwise a new input. */
export function subjectFor(
  sketch: Sketch,
  dtypes: readonly DType[],
  growth: Growth,
  ranks: Span = [0, 5],
  span?: Span,
): Value {
  const { rng } = sketch;
  const fitting = sketch.data.filter(
    ({ dtype, shape }) => dtypes.includes(dtype) && shape.length >= ranks[0] && shape.length <= ranks[1],
  );
  if (fitting.length > 0 && rng.chance(span ? 0.7 : 0.93)) return rng.chance(0.6) ? fitting.at(-1)! : rng.pick(fitting);
  const allowed = dtypes.filter((dtype) => sketch.setting.dtypes.includes(dtype));
  // Starting afresh too readily would leave the graph in pieces, with few neighbours to fuse.
  need(allowed.length > 0 && (sketch.nodes.length === 0 || fitting.length > 0 || growth.anyResult || rng.chance(0.35)));
  const floats = allowed.filter(isFloat);
  const dtype = allowed.includes(growth.dtype)
    ? growth.dtype
    : rng.pick(floats.length > 0 && rng.chance(0.5) ? floats : allowed);
  return sketch.fed(dtype, sketch.shape(ranks), span);
}

/** Adds a drawn node, and whatever turns its results into tensors. */
export const addDrawn = (sketch: Sketch, op: string, drawn: Drawn): Value[] =>
  sketch.add(op, drawn, true).map((result) => unpacked(sketch, result));

/** Adds one node of `op`, if the draw works out. */
export function drawNode(sketch: Sketch, op: string, growth: Growth): Value[] | undefined {
  const operator = OPERATORS.get(op)!;
  const signature = signatureOf(op, sketch.opset);
  const refused = signature ? refusedTypes(sketch.support, signature) : [];
  const dtypes = subjectTypes(op, sketch.opset).filter((dtype) => !refused.includes(dtype));
  // A dozen operators that always draw would otherwise put a sequence into every third case.
  const isWanted = growth.anyResult || sketch.has("containers") || !handlesContainers(op);
  if (dtypes.length === 0 || !isWanted) return undefined;
  return sketch.attempt(() => {
    const drawn = operator.draw!(
      sketch,
      subjectFor(sketch, dtypes, growth, operator.takes?.ranks, operator.takes?.span),
    );
    need(drawn);
    const results = addDrawn(sketch, op, drawn);
    needUseful(sketch, results, growth);
    return results;
  });
}
