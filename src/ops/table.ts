import { MICROSOFT, qualified } from "../graph/domain.js";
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

const FILES = {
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

/** The files of each domain. */
const DOMAINS: Readonly<Record<string, readonly object[]>> = {
  "": Object.values(FILES),
  [MICROSOFT]: [],
};

/** An operator is exported from its file under its name within its domain. */
export const OPERATORS: ReadonlyMap<string, Operator> = new Map(
  Object.entries(DOMAINS)
    .flatMap(([domain, files]) =>
      files
        .flatMap((file) => Object.entries(file) as [string, Operator][])
        .filter(([name, operator]) => /^[A-Z]/.test(name) && "evaluate" in operator)
        .map(([name, operator]) => [qualified(domain, name), operator] as const),
    )
    .sort(([a], [b]) => (a < b ? -1 : 1)),
);

export const DRAWN_OPS: readonly string[] = [...OPERATORS].filter(([, { draw }]) => draw).map(([name]) => name);
