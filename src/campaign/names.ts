// What the names of `--focus` and `--exclude` stand for.
import type { Backend } from "../executor/backend.js";
import type { Greeting } from "../executor/host/greeting.js";
import { passesOfPhases } from "../executor/pass-lists.js";
import type { Lure } from "../generators/focus.js";
import { PATTERNS } from "../generators/patterns/table.js";
import { REWRITES } from "../generators/rewrites/table.js";
import { DRAWN_OPS } from "../ops/table.js";
import { InputError } from "../tensor/input-error.js";
import { suggestion } from "../tensor/suggestion.js";

export interface Named {
  readonly kind: Lure["kind"] | "pass";
  readonly name: string;
}

const listablePassesOf = ({ options }: Greeting): string[] =>
  Object.values(options).flatMap(({ phases }) => passesOfPhases(phases));

const passesOf = (greeting: Greeting): string[] => [
  ...new Set([...greeting.passes, ...greeting.switches, ...listablePassesOf(greeting)]),
];

/** A pass that runs at several levels has L1 or L2 after its name. */
const withoutLevel = (pass: string): string => pass.replace(/L\d$/, "");

export function namesOf(greeting: Greeting): Named[] {
  const tables = {
    operator: DRAWN_OPS,
    pattern: PATTERNS.keys(),
    rewrite: REWRITES.keys(),
    pass: new Set([...passesOf(greeting), ...passesOf(greeting).map(withoutLevel)]),
  };
  return Object.entries(tables).flatMap(([kind, names]) => [...names].map((name) => ({ kind, name }) as Named));
}

/** In the tables' order. Letter case matters only where it tells two things apart, as `Attention` from `attention`. */
export function resolved(flag: string, words: readonly string[] = [], { greeting, request }: Backend): Named[] {
  const all = namesOf(greeting);
  const chosen = words.flatMap((word) => {
    const alike = all.filter(({ name }) => name.toLowerCase() === word.toLowerCase());
    const exact = alike.filter(({ name }) => name === word);
    if (alike.length > 0) return exact.length > 0 ? exact : alike[0];
    const hint = suggestion(
      word,
      all.map(({ name }) => name),
    );
    throw new InputError(
      `${flag}: "${word}" is no operator, pattern or rewrite, and no pass of ${request.backend}.${hint}`,
    );
  });
  return all.filter((named) => chosen.includes(named));
}

export const passesAmong = (all: readonly Named[], greeting: Greeting): string[] =>
  all.flatMap(({ kind, name }) =>
    passesOf(greeting).filter((pass) => kind === "pass" && [pass, withoutLevel(pass)].includes(name)),
  );

/** Those of the excluded passes that the backend must be told to switch off. */
export function switchesFor(passes: readonly string[], { greeting, switches, request }: Backend): string[] {
  const stuck = passes.find((pass) => !switches.includes(pass) && !listablePassesOf(greeting).includes(pass));
  if (stuck !== undefined) throw new InputError(`--exclude: ${request.backend} can't switch ${stuck} off`);
  return passes.filter((pass) => switches.includes(pass));
}
