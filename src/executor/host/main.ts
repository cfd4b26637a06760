// The process that hosts a JavaScript backend. Its one argument is the module's path.
import { createHash } from "node:crypto";
import { fstatSync, ftruncateSync, readFileSync, readSync, writeSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { messageOf } from "../../tensor/input-error.js";
import { FrameReader, FrameWriter, readSpan, type Reply, type WireJob, type WireResult } from "./frames.js";
import { type BackendModule, DECLARED, type OptimizerModule } from "./module.js";
import { nodeDriver, nodeOptimizer } from "./node-driver.js";
import { failureOf, Runs } from "./runs.js";
import { Trace } from "./trace.js";

type Loaded = BackendModule | OptimizerModule;

const optimizes = (backend: Loaded): backend is OptimizerModule => !("compile" in backend);

function send(frame: Uint8Array): void {
  for (let sent = 0; sent < frame.length;) sent += writeSync(4, frame, sent);
}

async function perform(backend: Loaded, job: WireJob, payload: Uint8Array, writer: FrameWriter): Promise<Reply> {
  const [trace, log] = [new Trace(job.until), job.logPasses ? [] : undefined];
  const placed = (result: WireResult): WireResult =>
    result.kind === "ran" ? result : { ...result, place: trace.place };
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
      const [runs, results] = [new Runs(backend, compiled, payload), [] as WireResult[]];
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
    fingerprint: createHash("sha256").update(readFileSync(path)).digest("hex"),
    repro: { source: (optimizes(backend) ? nodeOptimizer : nodeDriver)(path), takes: ["config", "options", "disable"] },
    ...(optimizes(backend) && { optimizes: true, configs: ["default"] }),
    ...Object.fromEntries(declared),
    givesEvidence: !optimizes(backend) && backend.evidence !== undefined,
  };
}

async function serve(backend: Loaded): Promise<void> {
  send(new FrameWriter().finish({ greeting: greetingOf(backend, process.argv[2]) }));
  const [reader, buffer] = [new FrameReader(), Buffer.allocUnsafeSlow(1 << 18)];
  for (let length = readSync(3, buffer); length > 0; length = readSync(3, buffer)) {
    for (const { header, payload } of reader.push(Buffer.from(buffer.subarray(0, length)))) {
      for (const job of (header as { jobs: WireJob[] }).jobs) {
        if (fstatSync(2).size > 0) ftruncateSync(2);
        const writer = new FrameWriter();
        send(writer.finish(await perform(backend, job, payload, writer)));
      }
    }
  }
}

// With it, onnxruntime-node expects float16 data in a form that its binding can't read.
delete (globalThis as { Float16Array?: unknown }).Float16Array;
await load(process.argv[2]).then(serve, (error: unknown) =>
  send(new FrameWriter().finish({ failed: messageOf(error).split("\n")[0] })),
);
process.exit();
