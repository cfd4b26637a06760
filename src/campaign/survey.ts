// Finds out which graphs fire a pass, by asking the backend. So `--focus` needs to know nothing of a pass but its name.
import type { Backend } from "../executor/backend.js";
import { type Aim, bareGraphOf, isBlock, type Lure, redrawn } from "../generators/focus.js";
import type { FedGraph } from "../generators/graph.js";
import { drawnOpsOf } from "../generators/grow.js";
import { PATTERNS } from "../generators/patterns/table.js";
import { REWRITES } from "../generators/rewrites/table.js";
import type { CaseSpace } from "../generators/space.js";
import { type BackendOptions, jobOf, type Outcome } from "../oracles/runner.js";
import { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import { bytesOf } from "../tensor/tensor.js";

/** Of the lures' own graphs. What a case adds around one keeps the pass from a few. */
const WANTED_RATE = 0.85;
const REPEATS = { least: 0.05, most: 0.85 };
const DRAWS_PER_GRAPH = 12;
const AIMED_TURNS = 8;
/** A survey may cost as much as a shrink. Where it stops after the first stages, that pays for this many times the graphs. */
const SCREENING_GAIN = 5;
/** Until one graph has fired the pass, the search may take this many budgets. */
const PATIENCE = 10;
const PROGRESS_MILLISECONDS = 3000;

/** All that a compilation shows of what was done to the model. */
const traceOf = (outcome: Outcome): string =>
  outcome.kind === "ran"
    ? JSON.stringify([
        outcome.passes,
        outcome.kernels,
        [...outcome.outputs.values()].map((y) => Buffer.from(bytesOf(y)).toString("base64")),
      ])
    : outcome.kind;

/** Patterns are written for passes, so they get most of the turns. Those that the backend `aims` at this one get the first. */
function* candidates({ support, ops }: CaseSpace, aims: readonly string[]): Generator<Lure> {
  const usual = [...PATTERNS.keys()].filter((name) => !PATTERNS.get(name)!.onRequest);
  const patterns = [...range(AIMED_TURNS).flatMap(() => aims), ...new Set([...(support.patterns ?? []), ...usual])];
  for (let round = 1; ; round++) {
    for (const name of patterns) if (PATTERNS.has(name)) yield { kind: "pattern", name };
    if (round % 3 > 0) continue;
    for (const name of REWRITES.keys()) yield { kind: "rewrite", name };
    for (const name of ops ?? drawnOpsOf(support)) yield { kind: "operator", name };
  }
}

export class Survey {
  readonly #rng: Rng;
  readonly #budget: number;
  #spent = 0;
  #notedAt = performance.now();

  constructor(
    readonly backend: Backend,
    readonly space: CaseSpace & { readonly seed: string },
    /** As `--focus` has it, and the passes that it stands for. */
    readonly target: { readonly name: string; readonly passes: readonly string[] },
    /** With the pass switched on, if it is off by default. */
    readonly options: BackendOptions,
    readonly note: (line: string) => void,
  ) {
    this.#rng = new Rng(`${space.seed}:${target.name}:survey`);
    this.#budget = Math.max(PATTERNS.size, backend.shrinkCalls * (backend.greeting.screening ? SCREENING_GAIN : 1));
  }

  /** Nothing if no graph fires the pass. The work is counted in compilations, so a seed gives the same aim on any machine. */
  async aim(): Promise<Aim | undefined> {
    const lures: Required<Lure>[] = [];
    let turns = 0;
    const aims = Object.entries(this.backend.greeting.aims).filter(([pass]) => this.target.passes.includes(pass));
    for (const candidate of candidates(
      this.space,
      aims.flatMap(([, patterns]) => patterns),
    )) {
      if (turns++ >= this.#budget * (lures.length > 0 ? 1 : PATIENCE)) break;
      await this.#try(candidate, lures);
    }
    if (lures.length === 0) return undefined;
    const [found, tries] = [lures.length, Math.ceil(this.#budget / 3)];
    for (let turn = 0; turn < tries; turn++) {
      // A block costs several ordinary cases, so it stays rare where something smaller fires the pass.
      const small = lures.filter((lure) => !isBlock(lure));
      await this.#try(this.#rng.pick(small.length > 0 ? small : lures), lures);
    }
    const rate = (lures.length - found) / tries;
    const repeats = Math.min(REPEATS.most, Math.max(REPEATS.least, (WANTED_RATE - rate) / (1 - rate)));
    return { name: this.target.name, lures, repeats };
  }

  /** Those of `configs` in which the pass runs at all. */
  async configsOf({ lures }: Aim, configs: readonly string[]): Promise<string[]> {
    const graph = bareGraphOf(lures[0] as Required<Lure>, this.space)!;
    const firing: string[] = [];
    for (const config of configs) if (await this.#fires(graph, config)) firing.push(config);
    return firing;
  }

  /** Draws a graph like `model`, and keeps it if it fires the pass. */
  async #try(model: Lure, lures: Required<Lure>[]): Promise<void> {
    for (let draws = 0; draws < DRAWS_PER_GRAPH; draws++) {
      const lure = redrawn(this.#rng, model);
      const graph = bareGraphOf(lure, this.space);
      if (!graph) continue;
      if (await this.#fires(graph, this.backend.configs.at(-1)!)) lures.push(lure);
      break;
    }
    if (performance.now() < this.#notedAt + PROGRESS_MILLISECONDS) return;
    this.#notedAt = performance.now();
    this.note(`${this.target.name} fires on ${lures.length} of ${this.#spent} graphs so far`);
  }

  /** A rule inside a pass isn't logged, and neither is a pass that throws. Switching those off shows whether they fired. */
  async #fires({ graph, inputs }: FedGraph, config: string): Promise<boolean> {
    const { backend, options, target } = this;
    const { passes: logged, screening, listsKernels } = backend.greeting;
    const isLogged = target.passes.every((pass) => logged.includes(pass));
    const job = {
      ...jobOf({ model: graph, inputs }),
      config,
      options,
      runs: 1,
      logPasses: true,
      until: screening?.until,
      listKernels: listsKernels && !isLogged,
    };
    this.#spent++;
    const [outcome] = await backend.run([job]);
    if (outcome.kind === "ran" && isLogged) return target.passes.some((pass) => outcome.passes?.includes(pass));
    if (outcome.kind === "unsupported" || !target.passes.every((pass) => backend.switches.includes(pass))) return false;
    const [without] = await backend.run([{ ...job, disable: target.passes }]);
    return traceOf(outcome) !== traceOf(without);
  }
}
