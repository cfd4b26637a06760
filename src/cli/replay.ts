import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { caseSource, corpusFolder, corpusSizeAt } from "../campaign/cases.js";
import { optionsAt, runsAt } from "../campaign/conditions.js";
import { caseName, type CaseName, parseCaseName, requireOwnGenerator } from "../campaign/seeds.js";
import { planned } from "../campaign/setup.js";
import { generatorAt, type Plan, readStates, type State } from "../campaign/state.js";
import { type LoadedCase, loadCases } from "../cases/feed.js";
import { type Backend, withBackend } from "../executor/backend.js";
import { type BackendRequest } from "../executor/backends/definition.js";
import { isArithmetic } from "../executor/options.js";
import { readFinding } from "../findings/finding.js";
import { FINDING_FILE, findingFolders, readIfSound, type SavedFinding } from "../findings/store.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { dataSetsOf } from "../graph/graph.js";
import { graphText } from "../graph/text.js";
import { type BackendOptions } from "../oracles/runner.js";
import { InputError } from "../tensor/input-error.js";
import { about } from "./check.js";
import {
  BACKEND_OPTIONS,
  BUDGET_OPTIONS,
  budgetOf,
  DEFAULT_OUT,
  type Options,
  requestOf,
  SHAPING_OPTIONS,
  type Verb,
  wishesOf,
} from "./options.js";
import { complain, note, print } from "./output.js";
import { resultOf, showResult } from "./verdicts.js";

interface Replay {
  readonly loaded: readonly LoadedCase[];
  /** What the finding or the campaign ran with. The command line's own options win. */
  readonly recorded: Options;
  /** The backend's options. Another backend gets those that it has. */
  readonly set?: BackendOptions;
  /** The configurations that it ran in, which may be more than the usual ones. */
  readonly configs?: readonly string[];
}

function stored(target: string, out: string): Replay {
  const given = basename(target) === FINDING_FILE ? dirname(target) : target;
  const folder = existsSync(given) || !existsSync(join(out, given)) ? given : join(out, given);
  if (!existsSync(folder)) throw new InputError(`${target}: it is neither a finding's folder nor SEED:INDEX`);
  const finding = existsSync(join(folder, FINDING_FILE)) ? readFinding(join(folder, FINDING_FILE)) : undefined;
  return {
    loaded: loadCases(folder, { note }),
    recorded: finding ? { backend: [finding.backend], strict: finding.verdict === "precision" } : {},
    set: finding?.set,
    configs: finding && [finding.config],
  };
}

const drawnFor = (plan: Plan, index: number, set?: BackendOptions): Pick<Replay, "set" | "configs"> => ({
  set: optionsAt(plan, index, set),
  configs: runsAt(plan, index)?.map(({ config }) => config),
});

/** How a campaign ran one of its cases. */
function asRunBy({ plan, settings }: State, index: number, options: Options): Omit<Replay, "loaded"> {
  const { backend, python, configs, set } = settings.request;
  const own = { backend: [backend], python, configs: configs && [...configs], strict: plan.strict };
  return { recorded: options.backend ? {} : own, ...drawnFor(plan, index, set) };
}

/** The finding in `out` that began as this case, of the newest generator if the name has none. */
function originalIn(out: string, { seed, index, generator }: CaseName): SavedFinding | undefined {
  return findingFolders(out)
    .flatMap((path) => {
      const finding = readIfSound(path);
      const isIt =
        finding?.seed === seed && finding.index === index && finding.generator === (generator ?? finding.generator);
      return isIt ? { finding, path } : [];
    })
    .sort((a, b) => b.finding.generator - a.finding.generator)[0];
}

async function rebuilt({ seed, index }: CaseName, options: Options, out: string, state?: State): Promise<Replay> {
  const request = requestOf({ ...options, backend: options.backend?.slice(0, 1) });
  const plan = state?.plan ?? (await planned(request, wishesOf({ ...options, seed }), note)).plan;
  const source = caseSource(plan, state?.settings.from, corpusFolder(out, plan));
  const { subject, recipe } = source(index, state ? corpusSizeAt(state, Math.floor(index / plan.shard.of)) : 0);
  note(`Case ${caseName({ ...plan, index })}${state ? `, with the options of the campaign in ${out}` : ""}`);
  const steps = recipe.steps.map(({ rewrite, at }) => `${rewrite} at ${at}`);
  if (!options.json) print(`${graphText(subject.model, subject.inputs)}\nrewrites: ${steps.join(", ")}\n`);
  return {
    loaded: dataSetsOf(subject).map((inputs) => ({
      subject: { ...subject, inputs, earlier: undefined },
      answers: new Map(),
    })),
    ...(state ? asRunBy(state, index, options) : { recorded: {}, ...drawnFor(plan, index) }),
  };
}

async function generated(name: CaseName, options: Options): Promise<Replay> {
  const [{ seed, index }, out] = [name, options.out ?? DEFAULT_OUT];
  const states = existsSync(out) ? readStates(out).filter(({ plan }) => plan.seed === seed) : [];
  const found = states.findLast((state) => generatorAt(state, index) === (name.generator ?? generatorAt(state, index)));
  const known = name.generator ?? (found && generatorAt(found, index));
  const saved = existsSync(out) ? originalIn(out, { seed, index, generator: known }) : undefined;
  const generator = known ?? saved?.finding.generator ?? GENERATOR_VERSION;
  const followsFolder = !SHAPING_OPTIONS.some((option) => options[option]) && !(options.backend && !options.out);
  if (saved && followsFolder && existsSync(join(saved.path, "original"))) {
    note(`Case ${caseName({ seed, index, generator })}, as it is stored in ${saved.path}`);
    const loaded = loadCases(join(saved.path, "original"), { note });
    if (!options.json) print(`${graphText(loaded[0].subject.model, loaded[0].subject.inputs)}\n`);
    const isPlanned = found?.plan.generator === generator;
    return { ...(isPlanned ? asRunBy(found, index, options) : stored(saved.path, out)), loaded };
  }
  requireOwnGenerator({ seed, index, generator });
  if (options.out !== undefined && !found) throw new InputError(`${out}: it holds no campaign of seed ${seed}`);
  return rebuilt(name, options, out, followsFolder ? found : undefined);
}

/** Opens a backend with those of the recorded options and configurations that it has, under the command line's. */
async function withReplaying(
  request: BackendRequest,
  { set = {}, configs = [] }: Replay,
  use: (backend: Backend) => Promise<void>,
): Promise<void> {
  const fuller = await withBackend(request, async (backend) => {
    const { options, extraConfigs } = backend.greeting;
    const kept = Object.entries(set).filter(([key]) => isArithmetic(key) || Object.hasOwn(options, key));
    const extra = request.configs ? [] : configs.filter((config) => Object.hasOwn(extraConfigs, config));
    if (kept.length + extra.length === 0) return use(backend);
    return {
      ...request,
      set: { ...Object.fromEntries(kept), ...request.set },
      configs: [...backend.configs, ...extra],
    };
  });
  if (fuller) await withBackend(fuller, use);
}

export const replay: Verb = {
  usage: "replay <SEED:INDEX[@GENERATOR]|FINDING>",
  help: "run one case of a campaign, or a saved finding, on one backend or several",
  options: [...BACKEND_OPTIONS, ...SHAPING_OPTIONS, ...BUDGET_OPTIONS, "out", "strict", "json"],
  async run([target], given) {
    const named = existsSync(target) ? undefined : parseCaseName(target);
    const replayed = named ? await generated(named, given) : stored(target, given.out ?? DEFAULT_OUT);
    const { loaded, recorded } = replayed;
    const options = { ...recorded, ...given };
    const names = options.backend ?? ["ort"];
    let code = 0;
    for (const name of names) {
      try {
        await withReplaying(requestOf({ ...options, backend: [name] }), replayed, async (backend) => {
          const label = options.json ? target : names.length > 1 ? backend.pinned : `${target} on ${backend.pinned}`;
          if (showResult(label, await resultOf(loaded, backend, budgetOf(options)), backend, options)) code ||= 1;
        });
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        complain((about(target, error) as Error).message);
        code = 2;
      }
    }
    return code;
  },
};
