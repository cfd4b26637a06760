// An option whose value is a list of passes to run, written as "B,A,C".
import type { BackendOptions, OptionValue } from "../oracles/runner.js";
import type { Rng } from "../tensor/rng.js";
import type { Greeting } from "./host/greeting.js";

/** Each pass with the chance that it is drawn. Those of one phase may run in any order. */
export type Phases = readonly Readonly<Record<string, number>>[];

type Specs = Pick<Greeting, "options">;

export const passesIn = (list: OptionValue): string[] =>
  String(list)
    .split(",")
    .map((pass) => pass.trim())
    .filter(Boolean);

export const passesOfPhases = (phases: Phases = []): string[] => phases.flatMap(Object.keys);

export const drawnList = (phases: Phases, rng: Rng): string =>
  phases.flatMap((phase) => rng.shuffled(Object.keys(phase).filter((pass) => rng.chance(phase[pass])))).join();

export const isPassList = (key: string, { options }: Specs): boolean => options[key]?.phases !== undefined;

/** The passes that these options ask for. */
export const listedPasses = (options: BackendOptions, specs: Specs): string[] =>
  Object.entries(options).flatMap(([key, value]) => (isPassList(key, specs) ? passesIn(value) : []));

/** The same options, whose lists keep only some of their passes. */
export const withPassesKept = (
  options: BackendOptions,
  specs: Specs,
  keeps: (pass: string) => boolean,
): BackendOptions =>
  Object.fromEntries(
    Object.entries(options).map(([key, value]) => [
      key,
      isPassList(key, specs) ? passesIn(value).filter(keeps).join() : value,
    ]),
  );
