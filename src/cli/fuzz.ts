import { resolve } from "node:path";
import { Campaign } from "../campaign/campaign.js";
import { readSeeds } from "../campaign/corpus.js";
import { Ledger } from "../campaign/ledger.js";
import { lockFolder } from "../campaign/lock.js";
import { requireOwnCode } from "../campaign/recorded-code.js";
import { newState, planned, takeUp } from "../campaign/setup.js";
import { archiveState, readState, type State } from "../campaign/state.js";
import { KnownList } from "../findings/known.js";
import { InputError } from "../tensor/input-error.js";
import { commandLine } from "./invocation.js";
import {
  BACKEND_OPTIONS,
  DEFAULT_OUT,
  feedOf,
  flagOf,
  type Options,
  requestOf,
  SHAPING_OPTIONS,
  type Verb,
  wishesOf,
  workersOf,
} from "./options.js";
import { counted, note, stopSignal } from "./output.js";
import { Screen } from "./screen.js";
import { savedOf, summarize } from "./summary.js";

async function started(options: Options): Promise<State> {
  const { plan, backend, request } = await planned(requestOf(options), wishesOf(options), note);
  const { inputs, dims } = feedOf(options);
  const settings = {
    request,
    cases: options.cases,
    seconds: options.time,
    shrink: !options.noShrink,
    guided: Boolean(options.guided ?? options.corpus),
    known: options.known && resolve(options.known),
    failOnFindings: options.failOnFindings ?? false,
    from: options.from === undefined ? undefined : { path: resolve(options.from), inputs, dims },
  };
  return newState(plan, settings, backend);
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
  const [named, pinned] = [options.backend?.[0], settings.request.backend];
  if (named !== undefined && ![pinned, pinned.split("@")[0]].includes(named) && resolve(named) !== pinned)
    throw new InputError(`--backend: the campaign in ${out} runs on ${pinned}`);
  if (
    (options.time ?? options.cases) !== undefined &&
    (options.time !== settings.seconds || options.cases !== settings.cases)
  ) {
    [settings.seconds, settings.cases, state.finished] = [options.time, options.cases, false];
  }
  settings.known = options.known ? resolve(options.known) : settings.known;
  settings.failOnFindings = options.failOnFindings ?? settings.failOnFindings;
  if (state.finished) return state;
  const { request } = settings;
  requireOwnCode(
    { backend: named === undefined ? pinned : undefined, python: options.python ? undefined : request.python },
    out,
  );
  request.python = options.python ?? request.python;
  await takeUp(state, out, note);
  return state;
}

function requireCompatible({ queue, guided, corpus, from, focus, inputs, dim }: Options): void {
  if (queue && (guided || corpus || from))
    throw new InputError(
      "--queue: workers have no files of ours, so it goes with none of --guided, --corpus and --from",
    );
  if (from && (guided || corpus || focus))
    throw new InputError("--from: it goes with none of --guided, --corpus and --focus");
  if (!from && (inputs || dim)) throw new InputError("--inputs and --dim go with --from");
}

export const fuzz: Verb = {
  usage: "fuzz",
  help: "run a campaign, until --time or --cases is reached or it is stopped",
  options: [
    ...BACKEND_OPTIONS,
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
    "corpus",
    "from",
    "inputs",
    "dim",
    "resume",
    "shard",
    "queue",
    "json",
  ],
  async run(_, options) {
    const { out = DEFAULT_OUT, resume } = options;
    requireCompatible(options);
    if (resume) readState(out);
    else new KnownList(options.known);
    const seeds = options.corpus !== undefined && !resume ? readSeeds(options.corpus) : undefined;
    const fresh = resume ? undefined : await started(options);
    const unlock = lockFolder(out);
    try {
      const state = fresh ?? (await resumed(out, options));
      const known = new KnownList(state.settings.known, [out], note);
      if (state.finished) return summarize(new Ledger(out, state, known), options.json);
      requireCompatible({ queue: options.queue, guided: state.settings.guided, from: state.settings.from?.path });
      const workforce = options.queue
        ? await (await import("../campaign/queue.js")).queueWorkforce(options.queue, state, note)
        : undefined;
      if (fresh) archiveState(out);
      const [screen, workers, stop] = [new Screen(state, options.json), workersOf(options), stopSignal()];
      note(
        `Seed ${state.plan.seed} (generator ${state.plan.generator}) on ${state.settings.request.backend}, ${workforce ? "through the queue" : counted(workers, "worker")}, saving to ${out}`,
      );
      const campaign = new Campaign(out, state, {
        workers,
        known,
        seeds,
        workforce,
        stop,
        onTick: () => screen.tick(),
        onFinding: (finding) => screen.announce(savedOf(finding)),
      });
      await campaign.run().finally(() => screen.clear());
      const left = state.pending.length > 0 ? ` with ${counted(state.pending.length, "shrink")} unfinished` : "";
      if (!state.finished) note(`Stopped${left}. To go on: ${commandLine("fuzz", "--resume", "--out", out)}`);
      return summarize(campaign.ledger, options.json);
    } finally {
      unlock();
    }
  },
};
