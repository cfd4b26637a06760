// The process that hosts a JavaScript backend. Its one argument is the module's path.
import { createHash } from "node:crypto";
import { fstatSync, ftruncateSync, readFileSync, readSync, writeSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { DTYPES, TYPES } from "../../tensor/dtype.js";
import { messageOf } from "../../tensor/input-error.js";
import { sizeOf } from "../../tensor/shape.js";
import { bytesOf, type Tensor, tensorFromBytes, type Tensors } from "../../tensor/tensor.js";
import { FrameReader, FrameWriter, readSpan, readTensors, type Reply, type WireJob } from "./frames.js";
import { type BackendModule, DECLARED, type NamedTensors } from "./module.js";
import { nodeDriver } from "./node-driver.js";

function send(frame: Uint8Array): void {
  for (let sent = 0; sent < frame.length;) sent += writeSync(4, frame, sent);
}

function isTensor(value: unknown): value is Tensor {
  const { dtype, shape, data } = (value ?? {}) as Tensor;
  return (
    DTYPES.includes(dtype) &&
    Array.isArray(shape) &&
    data?.BYTES_PER_ELEMENT === TYPES[dtype].array.BYTES_PER_ELEMENT &&
    data.length === sizeOf(shape)
  );
}

/** Copied, as a backend may reuse its buffers in the next run. */
function copied(outputs: NamedTensors): Tensors {
  return new Map(
    Object.entries(outputs).map(([name, tensor]) => {
      if (!isTensor(tensor))
        throw new Error(`the output ${name} is not a {dtype, shape, data} whose data fits its type and shape`);
      return [name, tensorFromBytes(tensor.dtype, [...tensor.shape], bytesOf(tensor))];
    }),
  );
}

function differ(first: Tensors, second: Tensors): boolean {
  for (const [name, tensor] of first)
    if (!second.has(name) || Buffer.compare(bytesOf(tensor), bytesOf(second.get(name)!)) !== 0) return true;
  return false;
}

async function perform(backend: BackendModule, job: WireJob, payload: Uint8Array, writer: FrameWriter): Promise<Reply> {
  try {
    const inputs = Object.fromEntries(readTensors(payload, job.inputs));
    const [model, { config, options, disable, logPasses, listKernels }] = [
      new Uint8Array(readSpan(payload, job.model)),
      job,
    ];
    if (job.probe && backend.probe) {
      await backend.probe(model, config, { options });
      return { kind: "ran", outputs: [] };
    }
    const compiled = await backend.compile(model, config, { options, disable, logPasses, listKernels });
    try {
      const outputs = copied(await compiled.run(inputs));
      let rerun: Tensors | undefined;
      for (let run = 1; run < job.runs && !rerun; run++) {
        // A backend that writes to its inputs must not be blamed on the next run's results.
        for (const [name, , , span] of job.inputs) bytesOf(inputs[name]).set(readSpan(payload, span));
        const again = copied(await compiled.run(inputs));
        if (differ(outputs, again)) rerun = again;
      }
      return {
        kind: "ran",
        outputs: writer.tensors(outputs),
        rerun: rerun && writer.tensors(rerun),
        passes: compiled.passes,
        kernels: compiled.kernels,
      };
    } finally {
      await compiled.dispose?.();
    }
  } catch (error) {
    return {
      kind: (error as { code?: unknown })?.code === "UNSUPPORTED" ? "unsupported" : "error",
      message: messageOf(error).slice(0, 2000),
      stack: error instanceof Error ? error.stack : undefined,
    };
  }
}

async function load(path: string): Promise<BackendModule> {
  const backend = ((await import(pathToFileURL(path).href)) as { default?: BackendModule }).default;
  if (typeof backend?.compile !== "function")
    throw new Error("its default export needs `configs`, a list of names, and a `compile` function");
  return backend;
}

/** The module may be a class's instance, with state of its own beside what it declares. */
function greetingOf(backend: BackendModule, path: string): object {
  const declared = DECLARED.map((key) => [key, backend[key]] as const).filter(([, value]) => value !== undefined);
  return {
    name: "custom",
    version: "unknown",
    fingerprint: createHash("sha256").update(readFileSync(path)).digest("hex"),
    repro: { source: nodeDriver(path), takes: ["config", "options"] },
    ...Object.fromEntries(declared),
  };
}

async function serve(backend: BackendModule): Promise<void> {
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
