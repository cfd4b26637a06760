// Gives a user's model its inputs: from its data sets, from NumPy files, or drawn from a seed.
import { basename } from "node:path";
import type { Case, Graph, Port } from "../graph/graph.js";
import { nameText, portText } from "../graph/text.js";
import { fitsPort } from "../graph/validate.js";
import { type DataSet, inputPortsOf, readStoredCase, type StoredTensor } from "../onnx/case-folder.js";
import { blaming, readBytes } from "../onnx/files.js";
import { decodeNpy, decodeNpz } from "../onnx/numpy.js";
import { origins } from "../onnx/origin.js";
import type { Span } from "../ops/draft.js";
import { analyze } from "../oracles/envelopes.js";
import { isFloat } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { type Tensor, type Tensors, typeText } from "../tensor/tensor.js";
import { drawTensor } from "../generators/inputs.js";

export interface FeedOptions {
  /** The path of a model that is equivalent to the case's. */
  readonly equivalent?: string;
  /** Paths of .npz and .npy files. One of the latter may be given as NAME=PATH. */
  readonly inputs?: readonly string[];
  /** The sizes of symbolic dimensions. */
  readonly dims?: Readonly<Record<string, number>>;
  readonly seed?: string;
  /** Is told of each choice that was made for the user. */
  readonly note?: (line: string) => void;
}

export interface LoadedCase {
  readonly subject: Case;
  /** The data set's `output_N.pb`. */
  readonly answers: Tensors;
}

/** By name where the files' names are the ports', and otherwise by position. */
function matched(
  stored: readonly StoredTensor[],
  ports: readonly Port[],
  alsoKnown: (name: string) => boolean,
): Map<string, StoredTensor> {
  const isPort = (name: string): boolean => ports.some((port) => port.name === name) || alsoKnown(name);
  const byName = stored.every(({ name }) => isPort(name));
  const result = new Map<string, StoredTensor>();
  for (const entry of stored) {
    const name = byName || (entry.name !== "" && entry.position < 0) ? entry.name : ports[entry.position]?.name;
    if (name === undefined || !isPort(name))
      throw new InputError(`${entry.path}: the model has no place for ${entry.name ? nameText(entry.name) : "it"}`);
    if (result.has(name)) throw new InputError(`${entry.path}: ${nameText(name)} is given twice`);
    result.set(name, entry);
  }
  return result;
}

function numpyInputs(specifiers: readonly string[], ports: readonly Port[]): StoredTensor[] {
  const isPort = (name: string): boolean => ports.some((port) => port.name === name);
  return specifiers.flatMap((specifier, position) => {
    const named = ports.find(({ name }) => specifier.startsWith(`${name}=`))?.name;
    const path = named === undefined ? specifier : specifier.slice(named.length + 1);
    const bytes = readBytes(path);
    if (bytes.toString("latin1", 0, 2) === "PK" || /\.npz$/i.test(path)) {
      const members = [...blaming(path, () => decodeNpz(bytes))];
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

function checked(ports: readonly Port[], given: ReadonlyMap<string, StoredTensor>, dims: FeedOptions["dims"]): Tensors {
  const sizes = new Map(Object.entries(dims ?? {}));
  for (const port of ports) {
    const entry = given.get(port.name);
    if (!entry) throw new InputError(`the input ${nameText(port.name)} is missing`);
    const { path, tensor } = entry;
    if (!fitsPort(port, tensor))
      throw new InputError(`${path}: it holds ${typeText(tensor)}, but the model declares ${portText(port)}`);
    port.shape?.forEach((dim, axis) => {
      if (typeof dim !== "string" || dim === "") return;
      if (!sizes.has(dim)) sizes.set(dim, tensor.shape[axis]);
      if (sizes.get(dim) !== tensor.shape[axis])
        throw new InputError(
          `${path}: ${nameText(dim)} is ${tensor.shape[axis]} here, but ${sizes.get(dim)} elsewhere`,
        );
    });
  }
  return new Map([...given].map(([name, { tensor }]) => [name, tensor]));
}

/** Integers are often indices or divisors, so narrower spans are tried until the model is defined on them. */
const INTEGER_SPANS: readonly Span[] = [
  [0, 7],
  [0, 1],
  [1, 1],
  [0, 0],
];

function drawn(model: Graph, ports: readonly Port[], { dims = {}, seed = "0", note }: FeedOptions): Tensors {
  const open = new Set<string>();
  const shapes = ports.map(({ name, shape }) => {
    if (!shape) throw new InputError(`the input ${nameText(name)} has no declared rank. Give it with --inputs`);
    return shape.map((dim) =>
      typeof dim === "number"
        ? dim
        : Object.hasOwn(dims, dim)
          ? dims[dim]
          : (open.add(dim ? nameText(dim) : "an unnamed dimension"), 1),
    );
  });
  if (ports.length > 0)
    note?.(
      `inputs are drawn from seed ${seed}${open.size > 0 ? `, with size 1 for ${[...open].join(", ")} (see --dim)` : ""}`,
    );
  const draw = (integers: Span): Tensors => {
    const rng = new Rng(seed);
    return new Map(
      ports.map(({ name, dtype }, at): [string, Tensor] => [
        name,
        drawTensor(rng, dtype, shapes[at], undefined, isFloat(dtype) ? [-1, 1] : integers),
      ]),
    );
  };
  const hasIntegers = ports.some(({ dtype }) => !isFloat(dtype) && dtype !== "bool");
  const isDefined = (span: Span): boolean => {
    try {
      return analyze(model, draw(span), { outputsOnly: true }).gaps.every(({ kind }) => kind !== "undefined");
    } catch (error) {
      if (error instanceof InputError) return false;
      throw error;
    }
  };
  return draw((hasIntegers && INTEGER_SPANS.find(isDefined)) || INTEGER_SPANS[0]);
}

/** An initializer that is also listed as an input is a default, which a given tensor overrides. */
function overriding(graph: Graph, inputs: Tensors): Graph {
  const overridden =
    origins.get(graph)?.annotations.filter(({ name }) => inputs.has(name) && graph.constants.has(name)) ?? [];
  if (overridden.length === 0) return graph;
  return {
    ...graph,
    inputs: [...graph.inputs, ...overridden],
    constants: new Map([...graph.constants].filter(([name]) => !inputs.has(name))),
  };
}

/** One case a data set. */
export function loadCases(path: string, options: FeedOptions = {}): LoadedCase[] {
  const { model, equivalent, dataSets } = readStoredCase(path, options.equivalent);
  const ports = inputPortsOf({ model, equivalent });
  const hasDefault = (name: string): boolean =>
    model.constants.has(name) && (origins.get(model)?.annotations.some((port) => port.name === name) ?? false);
  const symbols = new Set(ports.flatMap(({ shape }) => shape ?? []));
  const unknown = Object.keys(options.dims ?? {}).find((dim) => !symbols.has(dim));
  if (unknown !== undefined) throw new InputError(`${path}: no input has a dimension named ${nameText(unknown)}`);

  const sets: readonly DataSet[] = options.inputs?.length
    ? [{ inputs: numpyInputs(options.inputs, ports), outputs: [] }]
    : dataSets;
  if (sets.length === 0)
    return [
      { subject: { model, equivalent, inputs: blaming(path, () => drawn(model, ports, options)) }, answers: new Map() },
    ];
  return sets.map((set) => {
    const given = matched(set.inputs, ports, hasDefault);
    const subject = {
      model: overriding(model, new Map([...given].map(([name, { tensor }]) => [name, tensor]))),
      equivalent,
    };
    const inputs = blaming(path, () =>
      checked([...subject.model.inputs, ...(equivalent?.inputs ?? [])], given, options.dims),
    );
    const answers = [...matched(set.outputs, model.outputs, () => false)].map(
      ([name, { tensor }]) => [name, tensor] as const,
    );
    return {
      subject: { ...subject, equivalent: equivalent && overriding(equivalent, inputs), inputs },
      answers: new Map(answers),
    };
  });
}
