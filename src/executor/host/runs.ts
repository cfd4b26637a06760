// The runs of one compiled model, in the process that hosts a JavaScript backend.
import { DTYPES, TYPES } from "../../tensor/dtype.js";
import { messageOf } from "../../tensor/input-error.js";
import { sizeOf } from "../../tensor/shape.js";
import { bytesOf, type Tensor, tensorFromBytes, type Tensors } from "../../tensor/tensor.js";
import {
  BROKEN_PROMISE,
  type FrameWriter,
  readSpan,
  type WireFault,
  type WireResult,
  type WireTensor,
} from "./frames.js";
import type { BackendModule, CompiledModel, NamedTensors } from "./module.js";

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

const ADAPTERS = new URL("../backends/", import.meta.url).href;

/** An adapter of ours passes the compiler's errors on with one of these codes. Any other that it raises is its own. */
export function failureOf(error: unknown): WireResult | WireFault {
  const { code } = (error ?? {}) as { code?: unknown };
  const [message, stack] = [messageOf(error).slice(0, 2000), error instanceof Error ? error.stack : undefined];
  if (code === "UNSUPPORTED") return { kind: "unsupported", message, stack };
  const place = code === "FAILED" ? undefined : stack?.split(ADAPTERS)[1]?.match(/^[^:]+:\d+/)?.[0];
  return place ? { kind: "internal", message: `${message} (in ${place})` } : { kind: "error", message, stack };
}

export class Runs {
  /** A tensor that runs again has the same buffer, as its alignment may decide the order of a sum. */
  readonly #buffers = new Map<string, Tensor>();
  #previous?: { readonly own: NamedTensors; readonly copy: Tensors };

  constructor(
    readonly backend: BackendModule,
    readonly compiled: CompiledModel,
    readonly payload: Uint8Array,
  ) {}

  async resultOf(wired: readonly WireTensor[], runs: number, writer: FrameWriter): Promise<WireResult | WireFault> {
    try {
      const outputs = await this.#run(wired);
      let rerun: Tensors | undefined;
      for (let run = 1; run < runs && !rerun; run++) {
        const again = await this.#run(wired);
        if (differ(outputs, again)) rerun = again;
      }
      return { kind: "ran", outputs: writer.tensors(outputs), rerun: rerun && writer.tensors(rerun) };
    } catch (error) {
      return failureOf(error);
    }
  }

  #bufferOf([name, dtype, shape, span]: WireTensor): Tensor {
    const [key, bytes] = [`${span[0]} ${span[1]} ${shape.join()} ${name}`, readSpan(this.payload, span)];
    const known = this.#buffers.get(key);
    // A backend that may write to its inputs must not be blamed on the next run's results.
    if (known) bytesOf(known).set(bytes);
    return known ?? this.#buffers.set(key, tensorFromBytes(dtype, shape, bytes)).get(key)!;
  }

  async #run(wired: readonly WireTensor[]): Promise<Tensors> {
    const inputs = Object.fromEntries(wired.map((tensor) => [tensor[0], this.#bufferOf(tensor)]));
    const own = await this.compiled.run(inputs);
    const [copy, previous] = [copied(own), this.#previous];
    this.#previous = { own: { ...own }, copy };
    const { keepsInputs, keepsOutputs } = this.backend;
    if (
      keepsInputs &&
      wired.some(([name, , , span]) => Buffer.compare(bytesOf(inputs[name]), readSpan(this.payload, span)) !== 0)
    )
      throw new Error(`${BROKEN_PROMISE} its inputs`);
    if (keepsOutputs && previous && differ(previous.copy, new Map(Object.entries(previous.own))))
      throw new Error(`${BROKEN_PROMISE} the outputs of the run before`);
    return copy;
  }
}
