import type { Job, Outcome, RunResult } from "../../oracles/runner.js";
import { evidenceSchema } from "../../oracles/evidence.js";
import { InputError, messageOf } from "../../tensor/input-error.js";
import type { Launch } from "../backends/definition.js";
import { type CodeMap, type CodeOffer, readHostCode } from "../code.js";
import { hashOf } from "../install/cache.js";
import { Libraries } from "../native/libraries.js";
import { withAdvice } from "../native/sancov.js";
import { type Frame, FrameWriter, readSpan, readTensors, type Reply, type WireResult } from "./frames.js";
import { type Greeting, readGreeting } from "./greeting.js";
import { megabytesOf } from "./memory.js";
import { HostProcess } from "./process.js";
import { framesIn } from "./stack.js";

/** The deadline for loading a backend that is ours, or that has loaded before. */
const PATIENT_LOAD_SECONDS = 120;
const WATCH_MILLISECONDS = 100;
/** Finding a host's children costs more, so their memory is counted less often. */
const CHILDREN_MILLISECONDS = 500;
/** A host that leaks is replaced between cases once it has grown by this much. */
const LEAK_MEGABYTES = 200;
/** Far less is enough once it has run for so many times its start-up that a new one costs next to nothing. */
const CHEAP_RESTART = { megabytes: 20, lifetimes: 150 };
/** Memory that a large model took is no leak. */
const COPIES_OF_A_REQUEST = 5;
const JOBS_PER_NAP = 16;
const LONGEST_NAP_MILLISECONDS = 20;

interface Deadlines {
  readonly timeoutSeconds: number;
  /** For a job that has said that it imports, and nothing since. */
  readonly importSeconds?: number;
}

/** A job with its deadlines settled. */
export type TimedJob = Job & Deadlines;

/** A fault in the code by which we call a compiler. It is an internal error, and never an outcome. */
export class AdapterFault extends Error {}

/** No case can run without the backend, so this ends a campaign. */
export class LoadFailure extends InputError {}

interface Call {
  readonly jobs: readonly TimedJob[];
  readonly outcomes: Outcome[];
  fault?: AdapterFault;
  readonly resolve: (outcomes: Outcome[]) => void;
  readonly reject: (error: unknown) => void;
}

const isOpen = ({ jobs, outcomes, fault }: Call): boolean =>
  !fault && outcomes.length < jobs.length && outcomes.at(-1)?.kind !== "hang";

const NEVER_SET = new Int32Array(new SharedArrayBuffer(4));
const nap = (milliseconds: number): unknown => Atomics.wait(NEVER_SET, 0, 0, milliseconds);

function requestOf(jobs: readonly TimedJob[], settled: readonly number[]): Uint8Array {
  const writer = new FrameWriter();
  return writer.finish({
    settled: settled.length > 0 ? settled : undefined,
    jobs: jobs.map((job) => ({
      ...job,
      subject: undefined,
      model: writer.bytes(job.model),
      inputs: writer.tensors(job.inputs),
      earlier: job.earlier?.map((set) => writer.tensors(set)),
    })),
  });
}

function resultOf(reply: WireResult, payload: Uint8Array): RunResult {
  if (reply.kind !== "ran") {
    const { kind, message, stack, place, node } = reply;
    return {
      kind,
      message,
      stack,
      place,
      node: node ?? undefined,
      frames: stack && kind !== "unsupported" ? framesIn(stack) : undefined,
    };
  }
  return {
    ...reply,
    evidence: reply.evidence && evidenceSchema.safeParse(reply.evidence).data,
    optimized: reply.optimized && new Uint8Array(readSpan(payload, reply.optimized)),
    outputs: readTensors(payload, reply.outputs),
    rerun: reply.rerun && readTensors(payload, reply.rerun),
  };
}

function outcomeOf({ header, payload }: Frame, label: string): Outcome | AdapterFault {
  const reply = header as Reply;
  const results: RunResult[] = [];
  for (const each of [...(reply.earlier ?? []), reply]) {
    if (each.kind === "internal") return new AdapterFault(`the adapter for ${label} failed: ${each.message}`);
    results.push(resultOf(each, payload));
  }
  return { ...results.pop()!, earlier: reply.earlier && results, ...(reply.reached && { reached: reply.reached }) };
}

/** Keeps a backend's process alive, and turns its crashes, hangs and runaway memory into outcomes. */
export class Host {
  #process?: HostProcess;
  #greeting?: Greeting;
  /** Those of the answer that is awaited, and for how many milliseconds it has been. */
  #deadlines?: Deadlines;
  #waited = 0;
  /** Why the process was ended, if it was by us. */
  #verdict?: { readonly hangSeconds: number } | "memory";
  #startMegabytes = 0;
  #memoryFill: number;
  /** The largest so far. */
  #requestMegabytes = 0;
  #restartIsCheapAt = 0;
  #leakCheckedAt = 0;
  /** By the present process. */
  #jobsDone = 0;
  #hasWorked = false;
  readonly #settled = new Set<number>();
  /** Those that the present process or fork doesn't know of. */
  #newlySettled: number[] = [];
  #libraries?: Libraries;
  /** Whether the present process or fork watches them. */
  #isAttached = false;
  readonly #calls: Call[] = [];
  #queue = Promise.resolve();
  readonly #watch = setInterval(() => this.#enforce(), WATCH_MILLISECONDS).unref();
  /** The time spent waiting for the backend. */
  milliseconds = 0;
  /** The jobs that ended in a crash or a hang, each of which cost a new process. */
  deaths = 0;

  constructor(
    readonly label: string,
    readonly launch: Launch,
    readonly megabytes: number,
    /** `--timeout`, which lifts the deadline for loading. */
    readonly timeoutSeconds = 0,
  ) {
    this.#memoryFill = Number(launch.env?.MALLOC_PERTURB_ ?? 0);
  }

  async greeting(): Promise<Greeting> {
    if (!this.#greeting) await this.#started();
    return this.#greeting!;
  }

  /** Calls take turns. Those that wait together travel together. */
  run(jobs: readonly TimedJob[]): Promise<Outcome[]> {
    return new Promise((resolve, reject) => {
      if (this.#calls.push({ jobs, outcomes: [], resolve, reject }) === 1)
        this.#queue = this.#queue.then(() => this.#serve(this.#calls.splice(0)));
    });
  }

  /** Known once it has greeted. */
  get codeOffer(): CodeOffer | undefined {
    const [own, native] = [this.#greeting!.code, this.#libraries?.offer];
    return own && native ? { unit: "points", isCheap: own.isCheap && native.isCheap } : (own ?? native);
  }

  /** For a host that collects coverage. */
  code(): Promise<CodeMap> {
    const asked = this.#queue.then(async () => {
      // What earlier jobs have counted would be put down to loading.
      if (this.#jobsDone > 0 && this.#libraries?.haveCounters) await this.stop();
      const host = await this.#ready(true);
      host.send(new FrameWriter().finish({ code: true }));
      const { name, version } = this.#greeting!;
      const { fingerprint, ...own } = await this.#loaded(host, readHostCode);
      const code = { ...own, ...this.codeOffer!, fingerprint: fingerprint ?? hashOf([name, version, own.size]) };
      return this.#libraries?.addedTo(code) ?? code;
    });
    this.#queue = asked.then(
      () => {},
      () => {},
    );
    return asked;
  }

  settle(points: Iterable<number>): void {
    for (const point of points) {
      if (!this.#settled.has(point)) this.#newlySettled.push(point);
      this.#settled.add(point);
    }
  }

  /** For a backend that forks: the next job gets a new fork, which fills new memory with this byte unless it is 0. */
  renew(memoryFill: number): Promise<void> {
    return (this.#queue = this.#queue.then(() => {
      this.#memoryFill = memoryFill;
      return this.#process?.endFork();
    }));
  }

  /** Ends the process. The next job gets a fresh one. */
  async stop(): Promise<void> {
    const old = this.#process;
    this.#process = undefined;
    old?.kill();
    await old?.ended;
  }

  async close(): Promise<void> {
    clearInterval(this.#watch);
    await this.stop();
  }

  async #serve(calls: readonly Call[]): Promise<void> {
    try {
      if (this.#hasLeaked()) await (this.#greeting!.forks ? this.#process!.endFork() : this.stop());
      for (let open = calls.filter(isOpen); open.length > 0; open = open.filter(isOpen)) await this.#exchange(open);
      for (const { resolve, reject, outcomes, fault } of calls)
        if (fault) reject(fault);
        else resolve(outcomes);
    } catch (error) {
      for (const { reject } of calls) reject(error);
    }
  }

  async #ready(covers: boolean): Promise<HostProcess> {
    const host = this.#process && !this.#process.ending ? this.#process : await this.#started();
    if (this.#greeting!.forks && host.fork === undefined) {
      host.send(new FrameWriter().finish({ fork: { fill: this.#memoryFill } }));
      await this.#loaded(host, () => {});
      // It has warmed up by now, and a fork comes to touch what its parent holds.
      this.#startMegabytes = megabytesOf(host.pid);
      this.#forgetCoverage();
    }
    // A process that only shrinks or replays needs no breakpoints.
    if (covers && this.#libraries && this.launch.env?.EQUIFUZZ_COVERAGE && !this.#isAttached) {
      host.send(new FrameWriter().finish({ attach: await this.#libraries.attachment() }));
      await this.#loaded(host, () => {});
      [this.#isAttached, this.#newlySettled] = [true, [...this.#settled]];
    }
    return host;
  }

  #forgetCoverage(): void {
    [this.#isAttached, this.#newlySettled] = [false, this.#greeting?.code ? [...this.#settled] : []];
  }

  /** Sends the jobs that have no outcome yet, and collects outcomes until the process dies or all are in. */
  async #exchange(calls: readonly Call[]): Promise<void> {
    const host = await this.#ready(calls.some(({ jobs }) => jobs.some(({ covers }) => covers)));
    const rest = calls.flatMap((call) => call.jobs.slice(call.outcomes.length).map((job) => ({ job, call })));
    const start = performance.now();
    const request = requestOf(
      rest.map(({ job }) => job),
      this.#newlySettled.splice(0),
    );
    this.#requestMegabytes = Math.max(this.#requestMegabytes, request.length / 2 ** 20);
    host.send(request);
    for (const [at, { job, call }] of rest.entries()) {
      // Waking for each reply of a quick backend would push its code out of the processor's caches.
      if (at > 0 && rest.length - at > JOBS_PER_NAP && host.isWorking)
        nap(Math.min(LONGEST_NAP_MILLISECONDS, (JOBS_PER_NAP * (performance.now() - start)) / at));
      const frame = await this.#receive(host, job);
      // The memory may be what earlier jobs leaked, so only a job that fills a fresh process is blamed.
      if (!frame && this.#verdict === "memory" && this.#jobsDone > 0) break;
      this.#jobsDone++;
      this.#hasWorked = true;
      const outcome = frame ? outcomeOf(frame, this.label) : this.#failure(host);
      if (outcome instanceof AdapterFault) call.fault ??= outcome;
      else call.outcomes.push(outcome);
      // An answer may overtake the kill, which must not be put down to the next job.
      if (!frame || this.#verdict) break;
    }
    if (this.#verdict) await this.stop();
    this.milliseconds += performance.now() - start;
  }

  async #receive(host: HostProcess, deadlines: Deadlines): Promise<Frame | undefined> {
    [this.#deadlines, this.#waited] = [deadlines, 0];
    const frame = await host.next();
    this.#deadlines = undefined;
    return frame;
  }

  /** Counts ticks rather than reading a clock, so that a stopped or suspended campaign doesn't wake up to a hang. */
  #enforce(): void {
    if (!this.#deadlines || !this.#process) return;
    const { timeoutSeconds, importSeconds = Infinity } = this.#deadlines;
    const waited = (this.#waited += WATCH_MILLISECONDS) / 1000;
    const isImporting = waited > importSeconds && this.#process.place?.stage === "import";
    const megabytes =
      this.#waited % CHILDREN_MILLISECONDS === 0 ? this.#process.megabytesWithChildren : this.#process.megabytes;
    if (waited > timeoutSeconds || isImporting)
      this.#verdict = { hangSeconds: isImporting ? importSeconds : timeoutSeconds };
    else if (megabytes > this.megabytes) this.#verdict = "memory";
    else return;
    this.#process.kill();
  }

  #failure(host: HostProcess): Outcome {
    const [{ place }, verdict] = [host.death!, this.#verdict];
    this.deaths++;
    if (verdict === "memory") return { kind: "crash", message: `used more than ${this.megabytes} MB of memory`, place };
    if (verdict)
      return { kind: "hang", message: `no answer within ${Number(verdict.hangSeconds.toPrecision(3))} s`, place };
    return { kind: "crash", ...host.death! };
  }

  #hasLeaked(): boolean {
    if (!this.#process || performance.now() < this.#leakCheckedAt + WATCH_MILLISECONDS) return false;
    this.#leakCheckedAt = performance.now();
    const allowed = this.#leakCheckedAt > this.#restartIsCheapAt ? CHEAP_RESTART.megabytes : LEAK_MEGABYTES;
    const needed = COPIES_OF_A_REQUEST * this.#requestMegabytes + (this.#isAttached ? this.#libraries!.megabytes : 0);
    return this.#process.megabytes > this.#startMegabytes + allowed + needed;
  }

  /** Awaits the frame by which a new process or fork says that it is ready. */
  async #loaded<T>(host: HostProcess, read: (header: unknown) => T): Promise<T> {
    const usual = (this.#hasWorked ? undefined : this.launch.loadSeconds) ?? PATIENT_LOAD_SECONDS;
    const timeoutSeconds = Math.max(usual, this.timeoutSeconds);
    const header = (await this.#receive(host, { timeoutSeconds }))?.header as { failed?: string } | undefined;
    try {
      if (this.#verdict === "memory" || host.megabytes > this.megabytes)
        throw new InputError(`that alone takes more than the ${this.megabytes} MB of --memory`);
      if (this.#verdict)
        throw new InputError(`it wasn't ready within ${timeoutSeconds} s. A longer --timeout lifts that deadline`);
      if (!header || header.failed !== undefined) throw new InputError(header?.failed ?? host.death?.message);
      return read(header);
    } catch (error) {
      await this.stop();
      throw new LoadFailure(`${this.label} can't be loaded: ${withAdvice(messageOf(error))}`);
    }
  }

  async #started(): Promise<HostProcess> {
    const start = performance.now();
    const host = (this.#process = new HostProcess(this.launch));
    [this.#verdict, this.#jobsDone] = [undefined, 0];
    this.#forgetCoverage();
    await this.#loaded(host, (header) => {
      const { greeting } = header as { greeting: { version: string } };
      this.#greeting ??= readGreeting({ ...greeting, ...this.launch.declarations?.(greeting.version) });
    });
    const { libraries } = this.#greeting!;
    if (libraries.length > 0 && process.platform === "linux") this.#libraries ??= new Libraries(libraries, host.pid);
    this.#startMegabytes = host.megabytes;
    this.#restartIsCheapAt = start + CHEAP_RESTART.lifetimes * (performance.now() - start);
    return host;
  }
}
