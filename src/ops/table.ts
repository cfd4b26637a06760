import * as activation from "./activation.js";
import * as binary from "./binary.js";
import * as convolution from "./convolution.js";
import * as creation from "./creation.js";
import * as cropping from "./cropping.js";
import * as elementary from "./elementary.js";
import * as gridSample from "./grid-sample.js";
import * as indexing from "./indexing.js";
import * as linear from "./linear.js";
import * as normalization from "./normalization.js";
import type { Operator } from "./operator.js";
import * as pooling from "./pooling.js";
import * as quantization from "./quantization.js";
import * as ranking from "./ranking.js";
import * as reduction from "./reduction.js";
import * as resampling from "./resampling.js";
import * as shaping from "./shaping.js";

const FAMILIES = {
  activation,
  binary,
  convolution,
  creation,
  cropping,
  elementary,
  gridSample,
  indexing,
  linear,
  normalization,
  pooling,
  quantization,
  ranking,
  reduction,
  resampling,
  shaping,
};

/** Every export of a family that is spelled like an ONNX name, with a capital, is that operator. */
export const OPERATORS: ReadonlyMap<string, Operator> = new Map(
  Object.values(FAMILIES)
    .flatMap((family) => Object.entries(family) as [string, Operator][])
    .filter(([name]) => /^[A-Z]/.test(name))
    .sort(([a], [b]) => (a < b ? -1 : 1)),
);

export const DRAWN_OPS: readonly string[] = [...OPERATORS].filter(([, { draw }]) => draw).map(([name]) => name);
