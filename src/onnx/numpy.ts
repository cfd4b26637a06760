import { unzipSync } from "fflate";
import { nameText } from "../graph/text.js";
import { bytesPer, COMMON_DTYPES } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";
import { checkedSize, permutedIndices, range } from "../tensor/shape.js";
import { type Tensor, tensorFromBytes } from "../tensor/tensor.js";
import { normalized } from "./decode-tensor.js";
import { blaming } from "./files.js";

const BY_CODE = new Map(COMMON_DTYPES.map((dtype) => [`${dtype[0]}${bytesPer(dtype)}`, dtype]));
const PICKLED = "it is pickled, and pickles can run code. Save a plain array with numpy.save";

export function decodeNpy(bytes: Uint8Array): Tensor {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (file[0] === 0x80) throw new InputError(PICKLED);
  if (file.length < 12 || file.toString("latin1", 0, 6) !== "\x93NUMPY")
    throw new InputError(file.length ? "it is cut short, or not a .npy file" : "the file is empty");
  const [headerStart, headerLength] = file[6] === 1 ? [10, file.readUInt16LE(8)] : [12, file.readUInt32LE(8)];
  const header = file.toString("latin1", headerStart, headerStart + Math.min(headerLength, 4096));
  if (/'\|?O\d*'/.test(header)) throw new InputError(PICKLED);
  const [, order, code] = /'descr':\s*'([<>|=])(\w+)'/.exec(header) ?? [];
  const dims = /'shape':\s*\(([\d,\sL]*)\)/.exec(header)?.[1];
  const dtype = BY_CODE.get(code);
  if (!dtype || dims === undefined) throw new InputError("it doesn't hold a plain array of numbers or bools");
  const shape = (dims.match(/\d+/g) ?? []).map(Number);
  const [size, width] = [checkedSize(shape), bytesPer(dtype)];
  const stored = file.subarray(headerStart + headerLength);
  if (stored.length < size * width) throw new InputError("it is cut short");
  const [fortran, swapped] = [/'fortran_order':\s*True/.test(header), order === ">"];
  if (!fortran && !swapped) return normalized(tensorFromBytes(dtype, shape, stored.subarray(0, size * width)));
  const sources = fortran ? permutedIndices(shape.toReversed(), range(shape.length).reverse()) : undefined;
  const ordered = new Uint8Array(size * width).map((_, at) => {
    const [element, byte] = [Math.floor(at / width), at % width];
    return stored[(sources?.[element] ?? element) * width + (swapped ? width - 1 - byte : byte)];
  });
  return normalized(tensorFromBytes(dtype, shape, ordered));
}

export function decodeNpz(bytes: Uint8Array): Map<string, Tensor> {
  let unpacked = 0;
  let members: Record<string, Uint8Array>;
  try {
    members = unzipSync(bytes, { filter: ({ originalSize }) => (unpacked += originalSize) <= LIMITS.fileBytes });
  } catch {
    throw new InputError(bytes[0] === 0x80 ? PICKLED : "it is cut short, or not a .npz file");
  }
  if (unpacked > LIMITS.fileBytes) throw new InputError(`it unpacks past the limit of ${LIMITS.fileBytes} bytes`);
  return new Map(
    Object.entries(members).map(([name, member]) => [
      name.replace(/\.npy$/, ""),
      blaming(nameText(name), () => decodeNpy(member)),
    ]),
  );
}
