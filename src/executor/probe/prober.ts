import { FORM_KEYS } from "../../generators/form-support.js";
import type { FedGraph } from "../../generators/graph.js";
import { encodeModel } from "../../onnx/encode.js";
import type { Job, Outcome } from "../../oracles/runner.js";
import { isDeadly } from "../../oracles/verdict.js";
import type { Backend } from "../backend.js";
import { AdapterFault } from "../host/host.js";

/** Each costs a new process or a deadline, so after this many we stop asking. A campaign will report them. */
const MOST_DEATHS = 20;
/** A compiler may load much of itself only when it first compiles. */
const WARMING_SECONDS = 60;

export type Answer = Outcome["kind"] | "unasked";

/** A small model, and the operator that it asks about. */
export interface Question extends Pick<Job, "model" | "inputs"> {
  readonly op: string;
}

export const questionOf = ({ graph, inputs }: FedGraph, op: string): Question => ({
  op,
  model: encodeModel(graph),
  inputs,
});

/** Puts small models to a backend, in its least optimized configuration. */
export class Prober {
  /** The operators that cost the backend its process. They aren't asked about again. */
  readonly deadly = new Set<string>();
  #isStuck = false;
  /** A question's first deadline. It grows whenever it turns out too short. */
  #seconds: number;

  /** `plain` is a model that any backend should answer. */
  constructor(
    readonly backend: Backend,
    readonly plain: FedGraph,
  ) {
    this.#seconds = Math.max(1, backend.timeoutSeconds / 20);
  }

  get hasGivenUp(): boolean {
    return this.#isStuck || this.deadly.size >= MOST_DEATHS;
  }

  async warmUp(): Promise<void> {
    if (this.#isStuck) return;
    const seconds = Math.max(WARMING_SECONDS, this.backend.timeoutSeconds);
    if ((await this.#run(questionOf(this.plain, "a plain model"), seconds)) === "hang") this.#isStuck = true;
  }

  /** Questions that are asked together travel together. */
  async ask(question: Question): Promise<Answer> {
    const { op } = question;
    if (this.hasGivenUp || this.deadly.has(op)) return "unasked";
    let kind = await this.#run(question, this.#seconds);
    if (kind === "hang") {
      // It may have been the first compilation of a new process, or the machine may have been busy.
      const longest = Math.max(3, this.backend.timeoutSeconds / 4);
      [, kind] = await Promise.all([this.warmUp(), this.#run(question, longest)]);
      if (kind !== "hang") this.#seconds = Math.min(longest, 2 * this.#seconds);
    }
    if (isDeadly(kind)) this.deadly.add(op);
    return kind;
  }

  async #run({ model, inputs, op }: Question, timeoutSeconds: number): Promise<Outcome["kind"]> {
    const { configs, optimizes, screening } = this.backend.greeting;
    // A backend's own probe knows its operators, and nothing of how a file is written.
    const manner = FORM_KEYS.includes(op) && !optimizes ? { until: screening?.until } : { probe: true };
    const job = { model, inputs, config: configs[0], runs: 1, timeoutSeconds, ...manner };
    try {
      return (await this.backend.run([job]))[0].kind;
    } catch (error) {
      // It is no refusal. The campaign will meet it again, and count it.
      if (error instanceof AdapterFault) return "error";
      throw error;
    }
  }
}
