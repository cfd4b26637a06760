import { clearField, create, fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  type GraphProto,
  ModelProtoSchema,
  StringStringEntryProtoSchema,
  type TensorProto,
  TensorProto_DataLocation,
  TensorProtoSchema,
} from "onnx-buf";
import { isWeight } from "../graph/form.js";
import { hasExternalNote } from "./external-note.js";

const ALIGNMENT = 64;

const weightsOf = ({ initializer, node }: GraphProto): TensorProto[] => [
  ...initializer.filter(({ dims, rawData }) => isWeight(dims) && rawData.length > 0),
  ...node.flatMap(({ attribute }) => attribute.flatMap(({ g }) => (g ? weightsOf(g) : []))),
];

/** The model's file under `name`, and its weights' file if it has one. */
export function modelFiles(name: string, bytes: Uint8Array): Map<string, Uint8Array> {
  if (!hasExternalNote(bytes)) return new Map([[name, bytes]]);
  const [model, location, chunks] = [fromBinary(ModelProtoSchema, bytes), `${name}.data`, [] as Uint8Array[]];
  let offset = 0;
  for (const weight of weightsOf(model.graph!)) {
    const { length } = weight.rawData;
    // A runtime that maps the file reads the elements in place.
    const padding = new Uint8Array(-length & (ALIGNMENT - 1));
    chunks.push(weight.rawData, padding);
    clearField(weight, TensorProtoSchema.field.rawData);
    weight.dataLocation = TensorProto_DataLocation.EXTERNAL;
    weight.externalData = Object.entries({ location, offset, length }).map(([key, value]) =>
      create(StringStringEntryProtoSchema, { key, value: String(value) }),
    );
    offset += length + padding.length;
  }
  return new Map([
    [name, toBinary(ModelProtoSchema, model)],
    [location, Buffer.concat(chunks)],
  ]);
}
