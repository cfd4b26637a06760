// Runs a stored case again, and holds the result against what its finding records.
import type { LoadedCase } from "../cases/feed.js";
import { allConfigsOf, Backend, withBackend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { isArithmetic, optionsText } from "../executor/options.js";
import type { ExamineOptions } from "../oracles/examine.js";
import type { BackendOptions } from "../oracles/runner.js";
import { soundsAlike, symptomOf } from "../oracles/symptom.js";
import { type Fault, isFinding } from "../oracles/verdict.js";
import { type Report, reportOf, whyUnjudged } from "./check.js";
import { MEMORY_FILLS } from "./confirmation.js";
import type { Compilation } from "./diagnosis.js";
import type { Finding } from "./finding.js";
import { SHIPPED } from "./known.js";
import { areOneBug } from "./record.js";
import { remainsOf } from "./remains.js";
import { deathIn } from "./sequence.js";
import { compilationsBefore, recordsOf, type SavedFinding, type SavedRecord, soundFindingsIn } from "./store.js";

/** It fails as recorded, it passes, it fails in another way, or the run says nothing of it. */
export type Status = "failing" | "fixed" | "changed" | "unknown";

export interface Replay {
  readonly loaded: readonly LoadedCase[];
  readonly finding?: Finding;
  /** The backend's options. Another backend gets those that it has. */
  readonly set?: BackendOptions;
  /** The configurations that it ran in, which may be more than the usual ones. */
  readonly configs?: readonly string[];
  /** The passes that were switched off. */
  readonly disable?: readonly string[];
  readonly strict?: boolean;
  /** What a fresh process compiles first. */
  readonly before?: readonly Compilation[];
}

export interface Replayed {
  /** With its version. */
  readonly backend: string;
  readonly report: Report;
  readonly status: Status;
  /** Why it is `unknown`. */
  readonly doubt?: string;
  /** The edit with which it still fails, though its own case passes. */
  readonly remains?: string;
}

export const replayOf = ({ finding, path }: SavedFinding, loaded: readonly LoadedCase[]): Replay => ({
  loaded,
  finding,
  before: compilationsBefore({ finding, path }),
  set: finding.set,
  configs: [finding.config],
  disable: finding.blame.disabled,
  strict: finding.verdict === "precision",
});

const MOST_ATTEMPTS = 100;
/** A flaky finding is fixed once it has passed in as many runs as would have shown it this often. */
const EXPECTED_FAILURES = 6;

/** Whether the build was asked what the finding's was. Another compiler has configurations and options of its own. */
function isAskedAlike({ config, environment, blame }: Finding, backend: Backend): boolean {
  const { greeting } = backend;
  if (allConfigsOf(greeting).includes(config) && !backend.configs.includes(config)) return false;
  if (greeting.name !== environment.backend) return true;
  const given = backend.optionsOf(config);
  return (
    backend.configs.includes(config) &&
    Object.entries(blame.options ?? {}).every(([key, value]) => given[key] === value)
  );
}

function replayedBy({ finding, strict }: Replay, report: Report, backend: Backend): Omit<Replayed, "backend"> {
  const isRecorded = (fault: Fault): boolean => soundsAlike(symptomOf(fault, backend), symptomOf(finding!, backend));
  const recorded = finding && report.faults.find(isRecorded);
  // Another configuration may fail in a graver way.
  if (recorded)
    return { status: "failing", report: { ...report, verdict: recorded.verdict, message: recorded.message } };
  if (isFinding(report.verdict, strict))
    return {
      status: !finding || (finding.verdict === report.verdict && report.faults.length === 0) ? "failing" : "changed",
      report,
    };
  const doubt =
    whyUnjudged(report) ??
    (finding && !isAskedAlike(finding, backend)
      ? `it didn't run in the configuration ${finding.config}${finding.blame.options ? ` with ${optionsText(finding.blame.options)}` : ""}`
      : finding?.flaky?.failures === 0
        ? "it passes, but it had never repeated"
        : undefined);
  return { status: doubt === undefined ? "fixed" : "unknown", report, doubt };
}

/** The backend's request, with those of the recorded options and configurations that it has under the user's. Nothing if there are none. */
export function recordedRequest(
  { set = {}, configs = [], disable = [], finding }: Replay,
  backend: Backend,
): BackendRequest | undefined {
  const [{ request }, { options, extraConfigs }] = [backend, backend.greeting];
  const kept = Object.entries(set).filter(([key]) => isArithmetic(key) || Object.hasOwn(options, key));
  const extra = request.configs ? [] : configs.filter((config) => Object.hasOwn(extraConfigs, config));
  const memoryFill = finding?.blame.readsUninitialized ? MEMORY_FILLS.confirming : undefined;
  const off = disable.filter((pass) => backend.switches.includes(pass));
  // A deadline or a limit is part of the failure that it caused, and of no other.
  const timeoutSeconds = finding?.verdict === "hang" ? finding.timeoutSeconds : undefined;
  const memoryMegabytes = finding?.verdict === "crash" ? finding.memoryMegabytes : undefined;
  if (kept.length + extra.length + off.length === 0 && !(memoryFill ?? timeoutSeconds ?? memoryMegabytes))
    return undefined;
  return {
    ...request,
    timeoutSeconds: request.timeoutSeconds ?? timeoutSeconds,
    memoryMegabytes: request.memoryMegabytes ?? memoryMegabytes,
    set: { ...Object.fromEntries(kept), ...request.set },
    configs: [...backend.configs, ...extra],
    disable: off,
    memoryFill,
  };
}

const reportOfFault = (fault: Fault): Report => ({
  verdict: fault.verdict,
  message: fault.message,
  judgedBy: "envelope",
  tight: 0,
  ran: false,
  expected: null,
  faults: [fault],
});

export interface ReplayOptions extends ExamineOptions {
  /** Judge a finding by its own case, without its neighbours. */
  readonly isAlone?: boolean;
}

/** Replays any number of cases on one backend, which it starts when the first one comes. */
export class Replayer {
  #backend?: Promise<Backend>;
  #isFresh = true;
  #shipped?: SavedRecord[];

  constructor(
    readonly request: BackendRequest,
    readonly options: ReplayOptions = {},
  ) {}

  async replay(replay: Replay): Promise<Replayed> {
    const backend = await (this.#backend ??= Backend.open(this.request));
    const fuller = recordedRequest(replay, backend);
    if (fuller) return withBackend(fuller, (own) => this.#attempts(replay, own));
    const wasFresh = this.#isFresh;
    this.#isFresh = false;
    const replayed = await this.#attempts(replay, backend);
    if (wasFresh || replayed.status === "fixed" || (replayed.status === "failing" && replay.finding)) return replayed;
    // An earlier case may have left the damage.
    await backend.host.stop();
    return this.#attempts(replay, backend);
  }

  async close(): Promise<void> {
    await this.#backend?.then(
      (backend) => backend.close(),
      () => {},
    );
  }

  async #attempts(replay: Replay, backend: Backend): Promise<Replayed> {
    const rate = replay.finding?.flaky?.rate;
    for (let left = rate ? Math.min(MOST_ATTEMPTS, EXPECTED_FAILURES / rate) : 1; ;) {
      const replayed = replayedBy(replay, await this.#reportOf(replay, backend), backend);
      if (replayed.status !== "fixed") return { ...replayed, backend: backend.pinned };
      if (--left <= 0) return { ...replayed, ...(await this.#remains(replay, backend)), backend: backend.pinned };
    }
  }

  /** Only a finding with antidotes has told which edits leave its bug in. */
  async #remains({ finding: facts, loaded }: Replay, backend: Backend): Promise<Partial<Replayed> | undefined> {
    const isAsked = facts?.antidotes && facts.environment.backend === backend.greeting.name && !this.options.isAlone;
    if (!isAsked || facts.blame.byDesign) return undefined;
    const sets = loaded.map(({ subject }) => subject.inputs);
    const subject = { model: loaded[0].subject.model, inputs: sets.pop()!, earlier: sets };
    this.#shipped ??= soundFindingsIn(SHIPPED)
      .filter(({ finding }) => finding.environment.backend === backend.greeting.name)
      .flatMap(recordsOf);
    const others = this.#shipped.filter(({ finding: own }) => own.id !== facts.id && !areOneBug(own, facts));
    const found = await remainsOf({ facts, subject }, others, backend);
    if (!found) return undefined;
    const { fault } = found.failure;
    return { status: "changed", remains: found.edit, report: reportOfFault(fault) };
  }

  async #reportOf({ loaded, before, finding }: Replay, backend: Backend): Promise<Report> {
    const own = (config: string): string => (backend.configs.includes(config) ? config : backend.configs.at(-1)!);
    const sequence = before && [
      ...before,
      { subject: loaded.at(-1)!.subject, config: finding!.config, options: backend.set },
    ];
    const death =
      sequence &&
      (await backend.afresh(undefined, (fresh) =>
        deathIn(
          fresh,
          sequence.map((each) => ({ ...each, config: own(each.config) })),
        ),
      ));
    return death ? reportOfFault(death) : reportOf(loaded, backend, this.options);
  }
}

/** One replayer for each different request. */
export async function withReplayers<T>(
  options: ReplayOptions,
  use: (replayerFor: (request: BackendRequest) => Replayer) => Promise<T>,
): Promise<T> {
  const replayers = new Map<string, Replayer>();
  try {
    return await use((request) => {
      const key = JSON.stringify(request);
      return replayers.get(key) ?? replayers.set(key, new Replayer(request, options)).get(key)!;
    });
  } finally {
    await Promise.all([...replayers.values()].map((replayer) => replayer.close()));
  }
}
