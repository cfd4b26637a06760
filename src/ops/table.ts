import { MICROSOFT, qualified } from "../graph/domain.js";
import * as activation from "./activation.js";
import * as attention from "./attention.js";
import * as binary from "./binary.js";
import { type Composed, completed } from "./composition.js";
import * as control from "./control.js";
import * as casting from "./casting.js";
import * as convolution from "./convolution.js";
import * as creation from "./creation.js";
import * as cropping from "./cropping.js";
import * as elementary from "./elementary.js";
import * as gated from "./gated.js";
import * as gridSample from "./grid-sample.js";
import * as indexing from "./indexing.js";
import * as linear from "./linear.js";
import * as linearAttention from "./linear-attention.js";
import * as losses from "./losses.js";
import { MICROSOFT_FILES } from "./microsoft/files.js";
import * as simplifiedNorm from "./microsoft/simplified-norm.js";
import * as normalization from "./normalization.js";
import type { Operator } from "./operator.js";
import * as pooling from "./pooling.js";
import * as prefixes from "./prefixes.js";
import * as quantization from "./quantization.js";
import * as ranking from "./ranking.js";
import * as recurrent from "./recurrent.js";
import * as reduction from "./reduction.js";
import * as resampling from "./resampling.js";
import * as sampling from "./sampling.js";
import * as selection from "./selection.js";
import * as sequences from "./sequences.js";
import * as shaping from "./shaping.js";
import * as signal from "./signal.js";

const FILES = {
  activation,
  attention,
  binary,
  casting,
  control,
  convolution,
  creation,
  cropping,
  elementary,
  gated,
  gridSample,
  indexing,
  linear,
  linearAttention,
  losses,
  normalization,
  pooling,
  prefixes,
  quantization,
  ranking,
  recurrent,
  reduction,
  resampling,
  sampling,
  selection,
  sequences,
  shaping,
  signal,
  simplifiedNorm,
};

/** The files of each domain. */
const DOMAINS: Readonly<Record<string, readonly object[]>> = {
  "": Object.values(FILES),
  [MICROSOFT]: MICROSOFT_FILES,
};

/** An operator is exported from its file under its name within its domain. */
const DEFINITIONS = Object.entries(DOMAINS).flatMap(([domain, files]) =>
  files
    .flatMap((file) => Object.entries(file) as [string, Operator | Composed][])
    .filter(([name, definition]) => /^[A-Z]/.test(name) && ("evaluate" in definition || "body" in definition))
    .map(([name, definition]) => [qualified(domain, name), definition] as const),
);

const operators = new Map<string, Operator>();
for (const [op, definition] of DEFINITIONS.sort(([a], [b]) => (a < b ? -1 : 1)))
  operators.set(op, completed(definition, operators));

export const OPERATORS: ReadonlyMap<string, Operator> = operators;

export const DRAWN_OPS: readonly string[] = [...OPERATORS].filter(([, { draw }]) => draw).map(([name]) => name);
