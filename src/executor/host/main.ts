// The process that hosts a JavaScript backend. Its arguments are the module's path, and "forks" if it is to.
import { fstatSync, ftruncateSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { messageOf } from "../../tensor/input-error.js";
import type { Attachment } from "../native/libraries.js";
import { requests, send } from "./channel.js";
import { Collector } from "./collector.js";
import { FrameWriter, readSpan, type Reply, type WireJob } from "./frames.js";
import { type BackendModule, DECLARED, type OptimizerModule } from "./module.js";
import { nodeDriver, nodeOptimizer } from "./node-driver.js";
import { failureOf, Runs } from "./runs.js";
import { Trace } from "./trace.js";

type Loaded = BackendModule | OptimizerModule;

type Request = { jobs: WireJob[]; settled?: number[] } | { attach?: Attachment };

const optimizes = (backend: Loaded): backend is OptimizerModule => !("compile" in backend);

async function perform(backend: Loaded, job: WireJob, payload: Uint8Array, writer: FrameWriter): Promise<Reply> {
  const [trace, log] = [new Trace(job.until), job.logPasses ? [] : undefined];
  const placed = (result: Reply): Reply =>
    result.kind === "ran" || result.kind === "internal" ? result : { ...result, place: trace.place };
  try {
    const [model, { config, options, disable, logPasses, listKernels }] = [
      new Uint8Array(readSpan(payload, job.model)),
      job,
    ];
    if (job.probe && backend.probe) {
      await backend.probe(model, config, { options });
      return { kind: "ran", outputs: [] };
    }
    if (optimizes(backend)) {
      const optimized: unknown = await backend.optimize(model, { config, options, disable, log });
      if (!(optimized instanceof Uint8Array))
        throw new Error("optimize must return the model's bytes, as a Uint8Array");
      return { kind: "ran", outputs: [], optimized: writer.bytes(optimized), passes: log };
    }
    if (job.blamed)
      return {
        kind: "ran",
        outputs: [],
        evidence: await backend.evidence?.(model, config, { options, blamed: job.blamed }),
      };
    const compiled = await backend.compile(model, config, { options, disable, logPasses, listKernels, trace, log });
    try {
      if (trace.place ?? job.traced) trace.enter("run");
      const [runs, results] = [new Runs(backend, compiled, payload), [] as Reply[]];
      for (const set of [...(job.earlier ?? []), job.inputs])
        results.push(placed(await runs.resultOf(set, job.runs, writer)));
      const [last, earlier] = [results.pop()!, job.earlier && results];
      return last.kind === "ran"
        ? { ...last, earlier, passes: compiled.passes ?? log, kernels: compiled.kernels }
        : { ...last, earlier };
    } finally {
      await compiled.dispose?.();
    }
  } catch (error) {
    return trace.hasStopped ? { kind: "ran", outputs: [], stopped: true, passes: log } : placed(failureOf(error));
  }
}

const failedBy = (error: unknown): object => ({ failed: messageOf(error).split("\n")[0] });

function attached(collector: Collector, attachment: Attachment): object {
  try {
    collector.attach(attachment);
    return {};
  } catch (error) {
    return failedBy(error);
  }
}

async function covering(collector: Collector, { covers }: WireJob, answer: () => Promise<Reply>): Promise<Reply> {
  if (!covers) return answer();
  const watched = covers === true ? [] : covers;
  try {
    collector.begin(watched);
    return { ...(await answer()), reached: collector.end(watched) };
  } catch (error) {
    return { kind: "internal", message: `${messageOf(error)} (while collecting coverage)` };
  }
}

async function load(path: string): Promise<Loaded> {
  const module = (await import(pathToFileURL(path).href)) as { default?: Loaded | OptimizerModule["optimize"] };
  const given = module.default ?? (module as Loaded);
  const backend = typeof given === "function" && !("compile" in given) ? { optimize: given } : (given as Loaded);
  if (typeof (optimizes(backend) ? backend.optimize : backend.compile) === "function") return backend;
  throw new Error(
    "its default export needs `configs`, a list of names, and a `compile` function, or else an `optimize` function",
  );
}

/** The module may be a class's instance, with state of its own beside what it declares. */
function greetingOf(backend: Loaded, path: string): object {
  const declared = DECLARED.map((key) => [key, backend[key]] as const).filter(([, value]) => value !== undefined);
  return {
    name: "custom",
    version: "unknown",
    repro: { source: (optimizes(backend) ? nodeOptimizer : nodeDriver)(path), takes: ["config", "options", "disable"] },
    ...(optimizes(backend) && { optimizes: true, configs: ["default"] }),
    ...Object.fromEntries(declared),
    givesEvidence: !optimizes(backend) && backend.evidence !== undefined,
    code: backend.ownCoverage && { unit: backend.ownCoverage.unit ?? "points", isCheap: true },
  };
}

async function serve(backend: Loaded, collector: Collector): Promise<void> {
  for (const { header, payload } of requests()) {
    const request = header as Request;
    if (!("jobs" in request)) {
      send(request.attach ? attached(collector, request.attach) : collector.described());
      continue;
    }
    collector.settle(request.settled ?? []);
    for (const job of request.jobs) {
      if (fstatSync(2).size > 0) ftruncateSync(2);
      const writer = new FrameWriter();
      send(await covering(collector, job, () => perform(backend, job, payload, writer)), writer);
    }
  }
}

/** Loads the backend, greets, and gives what serves it from then on. */
async function started(path: string, forks: boolean): Promise<() => Promise<void>> {
  const backend = await load(path);
  const collector = new Collector(process.env.EQUIFUZZ_COVERAGE ? backend.ownCoverage : undefined);
  const forking = forks ? await import("./forks.js") : undefined;
  send({ greeting: { ...greetingOf(backend, path), forks } });
  const served = (): Promise<void> => serve(backend, collector);
  return forking ? () => forking.serveInForks(served) : served;
}

// With it, onnxruntime-node expects float16 data in a form that its binding can't read.
delete (globalThis as { Float16Array?: unknown }).Float16Array;
await started(process.argv[2], process.argv[3] === "forks").then(
  (serving) => serving(),
  (error: unknown) => send(failedBy(error)),
);
process.exit();
