import { type DescField, type DescMessage, fromBinary, type MessageShape, ScalarType } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { InputError } from "../tensor/input-error.js";

const WIRE_TYPES = new Map([
  [ScalarType.FLOAT, WireType.Bit32],
  [ScalarType.DOUBLE, WireType.Bit64],
  [ScalarType.STRING, WireType.LengthDelimited],
  [ScalarType.BYTES, WireType.LengthDelimited],
]);

function fits(field: DescField, wireType: WireType): boolean {
  if (wireType === WireType.LengthDelimited && field.fieldKind === "list") return true;
  if (field.message) return wireType === WireType.LengthDelimited;
  return wireType === ((field.scalar && WIRE_TYPES.get(field.scalar)) ?? WireType.Varint);
}

/** Our parser reads a field whatever its wire type, where a backend's skips it. The two would see different models. */
function hasFittingWireTypes({ fields }: DescMessage, bytes: Uint8Array): boolean {
  for (const reader = new BinaryReader(bytes); reader.pos < reader.len;) {
    const [number, wireType] = reader.tag();
    const field = fields.find((each) => each.number === number);
    if (field && !fits(field, wireType)) return false;
    if (!field?.message) reader.skip(wireType, number);
    else if (!hasFittingWireTypes(field.message, reader.bytes())) return false;
  }
  return true;
}

export function parse<Schema extends DescMessage>(
  schema: Schema,
  bytes: Uint8Array,
  what: string,
): MessageShape<Schema> {
  if (bytes.length === 0) throw new InputError("the file is empty");
  let message: MessageShape<Schema> | undefined;
  try {
    message = fromBinary(schema, bytes, { readUnknownFields: false });
    if (hasFittingWireTypes(schema, bytes)) return message;
  } catch (error) {
    if (error instanceof Error && /stack|depth|recursion/i.test(error.message))
      throw new InputError("it is nested past the limit");
  }
  throw new InputError(`it is ${message ? "damaged" : "cut short"}, or not ${what}`);
}
