import * as dynamo from "../blocks/dynamo.js";
import * as optimized from "../blocks/optimized.js";
import * as transformer from "../blocks/transformer.js";
import * as vision from "../blocks/vision.js";
import * as absorbed from "./absorbed.js";
import * as arithmetic from "./arithmetic.js";
import * as folding from "./folding.js";
import * as functions from "./functions.js";
import * as linear from "./linear.js";
import * as movement from "./movement.js";
import * as narrow from "./narrow.js";
import type { Pattern } from "./pattern.js";
import * as quantized from "./quantized.js";
import * as regrouping from "./regrouping.js";
import * as shapes from "./shapes.js";
import * as simplifications from "./simplifications.js";
import * as views from "./views.js";

export const PATTERNS: ReadonlyMap<string, Pattern> = new Map(
  Object.entries({
    ...absorbed,
    ...arithmetic,
    ...folding,
    ...functions,
    ...linear,
    ...movement,
    ...narrow,
    ...quantized,
    ...regrouping,
    ...shapes,
    ...simplifications,
    ...views,
    ...dynamo,
    ...optimized,
    ...transformer,
    ...vision,
  }).sort(([a], [b]) => (a < b ? -1 : 1)),
);
