// The draws of a backend's options that switch its optional passes on or off.
import type { Backend } from "../executor/backend.js";
import { drawnOptions, type Draws, drawsOf } from "../executor/options.js";
import { passesOfPhases } from "../executor/pass-lists.js";
import type { BackendOptions } from "../oracles/runner.js";

/** Those that run only under an option. */
export const optionalPassesOf = ({ greeting }: Backend): string[] =>
  Object.values(greeting.options).flatMap(({ phases, enables = [] }) => [...passesOfPhases(phases), ...enables]);

const withChances = (
  phases: NonNullable<Draws[number]["phases"]>,
  chanceOf: (pass: string, own: number) => number,
): typeof phases =>
  phases.map((phase) => Object.fromEntries(Object.entries(phase).map(([pass, own]) => [pass, chanceOf(pass, own)])));

/** The draws under which `passes` always run, and nothing else is drawn. */
export function drawsFor(passes: readonly string[], { greeting, set }: Backend): Draws {
  const wanted = Object.entries(greeting.options)
    .filter(([, { phases, enables = [] }]) =>
      [...passesOfPhases(phases), ...enables].some((pass) => passes.includes(pass)),
    )
    .map(([key, spec]) => [key, { ...spec, drawn: 1 }] as const);
  return drawsOf({ ...greeting, options: Object.fromEntries(wanted) }, set).map((draw) => ({
    ...draw,
    phases: draw.phases && withChances(draw.phases, (pass) => Number(passes.includes(pass))),
  }));
}

export function patternOptionsOf(backend: Backend, excluded: readonly string[] = []): Record<string, BackendOptions> {
  const optional = optionalPassesOf(backend).filter((pass) => !excluded.includes(pass));
  const patternsOf = (pass: string): readonly string[] => backend.greeting.aims[pass] ?? [];
  const entries = [...new Set(optional.flatMap(patternsOf))].map((pattern) => {
    const passes = optional.filter((pass) => patternsOf(pass).includes(pattern));
    return [pattern, drawnOptions(drawsFor(passes, backend), pattern, 0)] as const;
  });
  return Object.fromEntries(entries);
}

/** `wanted` are drawn for at least this share of the cases, and `excluded` never. */
export function redirected(
  draws: Draws,
  { wanted, share, excluded = [] }: { wanted: readonly string[]; share: number; excluded?: readonly string[] },
  backend: Backend,
): Draws {
  const forced = drawsFor(wanted, backend).map((draw) => ({ ...draw, chance: share }));
  const chanceOf = (pass: string, own: number): number =>
    excluded.includes(pass) ? 0 : wanted.includes(pass) ? 1 : own;
  const usual = draws.map((draw) => ({
    ...draw,
    chance: forced.some(({ key }) => key === draw.key) ? Math.max(share, draw.chance) : draw.chance,
    phases: draw.phases && withChances(draw.phases, chanceOf),
  }));
  return [...usual, ...forced.filter((draw) => !draws.some(({ key }) => key === draw.key))];
}
