import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { namesOf, renamed } from "../graph/edit.js";
import { type Case, dataSetsOf, type Graph, type Port } from "../graph/graph.js";
import { InputError } from "../tensor/input-error.js";
import type { Tensor } from "../tensor/tensor.js";
import { decodeTensor } from "./decode-tensor.js";
import { decodeModel, type Note } from "./decode.js";
import { encodeModel, encodeTensor } from "./encode.js";
import { blaming, type Files, readBytes } from "./files.js";

export function readModel(path: string, note?: Note): Graph {
  const graph = blaming(path, () => decodeModel(readBytes(path), dirname(path), note));
  // Backends take their tensors in objects, where this one name is no key.
  const isReserved = (name: string): boolean => name === "__proto__";
  if (![...graph.inputs, ...graph.outputs].some(({ name }) => isReserved(name))) return graph;
  const substitute = freeName("__proto__", namesOf(graph));
  return renamed(graph, (name) => (isReserved(name) ? substitute : name));
}

const freeName = (name: string, taken: ReadonlySet<string>): string =>
  taken.has(name) ? freeName(`${name}_`, taken) : name;

export interface StoredTensor {
  readonly path: string;
  /** Empty when it is matched by position. */
  readonly name: string;
  readonly position: number;
  readonly tensor: Tensor;
}

export interface DataSet {
  readonly inputs: readonly StoredTensor[];
  readonly outputs: readonly StoredTensor[];
}

/** The entries of `folder` that `pattern` matches, by the number that it captures. */
function numbered(folder: string, pattern: RegExp): [number, string][] {
  return blaming(folder, () => readdirSync(folder))
    .filter((name) => pattern.test(name))
    .map((name): [number, string] => [Number(pattern.exec(name)![1]), join(folder, name)])
    .sort(([a], [b]) => a - b);
}

function readDataSet(folder: string): DataSet {
  const [inputs, outputs] = [/^input_(\d+)\.pb$/, /^output_(\d+)\.pb$/].map((pattern) =>
    numbered(folder, pattern).map(([position, path]) => {
      const [name, tensor] = blaming(path, () => decodeTensor(readBytes(path), folder));
      return { path, name, position, tensor };
    }),
  );
  return { inputs, outputs };
}

/** Gives `equivalent` the names of `model` wherever the two match by position. */
function alignedWith(model: Graph, equivalent: Graph): Graph {
  const names = new Map<string, string>();
  for (const side of ["inputs", "outputs"] as const) {
    const [ours, theirs] = [model, equivalent].map((graph) => graph[side].map(({ name }) => name));
    if (ours.length !== theirs.length || theirs.every((name) => ours.includes(name))) continue;
    theirs.forEach((name, at) => names.set(name, ours[at]));
  }
  if (names.size === 0) return equivalent;
  const taken = new Set([...namesOf(equivalent), ...names.values()]);
  for (const name of [...names.values()].filter((target) => !names.has(target))) {
    const free = freeName(name, taken);
    taken.add(free);
    names.set(name, free);
  }
  return renamed(equivalent, (name) => names.get(name) ?? name);
}

export const ofEquivalent = (note?: Note): Note | undefined =>
  note && ((line) => note(`the equivalent model: ${line}`));

/** The files of a case, before its tensors are matched to its ports. */
export interface StoredCase {
  readonly model: Graph;
  readonly equivalent?: Graph;
  readonly dataSets: readonly DataSet[];
}

export function readStoredCase(path: string, equivalentPath?: string, note?: Note): StoredCase {
  const isFolder = blaming(path, () => statSync(path).isDirectory());
  if (isFolder && !existsSync(join(path, "model.onnx"))) throw new InputError(`${path}: the folder has no model.onnx`);
  const model = readModel(isFolder ? join(path, "model.onnx") : path, note);
  const beside = isFolder && existsSync(join(path, "equivalent.onnx")) ? join(path, "equivalent.onnx") : undefined;
  const other = equivalentPath ?? beside;
  return {
    model,
    equivalent: other === undefined ? undefined : alignedWith(model, readModel(other, ofEquivalent(note))),
    dataSets: isFolder ? numbered(path, /^test_data_set_(\d+)$/).map(([, folder]) => readDataSet(folder)) : [],
  };
}

/** The inputs of both graphs, the model's first. */
export function inputPortsOf({ model, equivalent }: Pick<Case, "model" | "equivalent">): Port[] {
  const own = new Set(model.inputs.map(({ name }) => name));
  return [...model.inputs, ...(equivalent?.inputs ?? []).filter(({ name }) => !own.has(name))];
}

export function caseFiles(subject: Case, prefix = ""): Files {
  const files = new Map([[`${prefix}model.onnx`, encodeModel(subject.model)]]);
  if (subject.equivalent) files.set(`${prefix}equivalent.onnx`, encodeModel(subject.equivalent));
  for (const [number, inputs] of dataSetsOf(subject).entries()) {
    const folder = `${prefix}test_data_set_${number}/`;
    inputPortsOf(subject).forEach(({ name }, at) =>
      files.set(`${folder}input_${at}.pb`, encodeTensor(name, inputs.get(name)!)),
    );
    if (inputs.size === 0) files.set(folder, new Uint8Array());
  }
  return files;
}
