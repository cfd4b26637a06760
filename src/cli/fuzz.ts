import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Start } from "../campaign/aims.js";
import { Campaign } from "../campaign/campaign.js";
import { saveCodeMap } from "../campaign/code-map.js";
import { takeModels } from "../campaign/corpus.js";
import { Ledger, relink } from "../campaign/ledger.js";
import { lockFolder } from "../campaign/lock.js";
import { requireOwnCode } from "../campaign/recorded-code.js";
import { type Described, type Guidance, planned } from "../campaign/planning.js";
import { knownRecords } from "../campaign/records.js";
import { followCode, newState, takeUp } from "../campaign/setup.js";
import { archiveState, readState, type State } from "../campaign/state.js";
import { withBackend } from "../executor/backend.js";
import { familyOf, Known } from "../findings/known.js";
import { readBytes } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";
import { commandLine } from "./invocation.js";
import {
  BACKEND_OPTIONS,
  BASELINE_OPTIONS,
  baselineOf,
  DEFAULT_OUT,
  feedOf,
  flagOf,
  type Options,
  requestOf,
  SHAPING_OPTIONS,
  switchOf,
  type Verb,
  wishesOf,
  workersOf,
} from "./options.js";
import { counted, note, stopSignal } from "./output.js";
import { Screen } from "./screen.js";
import { savedOf, summarize } from "./summary.js";

function diffOf(path: string): Guidance["diff"] {
  return path === "-"
    ? { name: "standard input", bytes: readFileSync(0) }
    : { name: path, bytes: readBytes(path, LIMITS.textBytes) };
}

async function started(options: Options): Promise<readonly [State, readonly Start[], Described?]> {
  const { plan, backend, request, baseline, starts, described } = await planned(
    requestOf(options),
    wishesOf(options),
    note,
    {
      baseline: baselineOf(options),
      coverage: switchOf(options, "coverage"),
      diff: options.changed === undefined ? undefined : diffOf(options.changed),
      workers: workersOf(options),
    },
  );
  const { inputs, dims } = feedOf(options);
  const settings = {
    request,
    baseline,
    cases: options.cases,
    seconds: options.time,
    shrink: !options.noShrink,
    guided: switchOf(options, "guided") ?? options.from === undefined,
    known: options.known?.map((path) => resolve(path)),
    failOnFindings: options.failOnFindings ?? baseline !== undefined,
    from: options.from === undefined ? undefined : { path: resolve(options.from), inputs, dims },
  };
  const state = newState(plan, settings, backend);
  return [state, [...starts, ...(options.corpus === undefined ? [] : takeModels(options.corpus, state))], described];
}

/** The saved campaign. A new `--time` or `--cases` is its new total, and nothing that shapes its cases may change. */
async function resumed(out: string, options: Options): Promise<State> {
  const state = readState(out);
  const { plan, settings } = state;
  const saved = {
    seed: plan.seed,
    nodes: plan.nodes,
    size: plan.size,
    ops: plan.ops,
    dtypes: plan.dtypes,
    focus: plan.focus,
    exclude: plan.exclude,
    strict: plan.strict,
    shard: plan.shard,
    guided: settings.guided,
    noGuided: !settings.guided,
    coverage: settings.request.coverage ?? false,
    noCoverage: !settings.request.coverage,
    configs: settings.request.configs,
    set: Object.entries(settings.request.set ?? {}),
  };
  for (const [name, value] of Object.entries(saved) as [keyof typeof saved, unknown][]) {
    // The backend settles the spelling and the order of these names.
    const textOf = (own: unknown): string =>
      name === "focus" || name === "exclude" ? String(own).toLowerCase().split(",").sort().join() : JSON.stringify(own);
    if (options[name] !== undefined && textOf(options[name]) !== textOf(value))
      throw new InputError(`${flagOf(name)}: it differs from that of the campaign in ${out}`);
  }
  const { request, baseline } = settings;
  const builds = [
    { flag: "--backend", own: request, named: options.backend?.[0], python: options.python },
    { flag: "--baseline", own: baseline, named: options.baseline, python: options.baselinePython },
  ];
  for (const { flag, own, named, python } of builds) {
    const isOther =
      own &&
      named !== undefined &&
      ![own.backend, familyOf(own.backend)].includes(named) &&
      resolve(named) !== own.backend;
    if (isOther || (!own && (named ?? python) !== undefined))
      throw new InputError(`${flag}: the campaign in ${out} ${own ? `has ${own.backend}` : "has none"}`);
  }
  if (
    (options.time ?? options.cases) !== undefined &&
    (options.time !== settings.seconds || options.cases !== settings.cases)
  ) {
    [settings.seconds, settings.cases, state.finished] = [options.time, options.cases, false];
  }
  settings.known = options.known?.map((path) => resolve(path)) ?? settings.known;
  settings.failOnFindings = options.failOnFindings ?? settings.failOnFindings;
  if (state.finished) return state;
  for (const { own, named, python } of builds.filter((build) => build.own)) {
    requireOwnCode(
      { backend: named === undefined ? own!.backend : undefined, python: python ? undefined : own!.python },
      out,
    );
    own!.python = python ?? own!.python;
  }
  await takeUp(state, out, note);
  return state;
}

function requireCompatible({ queue, guided, corpus, from, focus, changed, inputs, dim, resume }: Options): void {
  if (queue && (corpus || from))
    throw new InputError("--queue: workers have no files of ours, so it goes with neither --corpus nor --from");
  if (from && (guided || corpus || focus || changed))
    throw new InputError("--from: it goes with none of --guided, --corpus, --focus and --changed");
  if (resume && changed !== undefined)
    throw new InputError("--changed: a campaign that is resumed keeps its own change");
  if (!from && (inputs || dim)) throw new InputError("--inputs and --dim go with --from");
}

export const fuzz: Verb = {
  usage: "fuzz",
  help: "run a campaign, until --time or --cases is reached or it is stopped",
  options: [
    ...BACKEND_OPTIONS,
    ...BASELINE_OPTIONS,
    "time",
    "cases",
    "seed",
    "workers",
    ...SHAPING_OPTIONS,
    "out",
    "strict",
    "failOnFindings",
    "known",
    "noShrink",
    "guided",
    "noGuided",
    "coverage",
    "noCoverage",
    "changed",
    "corpus",
    "from",
    "inputs",
    "dim",
    "resume",
    "shard",
    "queue",
    "junit",
    "markdown",
    "lcov",
    "json",
  ],
  async run(_, options) {
    const { out = DEFAULT_OUT, resume } = options;
    requireCompatible(options);
    const paths = options.known ?? (resume ? readState(out).settings.known : undefined);
    const known = new Known(paths, [out]);
    const [fresh, starts, planning] = resume ? [] : await started(options);
    const unlock = await lockFolder(out);
    try {
      const state = fresh ?? (await resumed(out, options));
      if (state.finished) {
        relink(out, state, known, knownRecords(state, known));
        return summarize(out, state, known, options);
      }
      requireCompatible({ queue: options.queue, from: state.settings.from?.path });
      const [screen, stop] = [new Screen(state, options.json), stopSignal()];
      const [described, map] =
        planning ?? (await withBackend(state.settings.request, async (own) => [own, await own.code()] as const));
      if (map) {
        saveCodeMap(out, map);
        followCode(state, map, note);
      }
      const ledger = new Ledger(out, state, known, described, (finding) => screen.announce(savedOf(finding)));
      const workers = options.queue
        ? await (await import("../campaign/queue.js")).queueWorkers(options.queue, ledger, note)
        : workersOf(options);
      if (fresh) archiveState(out);
      const { plan, settings } = state;
      const builds = [settings.request, settings.baseline ?? []]
        .flat()
        .map(({ backend, python }) => (settings.baseline && python ? `${backend} in ${python}` : backend));
      note(
        `Seed ${plan.seed} (generator ${plan.generator}) on ${builds.join(" against ")}, ${typeof workers === "number" ? counted(workers, "worker") : "through the queue"}, saving to ${out}`,
      );
      await new Campaign(ledger, { workers, starts, stop, onTick: () => screen.tick() })
        .run()
        .finally(() => screen.clear());
      const left = state.pending.length > 0 ? ` with ${counted(state.pending.length, "shrink")} unfinished` : "";
      if (!state.finished) note(`Stopped${left}. To go on: ${commandLine("fuzz", "--resume", "--out", out)}`);
      return summarize(out, state, known, options);
    } finally {
      unlock();
    }
  },
};
