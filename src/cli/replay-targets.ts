// What the operands of `replay` stand for: findings, cases, a campaign's findings, or a case that is named by its seed.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { caseSource, corpusFolder, corpusSizeAt } from "../campaign/cases.js";
import { optionsAt, runsAt } from "../campaign/conditions.js";
import { recordedFor } from "../campaign/recorded-code.js";
import { caseName, type CaseName, parseCaseName, requireOwnGenerator } from "../campaign/seeds.js";
import { planned } from "../campaign/setup.js";
import { generatorAt, hasState, type Plan, readStates, type State } from "../campaign/state.js";
import { loadCases } from "../cases/feed.js";
import { readFinding } from "../findings/finding.js";
import { type Replay, replayOf } from "../findings/replay.js";
import { FINDING_FILE, findingFolders, readIfSound, type SavedFinding } from "../findings/store.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { dataSetsOf } from "../graph/graph.js";
import { graphText } from "../graph/text.js";
import type { BackendOptions } from "../oracles/runner.js";
import { InputError } from "../tensor/input-error.js";
import { DEFAULT_OUT, type Options, requestOf, SHAPING_OPTIONS, wishesOf } from "./options.js";
import { note, print } from "./output.js";

export interface Target extends Replay {
  /** What the finding or the campaign ran on, unless the command line names a backend. */
  readonly recorded?: {
    readonly folder: string;
    readonly backend: string;
    readonly python?: string;
    readonly configs?: readonly string[];
  };
}

function folderOf(operand: string, out: string): string {
  const given = basename(operand) === FINDING_FILE ? dirname(operand) : operand;
  return existsSync(given) || !existsSync(join(out, given)) ? given : join(out, given);
}

/** The findings in the folder that `operand` names, unless it names one case. */
export function findingsUnder(operand: string): string[] | undefined {
  const isCase = ["model.onnx", FINDING_FILE].some((name) => existsSync(join(operand, name)));
  if (isCase || !existsSync(`${operand}/`)) return undefined;
  const found = findingFolders(operand);
  if (found.length === 0 && !hasState(operand))
    throw new InputError(`${operand}: the folder has no model.onnx, and no findings`);
  return found;
}

function stored(operand: string, options: Options): Target {
  const folder = folderOf(operand, options.out ?? DEFAULT_OUT);
  if (!existsSync(folder)) throw new InputError(`${operand}: it is neither a finding's folder nor SEED:INDEX`);
  const finding = existsSync(join(folder, FINDING_FILE)) ? readFinding(join(folder, FINDING_FILE)) : undefined;
  const loaded = loadCases(folder, { note });
  if (!finding) return { loaded };
  const code = options.backend ? { backend: finding.backend } : recordedFor(folder, finding.backend, options, note);
  return { ...replayOf(finding, loaded), recorded: { folder, ...code } };
}

const drawnFor = (plan: Plan, index: number, set?: BackendOptions): Pick<Replay, "set" | "configs"> => ({
  set: optionsAt(plan, index, set),
  configs: runsAt(plan, index)?.map(({ config }) => config),
});

/** How the campaign in `folder` ran one of its cases. */
function asRunBy({ plan, settings }: State, index: number, folder: string): Omit<Target, "loaded"> {
  const { backend, python, configs, set, disable } = settings.request;
  return {
    recorded: { folder, backend, python, configs },
    strict: plan.strict,
    disable,
    ...drawnFor(plan, index, set),
  };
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

async function rebuilt({ seed, index }: CaseName, options: Options, out: string, state?: State): Promise<Target> {
  const request = requestOf({ ...options, backend: options.backend?.slice(0, 1) });
  const fresh = state ? undefined : await planned(request, wishesOf({ ...options, seed }), note);
  const { plan } = state ?? fresh!;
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
    ...(state ? asRunBy(state, index, out) : { disable: fresh!.request.disable, ...drawnFor(plan, index) }),
  };
}

async function generated(name: CaseName, options: Options): Promise<Target> {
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
    return { ...(isPlanned ? asRunBy(found, index, out) : stored(saved.path, options)), loaded, finding: undefined };
  }
  requireOwnGenerator({ seed, index, generator });
  if (options.out !== undefined && !found) throw new InputError(`${out}: it holds no campaign of seed ${seed}`);
  return rebuilt(name, options, out, followsFolder ? found : undefined);
}

export async function targetOf(operand: string, options: Options): Promise<Target> {
  const named = existsSync(operand) ? undefined : parseCaseName(operand);
  return named ? generated(named, options) : stored(operand, options);
}
