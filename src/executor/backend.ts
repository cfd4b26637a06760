import type { Profile } from "../ops/profile.js";
import type { BackendOptions, Job, Outcome, Runner, RunResult } from "../oracles/runner.js";
import { COMMON_DTYPES, type DType } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import type { BackendDefinition, BackendRequest } from "./backends/definition.js";
import { releaseOf } from "./backends/release.js";
import { definitionOf } from "./backends/table.js";
import type { CodeMap, CodeOffer } from "./code.js";
import type { Greeting } from "./host/greeting.js";
import { Host } from "./host/host.js";
import { knowsMemory } from "./host/memory.js";
import { coverageFolder } from "./install/cache.js";
import { liftedJob, withLastingError } from "./lifting.js";
import { Optimizer } from "./optimizer.js";
import { checkedOptions, profileOf } from "./options.js";
import { listedPasses, passesOfPhases } from "./pass-lists.js";

const DEFAULT_MEGABYTES = 4096;
/** The default deadline grows by its own length for each this many bytes of a model, or of its inputs. */
const BYTES_PER_DEADLINE = { model: 20_000, inputs: 200_000 };
const LONGEST_DEFAULT_SECONDS = 900;

/** A race shows only now and then. */
const RACING_RUNS = 8;

export const allConfigsOf = ({ configs, extraConfigs }: Greeting): string[] => [
  ...configs,
  ...Object.keys(extraConfigs),
];

const varying = (result: RunResult): RunResult => (result.kind === "ran" ? { ...result, mayVary: true } : result);

function requireFit({ backend, configs }: BackendRequest, { installIn }: BackendDefinition, greeting: Greeting): void {
  const release = installIn && releaseOf(backend);
  if (release && !`${greeting.version}.`.startsWith(`${release}.`))
    throw new InputError(`${backend} can't be loaded: this is ${greeting.name} ${greeting.version}, not ${release}`);
  const unknown = configs?.find((config) => !allConfigsOf(greeting).includes(config));
  if (unknown !== undefined)
    throw new InputError(`--configs: ${backend} has no "${unknown}". It has ${allConfigsOf(greeting).join(", ")}`);
}

/** A compiler in a child process. */
export class Backend implements Runner {
  readonly configs: readonly string[];
  readonly switches: readonly string[];
  readonly noise: readonly RegExp[];
  readonly dtypes: readonly DType[];
  readonly profile?: Profile;
  /** The options that the user has set. */
  readonly set: BackendOptions;
  /** The `--backend` text that names exactly this version. */
  readonly pinned: string;
  readonly timeoutSeconds: number;
  readonly shrinkCalls: number;
  readonly optimizes: boolean;
  /** Present if this build can give coverage of its code. It is known without `coverage`, and at no cost. */
  readonly codeOffer?: CodeOffer;
  /** Is told of each job that has been answered. */
  onOutcome?: (job: Job, outcome: Outcome) => void;
  readonly #optimizer?: Optimizer;
  readonly #defaults: BackendOptions;
  /** By the passes that change it. Envelopes are remembered by the identity of their profile. */
  readonly #profiles = new Map<string, Profile>();
  readonly #racing: readonly string[];
  #code?: Promise<CodeMap>;

  private constructor(
    readonly request: BackendRequest,
    readonly definition: BackendDefinition,
    readonly greeting: Greeting,
    readonly host: Host,
  ) {
    requireFit(request, definition, greeting);
    this.configs = request.configs
      ? allConfigsOf(greeting).filter(
          (config, at) => request.configs!.includes(config) || (greeting.optimizes && at === 0),
        )
      : greeting.configs;
    [this.switches, this.noise] = [greeting.switches, greeting.noise];
    this.dtypes = [...new Set([...COMMON_DTYPES, ...greeting.dtypes])];
    this.set = checkedOptions(request.set ?? {}, greeting);
    this.profile = profileOf(request.set ?? {}, greeting.arithmetic);
    this.pinned = definition.pinned(request.backend, greeting);
    this.timeoutSeconds = request.timeoutSeconds ?? greeting.timeoutSeconds ?? definition.timeoutSeconds;
    this.shrinkCalls = greeting.shrinkCalls ?? definition.shrinkCalls;
    this.optimizes = greeting.optimizes;
    this.codeOffer = host.codeOffer;
    const openRuntime = (): Promise<Backend> =>
      Backend.open({
        backend: "ort",
        memoryMegabytes: request.memoryMegabytes,
        timeoutSeconds: request.timeoutSeconds,
      });
    if (this.optimizes) this.#optimizer = new Optimizer(host, greeting.configs[1], openRuntime, this.profile);
    this.#racing = Object.keys(greeting.options).filter((key) => greeting.options[key].races);
    this.#defaults = Object.fromEntries(Object.entries(greeting.options).map(([key, spec]) => [key, spec.default]));
  }

  static async open(request: BackendRequest): Promise<Backend> {
    const definition = definitionOf(request.backend);
    if (request.memoryMegabytes !== undefined && !knowsMemory())
      throw new InputError("--memory: a process's memory can be watched on Linux only");
    const launch = definition.launch(request);
    const env = {
      ...launch.env,
      ...(request.memoryFill ? { MALLOC_PERTURB_: String(request.memoryFill) } : {}),
      ...(request.coverage && { EQUIFUZZ_COVERAGE: coverageFolder() }),
    };
    const host = new Host(
      request.backend,
      { ...launch, env },
      request.memoryMegabytes ?? DEFAULT_MEGABYTES,
      request.timeoutSeconds,
    );
    try {
      return new Backend(request, definition, await host.greeting(), host);
    } catch (error) {
      await host.close();
      throw error;
    }
  }

  /** Lends the same backend in a process that has done nothing yet. */
  async afresh<T>(memoryFill: number | undefined, use: (fresh: Backend) => Promise<T>): Promise<T> {
    const request = { ...this.request, memoryFill };
    if (!this.greeting.forks) return withBackend({ ...request, coverage: false }, use);
    await this.host.renew(memoryFill ?? 0);
    try {
      return await use(new Backend(request, this.definition, this.greeting, this.host));
    } finally {
      if (memoryFill !== this.request.memoryFill) await this.host.renew(this.request.memoryFill ?? 0);
    }
  }

  /** The same process, for those who are to know nothing of its code. Close it too. */
  withoutCoverage(): Backend {
    return new Backend({ ...this.request, coverage: false }, this.definition, this.greeting, this.host);
  }

  /** Nothing if it wasn't opened with `coverage`, or if this build can't give any. */
  async code(): Promise<CodeMap | undefined> {
    return this.request.coverage && this.codeOffer ? (this.#code ??= this.host.code()) : undefined;
  }

  /**
   * No job need report these points again, unless it names them. Any other is reported by every covering job that
   * reaches it, or if it is a breakpoint, by the first of those that travel together.
   */
  settle(points: Iterable<number>): void {
    this.host.settle(points);
  }

  /** A value for every option. The least optimized configuration is the yardstick, so it keeps its own. */
  optionsOf(config: string, over = this.set): BackendOptions {
    const own = this.greeting.configOptions[config];
    return { ...this.#defaults, ...own, ...over, ...(config === this.greeting.configs[0] && own) };
  }

  /** Refuses a `--set` that would reach no compilation. For the user's flags only: a finding's options may go unused. */
  requireSetObeyed(): void {
    const running = this.optimizes ? this.configs.slice(1) : this.configs;
    for (const [key, value] of Object.entries(this.set))
      if (!running.some((config) => this.optionsOf(config)[key] === value))
        throw new InputError(
          `--set ${key}: only ${this.configs[0]} would run, which keeps its own value. Name another in --configs`,
        );
  }

  profileUnder(options = this.set): Profile | undefined {
    const listed = listedPasses(options, this.greeting);
    const changes = Object.entries(this.greeting.passArithmetic).filter(([pass]) => listed.includes(pass));
    const key = changes.map(([pass]) => pass).join();
    if (changes.length > 0 && !this.#profiles.has(key))
      this.#profiles.set(key, Object.assign({}, this.profile, ...changes.map(([, change]) => change)) as Profile);
    return this.#profiles.get(key) ?? this.profile;
  }

  /** The switches, without the passes that would run only if these options listed them. */
  switchesUnder(config: string, over = this.set): string[] {
    const [specs, options] = [Object.entries(this.greeting.options), this.optionsOf(config, over)];
    const optional = specs.flatMap(([, { phases, enables = [] }]) => [...passesOfPhases(phases), ...enables]);
    const enabled = specs.flatMap(([key, { default: usual, enables = [] }]) => (options[key] === usual ? [] : enables));
    const listed = listedPasses(options, this.greeting);
    // The others run in every case, and so are less suspect than what an option has added.
    return [
      ...this.switches.filter((pass) => enabled.includes(pass)),
      ...this.switches.filter((pass) => !optional.includes(pass) || listed.includes(pass)),
    ];
  }

  /** Whether threads may change the order of a sum from run to run. */
  mayVary(config: string, over = this.set): boolean {
    const options = this.#racing.length > 0 ? this.optionsOf(config, over) : {};
    return this.#racing.some((key) => options[key] !== this.#defaults[key]);
  }

  async run(jobs: readonly Job[]): Promise<Outcome[]> {
    const { language } = this.greeting;
    const prepared = jobs.map((job) => this.#refusalOf(job) ?? (language ? liftedJob(job, language) : job));
    const importSeconds = this.request.timeoutSeconds ? undefined : this.greeting.screening?.importSeconds;
    const sent = prepared
      .filter((job): job is Job => !("kind" in job))
      .map((job) => ({
        ...job,
        outputTypes: undefined,
        disable: this.request.disable ? [...this.request.disable, ...(job.disable ?? [])] : job.disable,
        runs: this.mayVary(job.config, job.options) ? Math.max(job.runs, RACING_RUNS) : job.runs,
        options: this.optionsOf(job.config, job.options),
        timeoutSeconds: job.timeoutSeconds ?? this.request.timeoutSeconds ?? this.#deadlineFor(job),
        importSeconds: importSeconds && this.#deadlineFor(job, importSeconds),
      }));
    const answers = (sent.length > 0 ? await (this.#optimizer ?? this.host).run(sent) : []).map((outcome, at) =>
      this.mayVary(sent[at].config, sent[at].options)
        ? { ...varying(outcome), earlier: outcome.earlier?.map(varying) }
        : outcome,
    );
    const answered = language ? answers.map(withLastingError) : answers;
    const outcomes = prepared.map((job) => ("kind" in job ? job : answered.shift()));
    // The jobs after a hang have no outcome.
    const done = outcomes.slice(0, outcomes.includes(undefined) ? outcomes.indexOf(undefined) : undefined);
    return done.map((outcome, at) => (this.onOutcome?.(jobs[at], outcome!), outcome!));
  }

  #refusalOf({ inputs, outputTypes = [] }: Job): Outcome | undefined {
    const types = [...[...inputs.values()].map(({ dtype }) => dtype), ...outputTypes];
    const unknown = types.find((dtype) => !this.dtypes.includes(dtype));
    return (
      unknown && { kind: "unsupported", message: `${this.greeting.name} declares no ${unknown} inputs or outputs` }
    );
  }

  #deadlineFor({ model, inputs, earlier = [] }: Job, seconds = this.timeoutSeconds): number {
    let lengths = model.length / BYTES_PER_DEADLINE.model;
    for (const set of [...earlier, inputs])
      for (const { data } of set.values()) lengths += data.byteLength / BYTES_PER_DEADLINE.inputs;
    return Math.min(LONGEST_DEFAULT_SECONDS, seconds * (1 + Math.floor(lengths)));
  }

  async close(): Promise<void> {
    await Promise.all([this.host.close(), this.#optimizer?.close()]);
  }
}

export async function withBackend<T>(request: BackendRequest, use: (backend: Backend) => Promise<T>): Promise<T> {
  const backend = await Backend.open(request);
  try {
    return await use(backend);
  } finally {
    await backend.close();
  }
}
