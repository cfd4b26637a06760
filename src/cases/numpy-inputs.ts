// The files of --inputs.
import { basename } from "node:path";
import type { Port } from "../graph/graph.js";
import { nameText, scalarText } from "../graph/text.js";
import type { StoredTensor } from "../onnx/case-folder.js";
import type { Note } from "../onnx/decode.js";
import { blaming, readBytes } from "../onnx/files.js";
import { decodeNpy, decodeNpz } from "../onnx/numpy.js";
import { isFloat, isWideInteger, TYPES } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { elementOf, elementsOf, type Scalar, type Tensor, tensorOf } from "../tensor/tensor.js";

export function numpyInputs(specifiers: readonly string[], ports: readonly Port[]): StoredTensor[] {
  const isPort = (name: string): boolean => ports.some((port) => port.name === name);
  return specifiers.flatMap((specifier, position) => {
    const named = ports.find(({ name }) => specifier.startsWith(`${name}=`))?.name;
    const path = named === undefined ? specifier : specifier.slice(named.length + 1);
    const bytes = readBytes(path);
    if (bytes.toString("latin1", 0, 2) === "PK" || /\.npz$/i.test(path)) {
      const members = [...blaming(path, () => decodeNpz(bytes))];
      if (named !== undefined && members.length !== 1)
        throw new InputError(
          `${path}: it holds ${members.length} arrays, so it can't stand for ${nameText(named)} alone`,
        );
      if (named !== undefined) return [{ path, name: named, tensor: members[0][1], position: -1 }];
      return members.map(([name, tensor]) => ({
        path,
        name,
        tensor,
        position: isPort(name) ? -1 : Number(/^arr_(\d+)$/.exec(name)?.[1] ?? -1),
      }));
    }
    const name = named ?? basename(path).replace(/\.npy$/i, "");
    return [{ path, name, tensor: blaming(path, () => decodeNpy(bytes)), position: isPort(name) ? -1 : position }];
  });
}

const exact = (value: Scalar): Scalar => (Number.isInteger(value) ? BigInt(value) : value);
const isSame = (a: Scalar, b: Scalar): boolean => a === b || Object.is(exact(a), exact(b));

/** NumPy's defaults are float64 and int64, so a file often has another type than its input. */
export function castFor({ name, dtype }: Port, { path, tensor }: StoredTensor, note?: Note): Tensor {
  if (tensor.dtype === dtype) return tensor;
  const values = elementsOf(tensor);
  const [least, most] = TYPES[dtype].range;
  const isCastable = (value: Scalar): boolean =>
    isFloat(dtype) || (Number.isInteger(Number(value)) && (isWideInteger(dtype) || (value >= least && value <= most)));
  const cast = tensorOf(
    dtype,
    tensor.shape,
    values.map((value) => (isCastable(value) ? value : 0)),
  );
  const rounds = tensor.dtype === "float64" && isFloat(dtype);
  const changes = (value: Scalar, at: number): boolean => !isSame(value, elementOf(cast, at));
  const lost = values.find((value, at) => changes(value, at) && !(rounds && Number.isFinite(elementOf(cast, at))));
  if (lost !== undefined)
    throw new InputError(
      `${path}: it holds the ${tensor.dtype} ${scalarText(tensor.dtype, lost)}, but ${nameText(name)} is ${dtype}`,
    );
  const how = values.some(changes) ? `rounded to ${dtype}` : `cast to ${dtype}, which changes no value`;
  note?.(`the ${tensor.dtype} data for ${nameText(name)} is ${how}`);
  return cast;
}
