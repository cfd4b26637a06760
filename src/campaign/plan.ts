import { z } from "zod";
import { optionsSchema } from "../executor/host/greeting.js";
import { drawsSchema } from "../executor/options.js";
import { supportSchema } from "../executor/support.js";
import { isDrawable, KINDS } from "../generators/focus.js";
import { SIZES } from "../generators/space.js";
import { DRAWN_OPS } from "../ops/table.js";
import { DTYPES } from "../tensor/dtype.js";
import { changeSchema } from "./change.js";

export const MOST_NODES = 2000;

const strings = z.array(z.string()).readonly();

export const lureSchema = z
  .object({ kind: z.enum(KINDS), name: z.string(), setting: z.int().optional(), body: z.int().optional() })
  .refine(isDrawable, "this equifuzz doesn't have it");

const aimSchema = z.object({
  name: z.string(),
  lures: z.array(lureSchema).readonly(),
  repeats: z.number(),
  /** It is hit where one of these fires, or else where these lines run. */
  passes: strings.optional(),
  hunks: changeSchema.optional(),
});

export type Aim = z.infer<typeof aimSchema>;

/** All that decides what case an index stands for, and how it is judged. */
export const planSchema = z.object({
  generator: z.int(),
  seed: z.string().max(200),
  nodes: z.int().min(1).max(MOST_NODES),
  size: z.enum(SIZES).default("small"),
  ops: z.array(z.enum(DRAWN_OPS)).readonly().optional(),
  dtypes: z.array(z.enum(DTYPES)).readonly().optional(),
  focus: strings.optional(),
  exclude: strings.optional(),
  /** What each name of `focus`, and each part of `change`, has come to. */
  aims: z.array(aimSchema).min(1).optional(),
  /** The change to the compiler that the campaign is aimed at. */
  change: changeSchema.optional(),
  support: supportSchema.extend({ excluded: strings.optional() }),
  /** The opsets and element types that the baseline takes and the head doesn't. One plain model of each is run. */
  lost: z.array(z.object({ opset: z.int(), dtype: z.enum(DTYPES) })).optional(),
  /** The backend's options that are drawn for each case. */
  draws: drawsSchema.default([]),
  /** By pattern: the options that switch on the optional passes which it was written for. */
  patternOptions: z.record(z.string(), optionsSchema).optional(),
  /** The configurations that are drawn for each case. Without them, every case runs in all. */
  configs: z.object({ plainest: z.string(), weights: z.array(z.tuple([z.string(), z.number()])).min(1) }).optional(),
  /** Most cases go through the cheap stages only, so each entry of the atlas has a turn of its own, and runs then. */
  screens: z.boolean().optional(),
  strict: z.boolean(),
  /** The campaign takes every `of`th index, from `number` - 1 on. */
  shard: z.object({ number: z.int().min(1), of: z.int().min(1) }),
});

export type Plan = z.infer<typeof planSchema>;

export const indexAt = ({ shard }: Plan, position: number): number => position * shard.of + shard.number - 1;

export const positionOf = ({ shard }: Plan, index: number): number => Math.floor(index / shard.of);

/** The share of the cases that are aimed. A change may break more than it was meant for, which drawn cases show best. */
export const aimedShareOf = ({ focus }: Plan, kind: "drawn" | "small" = "small"): number =>
  focus ? 0.96 : kind === "drawn" ? 0.5 : 0.9;
