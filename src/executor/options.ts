// A backend's own options: those that the user sets, and those that a campaign draws for each case.
import { z } from "zod";
import { type Profile, profileSchema } from "../ops/profile.js";
import type { BackendOptions, OptionValue } from "../oracles/runner.js";
import { InputError } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { suggestion } from "../tensor/suggestion.js";
import { type Greeting, type OptionSpec, phasesSchema } from "./host/greeting.js";
import { drawnList, passesIn, passesOfPhases, type Phases } from "./pass-lists.js";

/** `--set` keys with this prefix change the profile of the backend's arithmetic, and never reach the backend. */
const ARITHMETIC = "arithmetic.";

export const isArithmetic = (key: string): boolean => key.startsWith(ARITHMETIC);

export const choicesOf = (spec: OptionSpec): readonly OptionValue[] | undefined =>
  spec.values ?? (typeof spec.default === "boolean" ? [false, true] : undefined);

export const optionsText = (options: BackendOptions): string =>
  Object.entries(options)
    .map(([key, value]) => `${key}=${value}`)
    .join(", ");

const BOOLEANS: Readonly<Record<string, string>> = {
  1: "true",
  on: "true",
  yes: "true",
  0: "false",
  off: "false",
  no: "false",
};

function checkedList(key: string, given: OptionValue, phases: Phases): string {
  const [passes, known] = [passesIn(given), passesOfPhases(phases)];
  const unknown = passes.find((pass) => !known.includes(pass));
  if (unknown !== undefined)
    throw new InputError(
      `--set ${key}: there is no pass "${unknown}".${suggestion(unknown, known) || ` It takes ${known.join(", ")}`}`,
    );
  return passes.join();
}

function typed(key: string, given: OptionValue, spec: OptionSpec): OptionValue {
  if (spec.phases) return checkedList(key, given, spec.phases);
  const [text, choices] = [String(given).trim(), choicesOf(spec)];
  const lower = text.toLowerCase();
  const spelled = typeof spec.default === "boolean" && Object.hasOwn(BOOLEANS, lower) ? BOOLEANS[lower] : lower;
  const value = choices
    ? choices.find((choice) => String(choice).toLowerCase() === spelled)
    : typeof spec.default === "string"
      ? text
      : Number(text || NaN);
  if (value === undefined || Number.isNaN(value))
    throw new InputError(`--set ${key}: it takes ${choices?.join(", ") ?? "a number"}, not "${text}"`);
  return value;
}

/** The user's options for the backend itself, each of its declared type. */
export function checkedOptions(set: BackendOptions, { name, options }: Greeting): BackendOptions {
  const keys = Object.keys(options);
  const entries = Object.entries(set)
    .filter(([key]) => !isArithmetic(key))
    .map(([key, given]) => {
      if (keys.includes(key)) return [key, typed(key, given, options[key])] as const;
      const hint = keys.length === 0 ? " It has none." : suggestion(key, keys) || ` It has ${keys.join(", ")}`;
      throw new InputError(`--set: ${name} has no option "${key}".${hint}`);
    });
  return Object.fromEntries(entries);
}

/** The declared profile with the user's changes. The value `none` takes a key out. */
export function profileOf(set: BackendOptions, declared?: Profile): Profile | undefined {
  const changes = Object.entries(set).filter(([key]) => isArithmetic(key));
  if (changes.length === 0) return declared;
  const changed = (old: unknown, [key, ...rest]: string[], value: unknown): object => {
    const { [key]: inner, ...others } = (typeof old === "object" ? { ...old } : {}) as Record<string, unknown>;
    if (rest.length > 0) return { ...others, [key]: changed(inner, rest, value) };
    return value === "none" ? others : { ...others, [key]: key === "accumulating" ? String(value).split(",") : value };
  };
  let profile: unknown = declared;
  for (const [key, given] of changes) {
    profile = changed(
      profile,
      key.slice(ARITHMETIC.length).split("."),
      Number.isNaN(Number(given)) ? given : Number(given),
    );
    const { error } = profileSchema.safeParse(profile);
    if (error) throw new InputError(`--set ${key}: ${error.issues[0].message}`);
  }
  return profile as Profile;
}

/** For each option that is drawn: how often, and the values besides its default or the passes for its list. */
export const drawsSchema = z.array(
  z.object({
    key: z.string(),
    chance: z.number(),
    values: z.array(z.union([z.string(), z.number(), z.boolean()])),
    phases: phasesSchema.optional(),
  }),
);

export type Draws = z.infer<typeof drawsSchema>;

/** What the user or an optimizing configuration has set isn't drawn. The least optimized one keeps its own values. */
export function drawsOf({ options, configs, configOptions }: Greeting, set: BackendOptions): Draws {
  const optimizing = Object.entries(configOptions).flatMap(([name, own]) => (name === configs[0] ? [] : [own]));
  const fixed = [set, ...optimizing].flatMap(Object.keys);
  return Object.entries(options)
    .map(([key, spec]) => ({
      key,
      chance: spec.drawn,
      values: (choicesOf(spec) ?? []).flatMap((value, at) =>
        value === spec.default ? [] : Array<OptionValue>(spec.weights?.[at] ?? 1).fill(value),
      ),
      ...(spec.phases && { phases: spec.phases }),
    }))
    .filter(({ key, chance, values, phases }) => chance > 0 && (values.length > 0 || phases) && !fixed.includes(key));
}

export function drawnOptions(draws: Draws, seed: string, index: number): BackendOptions {
  if (draws.length === 0) return {};
  const rng = new Rng(`${seed}:${index}:options`);
  return Object.fromEntries(
    draws
      .filter(({ chance }) => rng.chance(chance))
      .map(({ key, values, phases }) => [key, phases ? drawnList(phases, rng) : rng.pick(values)]),
  );
}
