import type { FedGraph } from "../../generators/graph.js";
import { encodeModel } from "../../onnx/encode.js";
import type { Outcome } from "../../oracles/runner.js";
import type { Backend } from "../backend.js";

/** Each costs a new process or a deadline, so after this many we stop asking. A campaign will report them. */
const MOST_DEATHS = 20;
/** A compiler may load much of itself only when it first compiles. */
const WARMING_SECONDS = 60;

type Answer = Outcome["kind"] | "unasked";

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
    if ((await this.#run(this.plain, seconds)) === "hang") this.#isStuck = true;
  }

  /** Questions that are asked together travel together. */
  async ask(model: FedGraph, op: string): Promise<Answer> {
    if (this.hasGivenUp || this.deadly.has(op)) return "unasked";
    let kind = await this.#run(model, this.#seconds);
    if (kind === "hang") {
      // It may have been the first compilation of a new process, or the machine may have been busy.
      const longest = Math.max(3, this.backend.timeoutSeconds / 4);
      [, kind] = await Promise.all([this.warmUp(), this.#run(model, longest)]);
      if (kind !== "hang") this.#seconds = Math.min(longest, 2 * this.#seconds);
    }
    if (kind === "hang" || kind === "crash") this.deadly.add(op);
    return kind;
  }

  async #run({ graph, inputs }: FedGraph, timeoutSeconds: number): Promise<Outcome["kind"]> {
    const [config] = this.backend.greeting.configs;
    const job = { model: encodeModel(graph), inputs, config, runs: 1, probe: true, timeoutSeconds };
    return (await this.backend.run([job]))[0].kind;
  }
}
