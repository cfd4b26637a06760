// Reads single fields of a protobuf message, without its schema.
import { createRequire } from "node:module";
import type * as Wire from "@bufbuild/protobuf/wire";

let loaded: typeof Wire | undefined;
/** Loaded at the first use, which most of a backend's processes never come to. */
const wire = (): typeof Wire => (loaded ??= createRequire(import.meta.url)("@bufbuild/protobuf/wire") as typeof Wire);

/** Each value of a field, as it is encoded. A length in front of it is left out. */
export function fieldsOf(message: Uint8Array, field: number): Uint8Array[] {
  const { BinaryReader, WireType } = wire();
  const [reader, values] = [new BinaryReader(message), [] as Uint8Array[]];
  while (reader.pos < reader.len) {
    const [number, type] = reader.tag();
    const value = type === WireType.LengthDelimited ? reader.bytes() : reader.skip(type);
    if (number === field) values.push(value);
  }
  return values;
}

export const textOf = (message: Uint8Array, field: number): string =>
  Buffer.from(fieldsOf(message, field).at(-1) ?? []).toString();

/** Whether they are packed or not. */
export function intsOf(message: Uint8Array, field: number): number[] {
  const [reader, ints] = [new (wire().BinaryReader)(Buffer.concat(fieldsOf(message, field))), [] as number[]];
  while (reader.pos < reader.len) ints.push(Number(reader.int64()));
  return ints;
}
