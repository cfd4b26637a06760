import { type TensorProto, TensorProto_DataType, TensorProtoSchema } from "onnx-buf";
import { nameText } from "../graph/text.js";
import { bytesPer, type DType, dtypeOfOnnxType, isInteger, isPacked, TYPES } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { checkedSize, type Shape, sameShape, stridesOf } from "../tensor/shape.js";
import {
  bytesOf,
  numbersOf,
  packedLength,
  type Scalar,
  type Tensor,
  tensorFromPackedBytes,
  tensorOf,
} from "../tensor/tensor.js";
import { externalBytes, isExternal } from "./external-data.js";
import { parse } from "./parse.js";

export function knownType(code: number, name: string): DType {
  const dtype = dtypeOfOnnxType(code);
  if (dtype) return dtype;
  if (code === 0) throw new InputError(`${nameText(name)} has no element type`);
  throw new InputError(
    `${nameText(name)} has the element type ${TensorProto_DataType[code]?.toLowerCase() ?? code}, which equifuzz doesn't take`,
  );
}

function typedField(proto: TensorProto, dtype: DType): readonly Scalar[] {
  if (dtype === "float32" || dtype === "float64") return dtype === "float32" ? proto.floatData : proto.doubleData;
  return dtype === "int64"
    ? proto.int64Data
    : dtype === "uint32" || dtype === "uint64"
      ? proto.uint64Data
      : proto.int32Data;
}

/** Narrow floats and pairs of 4-bit integers have their bits in the field for integers. */
function bitsIn({ int32Data, name }: TensorProto, dtype: DType): Uint8Array {
  const bits = tensorOf(bytesPer(dtype) === 2 ? "uint16" : "uint8", [int32Data.length], int32Data);
  // Some writers extend the sign of a byte.
  if (
    int32Data.some((value, at) => value !== bits.data[at] && (bytesPer(dtype) === 2 || value + 256 !== bits.data[at]))
  )
    throw new InputError(`the tensor ${nameText(name)} holds bits out of its type's range`);
  return bytesOf(bits);
}

/** `folder` is where external data may lie. */
export function tensorFromProto(proto: TensorProto, folder?: string): Tensor {
  const dtype = knownType(proto.dataType, proto.name);
  const shape = proto.dims.map(Number);
  const size = checkedSize(shape);
  const length = packedLength(dtype, size);
  let raw = isExternal(proto) ? externalBytes(proto, length, folder) : proto.rawData;
  if (raw.length === 0 && (TYPES[dtype].codec || isPacked(dtype))) raw = bitsIn(proto, dtype);
  const typed = typedField(proto, dtype);
  if (raw.length > 0 ? raw.length !== length : typed.length !== size) {
    const count = raw.length > 0 ? raw.length / (isPacked(dtype) ? 0.5 : bytesPer(dtype)) : typed.length;
    throw new InputError(`the tensor ${nameText(proto.name)} holds ${count} elements, but its shape needs ${size}`);
  }
  return normalized(raw.length > 0 ? tensorFromPackedBytes(dtype, shape, raw) : tensorOf(dtype, shape, typed));
}

/** `indices` hold a flat index for each of `values`, or a row of coordinates. */
export function densified(name: string, values: Tensor, indices: Tensor, shape: Shape): Tensor {
  const [count, size, numbers] = [values.data.length, checkedSize(shape), numbersOf(indices)];
  const extents = indices.shape.length === 1 ? [size] : shape;
  const fits =
    isInteger(indices.dtype) && [[count], [count, shape.length]].some((own) => sameShape(own, indices.shape));
  if (!fits || numbers.some((index, at) => index < 0 || index >= extents[at % extents.length]))
    throw new InputError(`the indices of the sparse tensor ${nameText(name)} don't fit it`);
  const [data, strides] = [new TYPES[values.dtype].array(size), stridesOf(extents)];
  for (let i = 0; i < count; i++)
    data[strides.reduce((sum, stride, axis) => sum + stride * numbers[i * strides.length + axis], 0)] = values.data[i];
  return { dtype: values.dtype, shape, data };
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
