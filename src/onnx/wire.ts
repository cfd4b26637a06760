import { MINUS_ONE } from "../graph/graph.js";

/**
 * Writes protobuf from back to front, so that a message's length is known when its header is written. Encoding
 * through onnx-buf's reflection costs more than compiling the model. Fields must be written last first.
 */
export class WireWriter {
  #buffer = Buffer.allocUnsafeSlow(1 << 14);
  #start = this.#buffer.length;

  get length(): number {
    return this.#buffer.length - this.#start;
  }

  /** Takes what was written, and starts over. */
  take(): Uint8Array {
    const bytes = Buffer.from(this.#buffer.subarray(this.#start));
    if (this.#buffer.length > 1 << 20) this.#buffer = Buffer.allocUnsafeSlow(1 << 14);
    this.#start = this.#buffer.length;
    return bytes;
  }

  /** A number past the range of int64 stands for its end. */
  int(field: number, value: number): void {
    if (value >= 0 && value < 2 ** 31) this.#varint(value);
    else {
      const bits = BigInt.asUintN(64, value >= 2 ** 63 ? 2n ** 63n - 1n : BigInt(Math.max(value, -(2 ** 63))));
      const count = Math.ceil(bits.toString(2).length / 7);
      const at = this.#reserve(count);
      for (let i = 0; i < count; i++)
        this.#buffer[at + i] = Number((bits >> BigInt(7 * i)) & 127n) | (i < count - 1 ? 128 : 0);
    }
    this.#varint(field << 3);
  }

  float(field: number, value: number): void {
    const at = this.#reserve(4);
    this.#buffer.writeFloatLE(value, at);
    this.#varint((field << 3) | 5);
  }

  bytes(field: number, bytes: Uint8Array): void {
    const at = this.#reserve(bytes.length);
    this.#buffer.set(bytes, at);
    this.close(field, this.length - bytes.length);
  }

  string(field: number, text: string): void {
    for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) > 127) return this.bytes(field, Buffer.from(text));
    const at = this.#reserve(text.length);
    for (let i = 0; i < text.length; i++) this.#buffer[at + i] = text.charCodeAt(i);
    this.close(field, this.length - text.length);
  }

  /** Makes a message of all that was written since `length` was `mark`. */
  close(field: number, mark: number): void {
    this.#varint(this.length - mark);
    this.#varint((field << 3) | 2);
  }

  #varint(value: number): void {
    const count = value < 128 ? 1 : Math.ceil((32 - Math.clz32(value)) / 7);
    const at = this.#reserve(count);
    for (let i = 0; i < count; i++) this.#buffer[at + i] = ((value >>> (7 * i)) & 127) | (i < count - 1 ? 128 : 0);
  }

  #reserve(count: number): number {
    if (count > this.#start) {
      const larger = Buffer.allocUnsafeSlow(Math.ceil(1.5 * (this.length + count)));
      const start = larger.length - this.length;
      this.#buffer.copy(larger, start, this.#start);
      [this.#buffer, this.#start] = [larger, start];
    }
    return (this.#start -= count);
  }
}

/** The type of a ValueInfoProto. `code` is the element type's, and a string is a symbolic dimension. */
export function writeTensorType(out: WireWriter, code: number, shape?: readonly (number | string)[]): void {
  const mark = out.length;
  for (const dim of shape?.toReversed() ?? []) {
    const dimMark = out.length;
    if (typeof dim === "number") out.int(1, dim);
    else if (dim === MINUS_ONE) out.int(1, -1);
    else if (dim) out.string(2, dim);
    out.close(1, dimMark);
  }
  if (shape) out.close(2, mark);
  out.int(1, code);
  out.close(1, mark);
  out.close(2, mark);
}
