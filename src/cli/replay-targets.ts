// What the operands of `replay` stand for: findings, cases, a campaign's findings, or a case that is named by its seed.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Start } from "../campaign/aims.js";
import type { ReadyCase } from "../campaign/cases.js";
import { optionsAt, runsAt } from "../campaign/conditions.js";
import { caseOfCampaign, kindOf } from "../campaign/rebuilding.js";
import { recordedFor } from "../campaign/recorded-code.js";
import { caseName, type CaseName, parseCaseName, requireOwnGenerator } from "../campaign/seeds.js";
import { planned } from "../campaign/planning.js";
import { newState } from "../campaign/setup.js";
import { generatorAt, hasState, readStates, type State } from "../campaign/state.js";
import { loadCases } from "../cases/feed.js";
import { readFinding } from "../findings/finding.js";
import { type Replay, replayOf } from "../findings/replay.js";
import { FINDING_FILE, findingFolders, readIfSound, type SavedFinding } from "../findings/store.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { dataSetsOf } from "../graph/graph.js";
import { graphText } from "../graph/text.js";
import { InputError } from "../tensor/input-error.js";
import { DEFAULT_OUT, type Options, requestOf, SHAPING_OPTIONS, switchOf, wishesOf, workersOf } from "./options.js";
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
  return { ...replayOf({ finding, path: folder }, loaded), recorded: { folder, ...code } };
}

const conditionsOf = ({ options, runs }: Pick<ReadyCase, "options" | "runs">): Pick<Replay, "set" | "configs"> => ({
  set: options,
  configs: runs?.map(({ config }) => config),
});

/** How the campaign in `folder` ran its cases. */
function asRunBy({ plan, settings }: State, folder: string): Omit<Target, "loaded"> {
  const { backend, python, configs, disable } = settings.request;
  return { recorded: { folder, backend, python, configs }, strict: plan.strict, disable };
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

/** The campaign that these flags would start. */
async function unstarted(seed: string, options: Options): Promise<readonly [State, readonly Start[]]> {
  const given = requestOf({ ...options, backend: options.backend?.slice(0, 1) });
  const guidance = { coverage: switchOf(options, "coverage"), workers: workersOf({}) };
  const { plan, backend, request, starts } = await planned(given, wishesOf({ ...options, seed }), note, guidance);
  const settings = { request, shrink: false, guided: switchOf(options, "guided") ?? true, failOnFindings: false };
  return [newState(plan, settings, backend), starts];
}

async function rebuilt({ seed, index }: CaseName, options: Options, out: string, state?: State): Promise<Target> {
  const [campaign, starts] = state ? [state] : await unstarted(seed, options);
  const ready = await caseOfCampaign(campaign, index, note, state ? { out } : { starts });
  const [{ plan, settings }, { subject, recipe, origin }] = [campaign, ready];
  note(`Case ${caseName({ ...plan, index })}${state ? `, with the options of the campaign in ${out}` : ""}`);
  const steps = recipe.steps.map(({ rewrite, at }) => `${rewrite} at ${at}`);
  const made = origin ? `made from ${origin.group}, by the edits: ${origin.edits.join(", ")}\n` : "";
  if (!options.json) print(`${graphText(subject.model, subject.inputs)}\n${made}rewrites: ${steps.join(", ")}\n`);
  return {
    loaded: dataSetsOf(subject).map((inputs) => ({
      subject: { ...subject, inputs, earlier: undefined },
      answers: new Map(),
    })),
    ...(state ? asRunBy(state, out) : { disable: settings.request.disable }),
    ...conditionsOf(ready),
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
    // A neighbour has its entry's options, which the finding has too.
    if (found?.plan.generator !== generator || kindOf(found, index) === "neighbour")
      return { ...stored(saved.path, options), loaded, finding: undefined };
    const drawn = {
      options: optionsAt(found.plan, index, found.settings.request.set),
      runs: runsAt(found.plan, index),
    };
    return { ...asRunBy(found, out), ...conditionsOf(drawn), loaded };
  }
  requireOwnGenerator({ seed, index, generator });
  if (options.out !== undefined && !found) throw new InputError(`${out}: it holds no campaign of seed ${seed}`);
  return rebuilt(name, options, out, followsFolder ? found : undefined);
}

export async function targetOf(operand: string, options: Options): Promise<Target> {
  const named = existsSync(operand) ? undefined : parseCaseName(operand);
  return named ? generated(named, options) : stored(operand, options);
}
