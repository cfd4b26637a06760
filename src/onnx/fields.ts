// Reads and changes single fields of a protobuf message, without its schema.
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";

/** Each value of a field, as it is encoded. A length in front of it is left out. */
export function fieldsOf(message: Uint8Array, field: number): Uint8Array[] {
  const [reader, values] = [new BinaryReader(message), [] as Uint8Array[]];
  while (reader.pos < reader.len) {
    const [number, type] = reader.tag();
    const value = type === WireType.LengthDelimited ? reader.bytes() : reader.skip(type);
    if (number === field) values.push(value);
  }
  return values;
}

/** With each value of a field of messages or bytes changed, or left out where `change` gives nothing. */
export function withEach(
  message: Uint8Array,
  field: number,
  change: (value: Uint8Array) => Uint8Array | undefined,
): Uint8Array {
  const [reader, out] = [new BinaryReader(message), new BinaryWriter()];
  while (reader.pos < reader.len) {
    const [number, type] = reader.tag();
    const changed = number === field && change(reader.bytes());
    if (changed) out.tag(number, type).bytes(changed);
    else if (number !== field) out.tag(number, type).raw(reader.skip(type));
  }
  return out.finish();
}

export const textOf = (message: Uint8Array, field: number): string =>
  Buffer.from(fieldsOf(message, field).at(-1) ?? []).toString();

/** Whether they are packed or not. */
export function intsOf(message: Uint8Array, field: number): number[] {
  const [reader, ints] = [new BinaryReader(Buffer.concat(fieldsOf(message, field))), [] as number[]];
  while (reader.pos < reader.len) ints.push(Number(reader.int64()));
  return ints;
}
