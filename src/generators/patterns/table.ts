import * as optimized from "../blocks/optimized.js";
import * as transformer from "../blocks/transformer.js";
import * as vision from "../blocks/vision.js";
import * as arithmetic from "./arithmetic.js";
import * as functions from "./functions.js";
import * as linear from "./linear.js";
import * as movement from "./movement.js";
import * as narrow from "./narrow.js";
import type { Pattern } from "./pattern.js";
import * as quantized from "./quantized.js";
import * as regrouping from "./regrouping.js";
import * as simplifications from "./simplifications.js";

export const PATTERNS: ReadonlyMap<string, Pattern> = new Map(
  Object.entries({
    ...arithmetic,
    ...functions,
    ...linear,
    ...movement,
    ...narrow,
    ...quantized,
    ...regrouping,
    ...simplifications,
    ...optimized,
    ...transformer,
    ...vision,
  }).sort(([a], [b]) => (a < b ? -1 : 1)),
);
