// What a host says of its backend in its first frame. docs/plug-ins.md describes each key.
import { z } from "zod";
import { DRAWING_NAMES } from "../../generators/drawings/table.js";
import { type LanguageName, LANGUAGES } from "../../lifters/table.js";
import { profileSchema } from "../../ops/profile.js";
import { placeSchema } from "../../oracles/evidence.js";
import { COMMON_DTYPES, type DType, DTYPES } from "../../tensor/dtype.js";
import { InputError } from "../../tensor/input-error.js";
import { codeOfferSchema } from "../code.js";
import { asOptimizer } from "./optimizer-greeting.js";

const value = z.union([z.string(), z.number(), z.boolean()]);
export const optionsSchema = z.record(z.string(), value).readonly();

const names = z.array(z.string()).readonly();
/** A type that we don't know is never generated, so it does no harm. */
const dtypes = names.transform((all) => all.filter((name): name is DType => DTYPES.includes(name as DType)));

const pattern = z.string().transform((source, context) => {
  try {
    return new RegExp(source, "g");
  } catch {
    context.addIssue("it is not a regular expression");
    return z.NEVER;
  }
});

export const phasesSchema = z.array(z.record(z.string().regex(/^[^\s,]+$/), z.number().min(0).max(1)));

const optionSchema = z.object({
  default: value,
  help: z.string().default(""),
  /** All that it takes. Otherwise, any value of the default's type. */
  values: z.array(value).min(1).readonly().optional(),
  /** The share of a campaign's cases that get another value than the default. */
  drawn: z.number().min(0).max(1).default(0),
  /** For each of `values`: how many shares of those cases get it. */
  weights: z.array(z.int().min(0).max(100)).optional(),
  /** It is a list of these passes, each drawn by its chance. Those of one phase are drawn in any order. */
  phases: phasesSchema.optional(),
  /** The passes that run only with another value than the default. */
  enables: names.optional(),
  /** With another value than the default, threads may add in any order. */
  races: z.boolean().optional(),
});

const greetingSchema = z.object({
  name: z.coerce.string(),
  version: z.coerce.string(),
  /** It is given programs in this language, and no ONNX models. */
  language: z.enum(Object.keys(LANGUAGES) as LanguageName[]).optional(),
  /** Least optimized first. */
  configs: names.refine(({ length }) => length > 0, "there must be at least one"),
  /** Further ones, which run when they are named. A campaign draws each by its weight, where those of `configs` have 1. */
  extraConfigs: z.record(z.string(), z.number().min(0)).default({}),
  /** The weights of those of `configs` that don't have 1. */
  configWeights: z.record(z.string(), z.number().min(0)).default({}),
  /** By configuration: the options in which it departs from their defaults. */
  configOptions: z.record(z.string(), optionsSchema).default({}),
  options: z.record(z.string(), optionSchema).default({}),
  /** Options under which it is exact where it otherwise isn't by design, each with what it then does. */
  lossy: z.array(z.object({ cure: optionsSchema, text: z.string() })).default([]),
  /** Switches whose passes are inexact by design, each with what it does. */
  lossyPasses: z.record(z.string(), z.string()).default({}),
  arithmetic: profileSchema.optional(),
  /** By listed pass: what it changes in the arithmetic. */
  passArithmetic: z.record(z.string(), profileSchema).default({}),
  /** Its cheap stages end at `until`. A campaign goes further where a listed pass changed the graph, and for `share` of the rest. */
  screening: z
    .object({
      until: placeSchema,
      share: z.number().min(0).max(1),
      failsEarly: z.boolean().optional(),
      importSeconds: z.number().positive().optional(),
    })
    .optional(),

  /** Its API promises that a run leaves its inputs alone, and the outputs of earlier runs. */
  keepsInputs: z.boolean().optional(),
  keepsOutputs: z.boolean().optional(),

  opsets: z.tuple([z.number(), z.number().nullable()]).readonly().optional(),
  /** The default is all that a plug-in of release 1 can know. */
  dtypes: dtypes.prefault(COMMON_DTYPES),
  /** Further types that it takes inside a model. */
  innerDtypes: dtypes.prefault([]),
  domains: names.default([]),
  dynamicShapes: z.boolean().default(true),
  /** It refuses so many single attributes that those are worth probing too. */
  refusesTraits: z.boolean().optional(),

  passes: names.default([]),
  /** What `disable` can switch off: passes, and rules inside them. The more specific come first. */
  switches: names.default([]),
  noise: z.array(pattern).default([]),
  /** By pass: the patterns that lead to it, of those that are drawn only on request. */
  aims: z.record(z.string(), names).default({}),
  /** By kind of case: the share of the drawn ones that it asks for. */
  drawings: z.partialRecord(z.enum(DRAWING_NAMES), z.number().min(0).max(1)).optional(),
  /** Logging its passes takes many compilations. */
  logsSlowly: z.boolean().default(false),
  /** A model comes out of it, and no values. */
  optimizes: z.boolean().default(false),
  comparesKernels: z.boolean().default(false),
  /** Its jobs run in a fork of the process that loaded it, so a fresh process costs next to nothing. */
  forks: z.boolean().default(false),
  givesEvidence: z.boolean().default(false),
  listsKernels: z.boolean().default(false),
  /** Present if the host can give coverage of Python's code or the plug-in's own, whether or not that is being collected. */
  code: codeOfferSchema.optional(),
  /** The shared libraries that hold the compiler's code. */
  libraries: names.default([]),

  timeoutSeconds: z.number().positive().optional(),
  /** How many compilations a campaign may spend on shrinking one finding. */
  shrinkCalls: z.int().min(0).optional(),
  /** Python for `repro.py`. It defines `build(model, ...)`, whose further parameters `takes` names. */
  repro: z.object({
    source: z.string(),
    takes: names.default([]),
    requirements: names.default([]),
    /** By option: more source, for when it isn't at its default. */
    extras: z.record(z.string(), z.string()).default({}),
  }),
});

export type Greeting = z.output<typeof greetingSchema>;
export type OptionSpec = z.output<typeof optionSchema>;
export type Declarations = z.input<typeof greetingSchema>;

export function readGreeting(json: unknown): Greeting {
  const { data, error } = greetingSchema.safeParse(json);
  if (error) throw new InputError(`${error.issues[0].path.join(".")} is wrong: ${error.issues[0].message}`);
  const used = [...Object.values(data.configOptions), ...data.lossy.map(({ cure }) => cure)].flatMap(Object.keys);
  const undeclared = used.find((key) => !Object.hasOwn(data.options, key));
  if (undeclared !== undefined) throw new InputError(`it uses the option ${undeclared}, which \`options\` lacks`);
  return data.optimizes ? asOptimizer(data) : data;
}
