import { drawSaturate } from "../../ops/casting.js";
import { drawGrid } from "../../ops/grids.js";
import { TYPES } from "../../tensor/dtype.js";
import { need } from "../builder.js";
import { NARROW_DTYPES } from "../narrow-types.js";
import { any, onFloats } from "./pattern.js";

const MOVING = ["Transpose", "Reshape", "Identity", "Squeeze", "Unsqueeze", "Flatten"];

/** Down to a narrow type and up again. An optimizer that cancels the pair loses a rounding and a saturation. */
export const narrowAndBack = onFloats([0, 4], (b, x) => {
  const dtype = b.dtype(NARROW_DTYPES);
  need(b.setting.dtypes.includes(dtype));
  const grid = dtype !== "bfloat16" && b.rng.chance(0.6) ? drawGrid(b, dtype, x.dtype) : undefined;
  const saturate = drawSaturate(b, dtype);
  const narrow = grid
    ? b.op("QuantizeLinear", [x, ...grid], saturate)
    : b.op("Cast", [x], { to: TYPES[dtype].code, ...saturate });
  const moved = b.rng.chance(0.5) ? any(b, MOVING, narrow) : narrow;
  return grid ? b.op("DequantizeLinear", [moved, ...grid]) : b.op("Cast", [moved], { to: TYPES[x.dtype].code });
});
