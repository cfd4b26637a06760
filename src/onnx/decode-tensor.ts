import { closeSync, openSync, readSync, realpathSync, statSync, existsSync } from "node:fs";
import { isAbsolute, resolve, sep } from "node:path";
import { type DescMessage, fromBinary, type MessageShape } from "@bufbuild/protobuf";
import { type TensorProto, TensorProto_DataLocation, TensorProto_DataType, TensorProtoSchema } from "onnx-buf";
import { nameText } from "../graph/text.js";
import { bytesPer, type DType, dtypeOfOnnxType } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { checkedSize } from "../tensor/shape.js";
import { type Scalar, type Tensor, tensorFromBytes, tensorOf } from "../tensor/tensor.js";

export function parse<Schema extends DescMessage>(
  schema: Schema,
  bytes: Uint8Array,
  what: string,
): MessageShape<Schema> {
  if (bytes.length === 0) throw new InputError("the file is empty");
  try {
    return fromBinary(schema, bytes, { readUnknownFields: false });
  } catch (error) {
    const deep = error instanceof Error && /stack|depth|recursion/i.test(error.message);
    throw new InputError(deep ? "it is nested past the limit" : `it is cut short, or not ${what}`);
  }
}

export function knownType(code: number, name: string): DType {
  const dtype = dtypeOfOnnxType(code);
  if (dtype) return dtype;
  throw new InputError(
    `${nameText(name)} has the element type ${TensorProto_DataType[code]?.toLowerCase() ?? code}, which equifuzz doesn't take`,
  );
}

function externalBytes({ externalData, name }: TensorProto, length: number, folder?: string): Uint8Array {
  const entries = new Map(externalData.map(({ key, value }) => [key, value]));
  const location = entries.get("location") ?? "";
  const refuse = (why: string): never => {
    throw new InputError(`the external data of ${nameText(name)}, ${nameText(location)}, ${why}`);
  };
  if (folder === undefined) return refuse("needs the model's path");
  const isInside = (path: string, root: string): boolean => path.startsWith(root.endsWith(sep) ? root : root + sep);
  const path = resolve(folder, location);
  if (isAbsolute(location) || location.includes("\0") || !isInside(path, resolve(folder)))
    refuse("lies outside the model's folder");
  if (!existsSync(path)) refuse("is missing");
  if (!isInside(realpathSync(path), realpathSync(folder))) refuse("links outside the model's folder");
  const [offset, stats] = [Number(entries.get("offset") ?? 0), statSync(path)];
  if (Number(entries.get("length") ?? length) !== length) refuse("has the wrong length");
  if (!stats.isFile() || !Number.isSafeInteger(offset) || offset < 0 || offset + length > stats.size)
    refuse("is cut short");
  const [file, bytes] = [openSync(path, "r"), new Uint8Array(length)];
  try {
    readSync(file, bytes, 0, length, offset);
  } finally {
    closeSync(file);
  }
  return bytes;
}

export const isExternal = (proto: TensorProto): boolean => proto.dataLocation === TensorProto_DataLocation.EXTERNAL;

function typedField(proto: TensorProto, dtype: DType): readonly Scalar[] {
  if (dtype === "float32" || dtype === "float64") return dtype === "float32" ? proto.floatData : proto.doubleData;
  return dtype === "int64"
    ? proto.int64Data
    : dtype === "uint32" || dtype === "uint64"
      ? proto.uint64Data
      : proto.int32Data;
}

/** `folder` is where external data may lie. */
export function tensorFromProto(proto: TensorProto, folder?: string): Tensor {
  const dtype = knownType(proto.dataType, proto.name);
  const shape = proto.dims.map(Number);
  const size = checkedSize(shape);
  const raw = isExternal(proto) ? externalBytes(proto, size * bytesPer(dtype), folder) : proto.rawData;
  const typed = typedField(proto, dtype);
  const count = raw.length > 0 ? raw.length / bytesPer(dtype) : typed.length;
  if (count !== size)
    throw new InputError(`the tensor ${nameText(proto.name)} holds ${count} elements, but its shape needs ${size}`);
  if (raw.length > 0) return normalized(tensorFromBytes(dtype, shape, raw));
  return normalized({ ...tensorOf(dtype === "float16" ? "uint16" : dtype, shape, typed), dtype });
}

/** Any byte but 0 is true. */
export function normalized(tensor: Tensor): Tensor {
  return tensor.dtype === "bool"
    ? { ...tensor, data: (tensor.data as Uint8Array).map((byte) => (byte ? 1 : 0)) }
    : tensor;
}

export function decodeTensor(bytes: Uint8Array, folder?: string): [name: string, tensor: Tensor] {
  const proto = parse(TensorProtoSchema, bytes, "an ONNX tensor");
  return [proto.name, tensorFromProto(proto, folder)];
}
