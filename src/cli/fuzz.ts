import { resolve } from "node:path";
import { Campaign } from "../campaign/campaign.js";
import { readSeeds } from "../campaign/corpus.js";
import { Ledger } from "../campaign/ledger.js";
import { lockFolder } from "../campaign/lock.js";
import { coverageOf } from "../campaign/overview.js";
import { caseName } from "../campaign/seeds.js";
import { newState, planned, takeUp } from "../campaign/setup.js";
import { archiveState, generatorAt, readState, type State } from "../campaign/state.js";
import { tightOf } from "../campaign/tally.js";
import { KnownList } from "../findings/known.js";
import { InputError } from "../tensor/input-error.js";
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
import { complain, counted, duration, note, oneLine, percent, print, printJson, stopSignal } from "./output.js";
import { coverageText, findingText, Screen, verdictsText } from "./screen.js";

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
    strict: plan.strict,
    shard: plan.shard,
    guided: settings.guided,
    configs: settings.request.configs,
    set: Object.entries(settings.request.set ?? {}),
  };
  for (const [name, value] of Object.entries(saved) as [keyof typeof saved, unknown][]) {
    if (options[name] !== undefined && JSON.stringify(options[name]) !== JSON.stringify(value))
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
  if (!state.finished) await takeUp(state, out, note);
  return state;
}

function summarize(ledger: Ledger, json?: boolean): number {
  const { state } = ledger;
  const { plan, tally, seconds, settings } = state;
  const [findings, coverage] = [ledger.listed(), coverageOf([state])];
  const fresh = findings.filter(({ known, mayBeKnown }) => !known && !mayBeKnown).length;
  const { cases, models, verdicts, toleranceAlarms, internalErrors, caseSeconds, backendSeconds, shrinkSeconds } =
    tally;
  const nameOf = (index: number): string => caseName({ seed: plan.seed, index, generator: generatorAt(state, index) });
  const suspicions = state.suspicions.map(({ index, message }) => ({ case: nameOf(index), message }));
  if (json) {
    const time = { cases: caseSeconds, backend: backendSeconds, shrinking: shrinkSeconds };
    printJson({
      seed: plan.seed,
      generator: plan.generator,
      backend: settings.request.backend,
      cases,
      ran: tally.ran,
      cutOut: tally.cutOut,
      models,
      seconds,
      tight: tightOf(tally),
      verdicts,
      findings,
      finished: state.finished,
      toleranceAlarms,
      suspected: tally.suspected,
      suspicions,
      internalErrors,
      workerSeconds: time,
      coverage,
    });
  } else {
    print(
      `Seed ${plan.seed} (generator ${plan.generator}) on ${settings.request.backend}: ${counted(cases, "case")} in ${duration(seconds)}, ${tally.ran} ran, ${percent(tightOf(tally))} tight`,
    );
    print(`Verdicts: ${verdictsText(verdicts)}\nCoverage: ${coverageText(coverage)}`);
    print(
      [
        `${counted(findings.length, "distinct finding")}${fresh < findings.length ? `, ${fresh} of them new` : ""}`,
        ...findings.map(findingText),
      ].join("\n"),
    );
    if (tally.suspected > 0)
      print(
        [
          `${counted(tally.suspected, "case")} suspected but not proved, and a finding only with --strict`,
          ...suspicions.map((each) => `  ${each.case}  ${oneLine(each.message)}`),
        ].join("\n"),
      );
  }
  for (const { index, message } of state.mishaps) complain(`internal error in case ${nameOf(index)}: ${message}`);
  return internalErrors > 0 ? 3 : settings.failOnFindings && fresh > 0 ? 1 : 0;
}

function requireCompatible({ queue, guided, corpus, from, inputs, dim }: Options): void {
  if (queue && (guided || corpus || from))
    throw new InputError(
      "--queue: workers have no files of ours, so it goes with none of --guided, --corpus and --from",
    );
  if (from && (guided || corpus)) throw new InputError("--from: it goes with neither --guided nor --corpus");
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
        ? await (await import("../campaign/queue.js")).queueWorkforce(options.queue, state)
        : undefined;
      if (fresh) archiveState(out);
      const [screen, workers, stop] = [new Screen(state), workersOf(options), stopSignal()];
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
        onFinding: (finding) => screen.announce(finding),
      });
      await campaign.run().finally(() => screen.clear());
      const left = state.pending.length > 0 ? ` with ${counted(state.pending.length, "shrink")} unfinished` : "";
      if (!state.finished) note(`Stopped${left}. To go on: equifuzz fuzz --resume --out ${out}`);
      return summarize(campaign.ledger, options.json);
    } finally {
      unlock();
    }
  },
};
