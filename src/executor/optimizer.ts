// A backend of the second kind: a model goes in, and a model comes out. Its host only optimizes.
import { type Graph, inputsOf } from "../graph/graph.js";
import { graphText } from "../graph/text.js";
import { decodeModel, decodeUnchecked } from "../onnx/decode.js";
import { encodeModel } from "../onnx/encode.js";
import type { Profile } from "../ops/profile.js";
import { outcomeAfter } from "../oracles/optimized/outcome.js";
import { type Job, type Outcome, type Runner, type RunResult, UNOPTIMIZED } from "../oracles/runner.js";
import type { Evidence } from "../oracles/evidence.js";
import { InputError } from "../tensor/input-error.js";
import type { Tensors } from "../tensor/tensor.js";
import type { Host, TimedJob } from "./host/host.js";

/** A finding keeps the optimizer's result under this name. */
export const OPTIMIZED_FILE = "optimized.onnx";

type Runtime = Runner & { close(): Promise<void> };

function textOf(model: Uint8Array): string {
  try {
    return graphText(decodeUnchecked(model));
  } catch (error) {
    if (error instanceof InputError) return `It can't be read: ${error.message}`;
    throw error;
  }
}

const evidenceOf = ({ model }: Job, optimized?: Uint8Array): Evidence => ({
  stage: "optimize",
  before: textOf(model),
  after: optimized && textOf(optimized),
  models: optimized && { [OPTIMIZED_FILE]: Buffer.from(optimized).toString("base64") },
});

export class Optimizer {
  #runtime?: Promise<Runtime>;

  constructor(
    readonly host: Host,
    /** The configuration in which the tool is asked what it supports. */
    readonly firstConfig: string,
    /** Few cases need a runtime, so it starts late. */
    readonly openRuntime: () => Promise<Runtime>,
    readonly profile?: Profile,
  ) {}

  async run(jobs: readonly TimedJob[]): Promise<Outcome[]> {
    const sent = jobs.filter(({ config, probe }) => probe || config !== UNOPTIMIZED);
    const bare = sent.map((job) => ({
      ...job,
      config: job.config === UNOPTIMIZED ? this.firstConfig : job.config,
      inputs: new Map(),
      earlier: undefined,
    }));
    const answers = bare.length > 0 ? await this.host.run(bare) : [];
    const outcomes: Outcome[] = [];
    for (const job of jobs) {
      const answer: Outcome | undefined = answers[sent.indexOf(job)];
      outcomes.push({ ...(await this.#outcomeOf(job, answer)), ...(answer?.reached && { reached: answer.reached }) });
      if (outcomes.at(-1)!.kind === "hang") break;
    }
    return outcomes;
  }

  async #outcomeOf(job: Job, answer?: Outcome): Promise<Outcome> {
    const optimized = answer?.kind === "ran" ? answer.optimized : undefined;
    if (job.blamed) return { kind: "ran", outputs: new Map(), evidence: evidenceOf(job, optimized) };
    if (answer && (job.probe || answer.kind !== "ran")) return answer;
    const subject = job.subject ?? { model: decodeModel(job.model), inputs: job.inputs, earlier: job.earlier };
    const outcome = await outcomeAfter(subject, optimized, {
      execute: (graph, inputs) => this.#execute(graph, inputs),
      profile: this.profile,
      needsValues: job.needsValues,
    });
    return outcome.kind === "ran" && answer?.kind === "ran" ? { ...outcome, passes: answer.passes } : outcome;
  }

  async #execute(graph: Graph, inputs: Tensors): Promise<RunResult> {
    const runtime = await (this.#runtime ??= this.openRuntime());
    const job = { model: encodeModel(graph), inputs: inputsOf(graph, inputs), config: runtime.configs[0], runs: 1 };
    return (await runtime.run([job]))[0];
  }

  async close(): Promise<void> {
    await (await this.#runtime)?.close();
  }
}
