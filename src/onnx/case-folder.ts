import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { namesOf, renamed } from "../graph/edit.js";
import { type Case, dataSetsOf, type Graph, type Port } from "../graph/graph.js";
import { InputError } from "../tensor/input-error.js";
import type { Tensor } from "../tensor/tensor.js";
import { decodeTensor } from "./decode-tensor.js";
import { decodeWithFlaws, type Note } from "./decode.js";
import { encodeModel, encodeTensor } from "./encode.js";
import { blaming, type Files, readBytes } from "./files.js";
import { modelFiles } from "./weights-file.js";

/** `onMend` is told of each flaw that the graph no longer has. */
export function readModel(path: string, onMend?: Note): Graph {
  const { graph, flaws } = blaming(path, () => decodeWithFlaws(readBytes(path), dirname(path)));
  for (const flaw of flaws) onMend?.(flaw);
  // Backends take their tensors in objects, where this one name is no key.
  const isReserved = (name: string): boolean => name === "__proto__";
  if (![...graph.inputs, ...graph.outputs].some(({ name }) => isReserved(name))) return graph;
  const substitute = freeName("__proto__", namesOf(graph));
  onMend?.("an input or output is named __proto__");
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

/** The names that `pattern` matches, by the number that it captures. */
const numbered = (names: readonly string[], pattern: RegExp): [number, string][] =>
  names
    .filter((name) => pattern.test(name))
    .map((name): [number, string] => [Number(pattern.exec(name)![1]), name])
    .sort(([a], [b]) => a - b);

const namesIn = (folder: string): string[] => blaming(folder, () => readdirSync(folder));

export const isModelName = (name: string): boolean => /^[^.].*\.onnx$/is.test(name);

interface CaseEntries {
  readonly model?: string;
  readonly equivalent?: string;
  readonly dataSets: readonly string[];
}

/** Those of a folder's entries that make up its case. Beside data sets, a lone model may have any name, as in ONNX's model zoo. */
export function caseEntriesOf(names: readonly string[]): CaseEntries {
  const dataSets = numbered(names, /^test_data_set_(\d+)$/).map(([, name]) => name);
  const models = names.filter((name) => isModelName(name) && name !== "equivalent.onnx");
  const model = models.find((name) => name === "model.onnx" || (models.length === 1 && dataSets.length > 0));
  return { model, equivalent: model && names.find((name) => name === "equivalent.onnx"), dataSets };
}

function readDataSet(folder: string): DataSet {
  const [inputs, outputs] = [/^input_(\d+)\.pb$/, /^output_(\d+)\.pb$/].map((pattern) =>
    numbered(namesIn(folder), pattern).map(([position, file]) => {
      const path = join(folder, file);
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

export function readStoredCase(path: string, equivalentPath?: string, onMend?: Note): StoredCase {
  const isFolder = blaming(path, () => statSync(path).isDirectory());
  const entries: CaseEntries = isFolder ? caseEntriesOf(namesIn(path)) : { dataSets: [] };
  if (isFolder && !entries.model) throw new InputError(`${path}: the folder has no model.onnx`);
  const model = readModel(entries.model ? join(path, entries.model) : path, onMend);
  const other = equivalentPath ?? (entries.equivalent && join(path, entries.equivalent));
  return {
    model,
    equivalent: other === undefined ? undefined : alignedWith(model, readModel(other, ofEquivalent(onMend))),
    dataSets: entries.dataSets.map((name) => readDataSet(join(path, name))),
  };
}

/** The inputs of both graphs, the model's first. */
export function inputPortsOf({ model, equivalent }: Pick<Case, "model" | "equivalent">): Port[] {
  const own = new Set(model.inputs.map(({ name }) => name));
  return [...model.inputs, ...(equivalent?.inputs ?? []).filter(({ name }) => !own.has(name))];
}

export function caseFiles(subject: Case, prefix = ""): Files {
  const files = new Map<string, Uint8Array>();
  for (const side of ["model", "equivalent"] as const)
    for (const [name, bytes] of subject[side] ? modelFiles(`${side}.onnx`, encodeModel(subject[side])) : [])
      files.set(prefix + name, bytes);
  for (const [number, inputs] of dataSetsOf(subject).entries()) {
    const folder = `${prefix}test_data_set_${number}/`;
    inputPortsOf(subject).forEach(({ name }, at) =>
      files.set(`${folder}input_${at}.pb`, encodeTensor(name, inputs.get(name)!)),
    );
    if (inputs.size === 0) files.set(folder, new Uint8Array());
  }
  return files;
}
