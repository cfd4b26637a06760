// The wire between a worker and its host process, which reads file descriptor 3 and writes 4.
// Those are out of reach of what a compiler prints.
//
//   frame:  u32 header length, u32 payload length (little-endian), JSON header, payload
//   host:   {greeting} or {failed: message} once, then one Reply a job, in order
//   worker: {jobs: WireJob[], settled?: number[]}, or {code: true}, which a host that collects coverage answers with a CodeMap
//
// A host that forks answers {fork: {fill}} with {forked: pid} or {failed: message}, and says {died: {signal, code}} when that fork has.
import type { Evidence } from "../../oracles/evidence.js";
import type { FailureKind, Job } from "../../oracles/runner.js";
import type { Place } from "../../oracles/stages.js";
import type { DType } from "../../tensor/dtype.js";
import type { Shape } from "../../tensor/shape.js";
import { bytesOf, type Tensor, tensorFromBytes, type Tensors } from "../../tensor/tensor.js";

/** Offset and length in the payload. */
export type Span = readonly [number, number];
export type WireTensor = readonly [name: string, dtype: DType, shape: Shape, data: Span];

export interface WireJob extends Omit<Job, "model" | "inputs" | "earlier" | "subject"> {
  readonly model: Span;
  readonly inputs: readonly WireTensor[];
  readonly earlier?: readonly (readonly WireTensor[])[];
}

export type WireResult =
  | {
      readonly kind: "ran";
      readonly outputs: readonly WireTensor[];
      readonly rerun?: readonly WireTensor[];
      readonly passes?: readonly string[];
      readonly kernels?: readonly string[];
      readonly kernel?: string;
      readonly optimized?: Span;
      readonly stopped?: boolean;
      readonly mayVary?: boolean;
      readonly evidence?: Evidence;
    }
  | {
      readonly kind: FailureKind;
      readonly message: string;
      readonly stack?: string;
      readonly place?: Place;
      readonly node?: string;
    };

/** A fault of our own code in the host, which says nothing of the compiler. */
export interface WireFault {
  readonly kind: "internal";
  readonly message: string;
}

export type Reply = (WireResult | WireFault) & {
  readonly earlier?: readonly (WireResult | WireFault)[];
  readonly reached?: readonly number[];
};

/** How a host begins the error for a backend that breaks what it declares with `keepsInputs` or `keepsOutputs`. */
export const BROKEN_PROMISE = "a run changed";

export interface Frame {
  readonly header: unknown;
  readonly payload: Uint8Array;
}

export const PREFIX_BYTES = 8;

/** Collects the payload of one frame. Bytes that several jobs share are sent once. */
export class FrameWriter {
  readonly #spans = new Map<object, Span>();
  readonly #chunks: Uint8Array[] = [];
  #length = 0;

  bytes(bytes: Uint8Array): Span {
    return this.#spans.get(bytes) ?? this.#append(bytes, bytes);
  }

  tensors(tensors: Tensors): WireTensor[] {
    const wired: WireTensor[] = [];
    for (const [name, tensor] of tensors) {
      wired.push([name, tensor.dtype, tensor.shape, this.#spans.get(tensor) ?? this.#append(tensor, bytesOf(tensor))]);
    }
    return wired;
  }

  finish(header: unknown): Buffer {
    const json = JSON.stringify(header);
    const headerLength = Buffer.byteLength(json);
    const frame = Buffer.allocUnsafe(PREFIX_BYTES + headerLength + this.#length);
    frame.writeUInt32LE(headerLength, 0);
    frame.writeUInt32LE(this.#length, 4);
    let at = PREFIX_BYTES + frame.write(json, PREFIX_BYTES);
    for (const chunk of this.#chunks) {
      frame.set(chunk, at);
      at += chunk.length;
    }
    return frame;
  }

  #append(key: object, bytes: Uint8Array): Span {
    const span = [this.#length, bytes.length] as const;
    this.#spans.set(key, span);
    this.#chunks.push(bytes);
    this.#length += bytes.length;
    return span;
  }
}

/** Cuts a stream into frames. */
export class FrameReader {
  #chunks: Buffer[] = [];
  #buffered = 0;
  #needed = PREFIX_BYTES;

  push(chunk: Buffer): Frame[] {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered < this.#needed) return [];
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const frames: Frame[] = [];
    for (;;) {
      this.#needed = PREFIX_BYTES;
      if (rest.length < this.#needed) break;
      const headerEnd = PREFIX_BYTES + rest.readUInt32LE(0);
      this.#needed = headerEnd + rest.readUInt32LE(4);
      if (rest.length < this.#needed) break;
      frames.push({
        header: JSON.parse(rest.toString("utf8", PREFIX_BYTES, headerEnd)),
        payload: rest.subarray(headerEnd, this.#needed),
      });
      rest = rest.subarray(this.#needed);
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#buffered = rest.length;
    return frames;
  }
}

export const readSpan = (payload: Uint8Array, [offset, length]: Span): Uint8Array =>
  payload.subarray(offset, offset + length);

export function readTensors(payload: Uint8Array, wired: readonly WireTensor[]): Map<string, Tensor> {
  const tensors = new Map<string, Tensor>();
  for (const [name, dtype, shape, span] of wired)
    tensors.set(name, tensorFromBytes(dtype, shape, readSpan(payload, span)));
  return tensors;
}
