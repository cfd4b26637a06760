// Gives a user's model its inputs: from its data sets, from NumPy files, or drawn from a seed.
import { type Case, type Dim, fitsPort, type Graph, isSymbol, type Port } from "../graph/graph.js";
import { nameText, portText } from "../graph/text.js";
import { type DataSet, inputPortsOf, ofEquivalent, readStoredCase, type StoredTensor } from "../onnx/case-folder.js";
import type { Note } from "../onnx/decode.js";
import { blaming } from "../onnx/files.js";
import { BUDGET, type Budget, requireAffordableInputs } from "../oracles/budget.js";
import { InputError } from "../tensor/input-error.js";
import { type Tensors, typeText } from "../tensor/tensor.js";
import { withTrueDeclarations } from "./declarations.js";
import { drawnInputs } from "./drawn-inputs.js";
import { castFor, numpyInputs } from "./numpy-inputs.js";

export interface FeedOptions {
  /** The path of a model that is equivalent to the case's. */
  readonly equivalent?: string;
  /** Paths of .npz and .npy files. One of the latter may be given as NAME=PATH. */
  readonly inputs?: readonly string[];
  /** The sizes of symbolic dimensions. */
  readonly dims?: Readonly<Record<string, number>>;
  readonly seed?: string;
  /** Inputs that would pass it are not drawn. */
  readonly budget?: Budget;
  readonly note?: Note;
}

export interface LoadedCase {
  readonly subject: Case;
  /** The data set's `output_N.pb`. */
  readonly answers: Tensors;
  /** The flaws of the files, if the backend gets a mended copy. */
  readonly mended?: readonly string[];
}

const portsText = (side: string, ports: readonly Port[]): string =>
  ports.length > 0 ? `Its ${side} are ${ports.map(portText).join(", ")}` : `It has no ${side}`;

/** By name where the files' names are the ports', and otherwise by position. */
function matched(
  stored: readonly StoredTensor[],
  side: "inputs" | "outputs",
  ports: readonly Port[],
  defaults: readonly Port[] = [],
): Map<string, StoredTensor> {
  const isPort = (name: string): boolean => [...ports, ...defaults].some((port) => port.name === name);
  const byName = stored.every(({ name }) => isPort(name));
  const result = new Map<string, StoredTensor>();
  for (const entry of stored) {
    const name = byName || (entry.name !== "" && entry.position < 0) ? entry.name : ports[entry.position]?.name;
    if (name === undefined || !isPort(name)) {
      const what = entry.name ? nameText(entry.name) : "it";
      throw new InputError(`${entry.path}: the model has no place for ${what}. ${portsText(side, ports)}`);
    }
    if (result.has(name)) throw new InputError(`${entry.path}: ${nameText(name)} is given twice`);
    result.set(name, entry);
  }
  return result;
}

function checked(ports: readonly Port[], given: ReadonlyMap<string, StoredTensor>, dims: FeedOptions["dims"]): Tensors {
  const sizes = new Map(Object.entries(dims ?? {}));
  for (const port of ports) {
    const entry = given.get(port.name);
    if (!entry) throw new InputError(`the input ${nameText(port.name)} is missing`);
    const { path, tensor } = entry;
    if (!fitsPort(port, tensor))
      throw new InputError(`${path}: it holds ${typeText(tensor)}, but the model declares ${portText(port)}`);
    port.shape?.forEach((dim, axis) => {
      if (!isSymbol(dim)) return;
      if (!sizes.has(dim)) sizes.set(dim, tensor.shape[axis]);
      if (sizes.get(dim) !== tensor.shape[axis])
        throw new InputError(
          `${path}: ${nameText(dim)} is ${tensor.shape[axis]} here, but ${sizes.get(dim)} elsewhere`,
        );
    });
  }
  return new Map([...given].map(([name, { tensor }]) => [name, tensor]));
}

const defaultsOf = ({ defaults = [] }: Graph): readonly Port[] => defaults;

/** An initializer that is also listed as an input is a default, which a given tensor overrides. */
function overriding(graph: Graph, inputs: Tensors): Graph {
  const overridden = defaultsOf(graph).filter(({ name }) => inputs.has(name));
  if (overridden.length === 0) return graph;
  return {
    ...graph,
    inputs: [...graph.inputs, ...overridden],
    constants: new Map([...graph.constants].filter(([name]) => !inputs.has(name))),
  };
}

/** One case a data set. The cases share their graphs, unless a data set overrides a default. */
export function casesOf(
  { model, equivalent }: Omit<Case, "inputs">,
  dataSets: readonly Tensors[],
  onMend?: Note,
): Case[] {
  const graphsFor = (graph: Graph, tell?: Note): Graph[] => {
    const own = dataSets.map((inputs) => overriding(graph, inputs));
    const mended = withTrueDeclarations(
      graph,
      dataSets.filter((_, at) => own[at] === graph),
      tell,
    );
    return own.map((each, at) => (each === graph ? mended : withTrueDeclarations(each, [dataSets[at]], tell)));
  };
  const [models, equivalents] = [graphsFor(model, onMend), equivalent && graphsFor(equivalent, ofEquivalent(onMend))];
  return dataSets.map((inputs, at) => ({ model: models[at], equivalent: equivalents?.[at], inputs }));
}

export function loadCases(path: string, options: FeedOptions = {}): LoadedCase[] {
  const { dims = {}, seed = "0", budget = BUDGET, note } = options;
  const flaws = new Set<string>();
  const onMend: Note = (flaw) => flaws.add(flaw);
  const { model, equivalent, dataSets } = readStoredCase(path, options.equivalent, onMend);
  const [ports, defaults] = [inputPortsOf({ model, equivalent }), defaultsOf(model)];
  const symbols = new Set(ports.flatMap(({ shape }) => shape ?? []));
  const unknown = Object.keys(dims).find((dim) => !symbols.has(dim));
  if (unknown !== undefined) throw new InputError(`${path}: no input has a dimension named ${nameText(unknown)}`);

  const isNumpy = Boolean(options.inputs?.length);
  const sets: readonly DataSet[] = isNumpy
    ? [{ inputs: numpyInputs(options.inputs!, [...ports, ...defaults]), outputs: [] }]
    : dataSets;
  if (sets.length > 0 && options.seed !== undefined) note?.("its inputs are given, so none is drawn from the seed");
  const stored = sets.map((set) => {
    const given = matched(set.inputs, "inputs", ports, defaults);
    const fed = [...ports, ...defaults.filter(({ name }) => given.has(name))];
    for (const port of isNumpy ? fed : []) {
      const entry = given.get(port.name);
      if (entry) given.set(port.name, { ...entry, tensor: castFor(port, entry, note) });
    }
    return blaming(path, () => checked([...fed, ...(equivalent?.inputs ?? [])], given, dims));
  });
  const answers = sets.map(
    ({ outputs }) =>
      new Map([...matched(outputs, "outputs", model.outputs)].map(([name, { tensor }]) => [name, tensor])),
  );
  return blaming(path, () => {
    const leastOf = (dim: Dim): number => (typeof dim === "number" ? dim : Object.hasOwn(dims, dim) ? dims[dim] : 1);
    if (sets.length === 0)
      requireAffordableInputs(
        ports.map(({ shape = [] }) => shape.map(leastOf)),
        budget,
      );
    const graphs = equivalent ? [model, equivalent] : [model];
    const inputs = sets.length > 0 ? stored : drawnInputs(graphs, ports, new Map(Object.entries(dims)), seed, note);
    const subjects = casesOf({ model, equivalent }, inputs, onMend);
    const mended = flaws.size > 0 ? [...flaws] : undefined;
    if (mended) note?.(`${mended.slice(0, 3).join(", and ")}, so the backend gets a mended copy`);
    return subjects.map((subject, at) => ({ subject, answers: answers[at] ?? new Map(), mended }));
  });
}
