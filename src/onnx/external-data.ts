import { closeSync, existsSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { type TensorProto, TensorProto_DataLocation } from "onnx-buf";
import { nameText } from "../graph/text.js";
import { InputError } from "../tensor/input-error.js";

export const isExternal = (proto: TensorProto): boolean => proto.dataLocation === TensorProto_DataLocation.EXTERNAL;

const isInside = (path: string, root: string): boolean => path.startsWith(root.endsWith(sep) ? root : root + sep);

/** In the Hugging Face cache, the files under a repository's `snapshots` are links into its `blobs`. */
function isCachedBlob(target: string, folder: string): boolean {
  const blobs = dirname(target);
  return basename(blobs) === "blobs" && isInside(folder, join(dirname(blobs), "snapshots"));
}

/** Reads nothing but what belongs to the model in `folder`. */
export function externalBytes({ externalData, name }: TensorProto, length: number, folder?: string): Uint8Array {
  const entries = new Map(externalData.map(({ key, value }) => [key, value]));
  const location = entries.get("location") ?? "";
  const refuse = (why: string): never => {
    throw new InputError(`the external data of ${nameText(name)}, ${nameText(location)}, ${why}`);
  };
  if (folder === undefined) return refuse("needs the model's path");
  const path = resolve(folder, location);
  if (isAbsolute(location) || location.includes("\0") || !isInside(path, resolve(folder)))
    refuse("lies outside the model's folder");
  if (!existsSync(path)) refuse("is missing");
  const [target, root] = [realpathSync(path), realpathSync(folder)];
  if (!isInside(target, root) && !isCachedBlob(target, root)) refuse("links outside the model's folder");
  const [offset, stats] = [Number(entries.get("offset") ?? 0), statSync(target)];
  if (Number(entries.get("length") ?? length) !== length) refuse("has the wrong length");
  if (!stats.isFile() || !Number.isSafeInteger(offset) || offset < 0 || offset + length > stats.size)
    refuse("is cut short");
  const [file, bytes] = [openSync(target, "r"), new Uint8Array(length)];
  try {
    readSync(file, bytes, 0, length, offset);
  } finally {
    closeSync(file);
  }
  return bytes;
}
