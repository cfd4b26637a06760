// What `--focus` and `--exclude` make of a plan.
import type { Backend } from "../executor/backend.js";
import type { Greeting } from "../executor/host/greeting.js";
import { drawnOptions, type Draws, drawsOf } from "../executor/options.js";
import { passesOfPhases } from "../executor/pass-lists.js";
import { type Aim, caseAround, type Lure } from "../generators/focus.js";
import { PATTERNS } from "../generators/patterns/table.js";
import { REWRITES } from "../generators/rewrites/table.js";
import { DRAWN_OPS } from "../ops/table.js";
import { InputError } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { suggestion } from "../tensor/suggestion.js";
import type { Plan } from "./state.js";
import { Survey } from "./survey.js";

interface Named {
  readonly kind: Lure["kind"] | "pass";
  readonly name: string;
}

const listablePassesOf = ({ options }: Greeting): string[] =>
  Object.values(options).flatMap(({ phases }) => passesOfPhases(phases));

function namesOf(greeting: Greeting): Named[] {
  const { passes, switches, aliases } = greeting;
  const tables = {
    operator: DRAWN_OPS,
    pattern: PATTERNS.keys(),
    rewrite: REWRITES.keys(),
    pass: new Set([...passes, ...switches, ...listablePassesOf(greeting), ...Object.values(aliases)]),
  };
  return Object.entries(tables).flatMap(([kind, names]) => [...names].map((name) => ({ kind, name }) as Named));
}

/** In the tables' order. Letter case matters only where it tells two things apart, as `Attention` from `attention`. */
function resolved(flag: string, words: readonly string[] = [], { greeting, request }: Backend): Named[] {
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

/** A name may stand for one pass at several places. */
function passesNamed(name: string, { aliases }: Greeting): string[] {
  const places = Object.keys(aliases).filter((pass) => aliases[pass] === name);
  return places.length > 0 ? places : [name];
}

const passesAmong = (all: readonly Named[], greeting: Greeting): string[] =>
  all.flatMap(({ kind, name }) => (kind === "pass" ? passesNamed(name, greeting) : []));

const withChances = (
  phases: NonNullable<Draws[number]["phases"]>,
  chanceOf: (pass: string, own: number) => number,
): typeof phases =>
  phases.map((phase) => Object.fromEntries(Object.entries(phase).map(([pass, own]) => [pass, chanceOf(pass, own)])));

/** The draws under which `passes` always run, and nothing else is drawn. */
function drawsFor(passes: readonly string[], { greeting, set }: Backend): Draws {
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

/** A pass in focus is always drawn, and an excluded one never. */
function redirected(draws: Draws, focused: readonly string[], excluded: readonly string[], backend: Backend): Draws {
  const forced = drawsFor(focused, backend);
  const chanceOf = (pass: string, own: number): number =>
    focused.includes(pass) ? 1 : excluded.includes(pass) ? 0 : own;
  const usual = draws.map((draw) => ({
    ...draw,
    chance: forced.some(({ key }) => key === draw.key) ? 1 : draw.chance,
    phases: draw.phases && withChances(draw.phases, chanceOf),
  }));
  return [...usual, ...forced.filter((draw) => !draws.some(({ key }) => key === draw.key))];
}

/** Those of the excluded passes that the backend must be told to switch off. */
function switchesFor(passes: readonly string[], { greeting, switches, request }: Backend): string[] {
  const stuck = passes.find((pass) => !switches.includes(pass) && !listablePassesOf(greeting).includes(pass));
  if (stuck !== undefined) throw new InputError(`--exclude: ${request.backend} can't switch ${stuck} off`);
  return passes.filter((pass) => switches.includes(pass));
}

function aimAt(lure: Lure, plan: Plan, { request }: Backend): Aim {
  const aim = { name: lure.name, lures: [lure], repeats: 0 };
  if (caseAround(new Rng("focus"), aim, plan)) return aim;
  throw new InputError(
    `--focus: no graph with ${lure.name} can be built for ${request.backend}, of these nodes, operators and types`,
  );
}

/** The aim at a pass, and the drawn configurations in which it runs. */
async function aimAtPass(
  name: string,
  plan: Plan,
  backend: Backend,
  note: (line: string) => void,
): Promise<[Aim, string[]]> {
  const passes = passesNamed(name, backend.greeting);
  const options = { ...backend.set, ...drawnOptions(drawsFor(passes, backend), plan.seed, 0) };
  note(`Looking for graphs on which ${name} fires`);
  const survey = new Survey(backend, plan, { name, passes }, options, note);
  const aim = await survey.aim();
  if (!aim)
    throw new InputError(
      `--focus: ${name} fired on none of the graphs that were tried. Give --focus the operators that it matches`,
    );
  return [aim, await survey.configsOf(aim, plan.configs?.weights.map(([config]) => config) ?? [])];
}

export interface Aimed {
  readonly plan: Plan;
  /** The passes that the backend is to switch off. */
  readonly disable?: readonly string[];
}

/** `given` has the user's own words in `focus` and `exclude`. */
export async function aimed(given: Plan, backend: Backend, note: (line: string) => void): Promise<Aimed> {
  if (!given.focus && !given.exclude) return { plan: given };
  const [focus, exclude] = [resolved("--focus", given.focus, backend), resolved("--exclude", given.exclude, backend)];
  const [focused, excluded] = [focus, exclude].map((all) => passesAmong(all, backend.greeting));
  const clash =
    focus.find((named) => exclude.some(({ name }) => name === named.name))?.name ??
    focused.find((pass) => excluded.includes(pass));
  if (clash !== undefined) throw new InputError(`${clash} is given to both --focus and --exclude`);
  const disable = switchesFor(excluded, backend);
  const namesIn = (all: readonly Named[]): string[] | undefined =>
    all.length > 0 ? [...new Set(all.map(({ name }) => name))] : undefined;
  const plan: Plan = {
    ...given,
    focus: namesIn(focus),
    exclude: namesIn(exclude),
    support: { ...given.support, excluded: namesIn(exclude.filter(({ kind }) => kind !== "pass")) },
    draws: redirected(given.draws, focused, excluded, backend),
  };
  const [aims, firing]: [Aim[], string[]] = [[], []];
  for (const { kind, name } of focus) {
    const [aim, configs] =
      kind === "pass"
        ? await aimAtPass(name, plan, backend, note)
        : [aimAt({ kind, name }, plan, backend), plan.configs?.weights.map(([config]) => config) ?? []];
    aims.push(aim);
    firing.push(...configs);
  }
  const configs =
    plan.configs && firing.length > 0
      ? { ...plan.configs, weights: plan.configs.weights.filter(([config]) => firing.includes(config)) }
      : plan.configs;
  return {
    plan: { ...plan, aims: aims.length > 0 ? aims : undefined, configs },
    disable: disable.length > 0 ? disable : undefined,
  };
}
