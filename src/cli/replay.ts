import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { caseSource, corpusFolder, corpusSizeAt } from "../campaign/cases.js";
import { planned } from "../campaign/setup.js";
import { readStates, requireOwnGenerator, type State } from "../campaign/state.js";
import { type LoadedCase, loadCases } from "../cases/feed.js";
import { withBackend } from "../executor/backend.js";
import { readFinding } from "../findings/finding.js";
import { FINDING_FILE, findingFolders } from "../findings/store.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { graphText } from "../graph/text.js";
import { InputError } from "../tensor/input-error.js";
import { about } from "./check.js";
import {
  BACKEND_OPTIONS,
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
}

function stored(target: string, out: string): Replay {
  const given = basename(target) === FINDING_FILE ? dirname(target) : target;
  const folder = existsSync(given) || !existsSync(join(out, given)) ? given : join(out, given);
  if (!existsSync(folder)) throw new InputError(`${target}: it is neither a finding's folder nor SEED:INDEX`);
  const finding = existsSync(join(folder, FINDING_FILE)) ? readFinding(join(folder, FINDING_FILE)) : undefined;
  return {
    loaded: loadCases(folder, { note }),
    recorded: finding ? { backend: [finding.backend], strict: finding.verdict === "precision" } : {},
  };
}

/** The newest campaign of this seed in `out`. It and the findings there must be of our generator. */
function campaignOf(seed: string, index: number, out: string): State | undefined {
  if (!existsSync(out)) return undefined;
  const state = readStates(out).findLast(({ plan }) => plan.seed === seed);
  if (state) requireOwnGenerator(state.plan.generator, `${out}: the campaign of seed ${seed}`);
  for (const folder of state ? [] : findingFolders(out)) {
    const finding = readFinding(join(folder, FINDING_FILE));
    if (finding.seed === seed && finding.index === index) requireOwnGenerator(finding.generator, folder);
  }
  return state;
}

async function generated(seed: string, index: number, options: Options): Promise<Replay> {
  const out = options.out ?? DEFAULT_OUT;
  const found = campaignOf(seed, index, out);
  const state = SHAPING_OPTIONS.some((name) => options[name]) || (options.backend && !options.out) ? undefined : found;
  if (options.out !== undefined && !found) throw new InputError(`${out}: it holds no campaign of seed ${seed}`);
  const plan =
    state?.plan ??
    (
      await planned(
        requestOf({ ...options, backend: options.backend?.slice(0, 1) }),
        wishesOf({ ...options, seed }),
        note,
      )
    ).plan;
  const source = caseSource(plan, state?.settings.from, corpusFolder(out, plan));
  const { subject, recipe } = source(index, state ? corpusSizeAt(state, Math.floor(index / plan.shard.of)) : 0);
  note(
    `Case ${index} of seed ${seed} (generator ${GENERATOR_VERSION})${state ? `, with the options of the campaign in ${out}` : ""}`,
  );
  if (!options.json)
    print(
      `${graphText(subject.model, subject.inputs)}\nrewrites: ${recipe.steps.map(({ rewrite, at }) => `${rewrite} at ${at}`).join(", ")}\n`,
    );
  const { backend, python, configs } = state?.settings.request ?? {};
  return {
    loaded: [{ subject, answers: new Map() }],
    recorded:
      backend && !options.backend
        ? { backend: [backend], python, configs: configs && [...configs], strict: plan.strict }
        : {},
  };
}

export const replay: Verb = {
  usage: "replay <SEED:INDEX|FINDING>",
  help: "run one case of a campaign, or a saved finding, on one backend or several",
  options: [...BACKEND_OPTIONS, ...SHAPING_OPTIONS, "out", "strict", "json"],
  async run([target], given) {
    const [, seed, index] = (existsSync(target) ? undefined : /^(.+):(\d{1,15})$/.exec(target)) ?? [];
    const { loaded, recorded } =
      seed === undefined ? stored(target, given.out ?? DEFAULT_OUT) : await generated(seed, Number(index), given);
    const options = { ...recorded, ...given };
    const names = options.backend ?? ["ort"];
    let code = 0;
    for (const name of names) {
      try {
        await withBackend(requestOf({ ...options, backend: [name] }), async (backend) => {
          const label = options.json ? target : names.length > 1 ? backend.pinned : `${target} on ${backend.pinned}`;
          if (showResult(label, await resultOf(loaded, backend), backend, options)) code ||= 1;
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
