import { type GraphProto, type ModelProto, ModelProtoSchema } from "onnx-buf";
import { isOwnDomain } from "../graph/domain.js";
import { elementTypesOf, requireElementType } from "../graph/element-types.js";
import { fitsPort, type Graph, type Port } from "../graph/graph.js";
import { nameText, portText } from "../graph/text.js";
import { validate } from "../graph/validate.js";
import { InputError } from "../tensor/input-error.js";
import { typeText } from "../tensor/tensor.js";
import { anyPortFrom, GraphReader, lacksElementType, type Leniency, tensorPortFrom } from "./decode-graph.js";
import { PRODUCER } from "./encode.js";
import { binaryOf } from "./forms.js";
import { fitsOpset, Inliner } from "./functions.js";
import { origins } from "./origin.js";
import { parse } from "./parse.js";
import { EXTERNAL_NOTE } from "./external-note.js";
import { spellingsIn } from "./spellings.js";

/** Is told of each choice that was made for the user. */
export type Note = (line: string) => void;

/** The spec allows it, but not every importer does. */
export const UNTYPED_VALUE_INFO = "a value_info has no type";

/** The version of each domain. ONNX's own is under the empty name. The last import counts, and the model's most. */
function importsIn({ functions, opsetImport }: ModelProto): Map<string, number> {
  const imports = [...functions.flatMap((body) => body.opsetImport), ...opsetImport];
  return new Map(imports.map(({ domain, version }) => [isOwnDomain(domain) ? "" : domain, Number(version)]));
}

function defaultsOf(proto: GraphProto, { constants }: Graph): Port[] {
  const ports = proto.input.filter(({ name, type }) => constants.has(name) && type).map(tensorPortFrom);
  const misfit = ports.find((port) => !fitsPort(port, constants.get(port.name)!));
  if (!misfit) return ports;
  throw new InputError(
    `it declares ${portText(misfit)}, but its initializer is ${typeText(constants.get(misfit.name)!)}`,
  );
}

/** What `value_info` truly says of the graph's values. */
function annotationsOf(proto: GraphProto, graph: Graph, mended: Set<string>): Port[] {
  const types = elementTypesOf(graph);
  // Of these, backends go by the port or the initializer.
  const declared = new Set([...proto.input, ...proto.output].map(({ name }) => name));
  return proto.valueInfo.flatMap((info) => {
    const [port, actual] = [anyPortFrom(info), types.get(info.name)];
    if (!port.name) return [];
    if (!info.type?.value.case) mended.add(UNTYPED_VALUE_INFO);
    else if (lacksElementType(info)) mended.add("a value_info has no element type");
    else if (!declared.has(port.name) && !graph.constants.has(port.name)) requireElementType(port, actual);
    else if (actual && actual !== port.dtype) mended.add(`the value_info of ${nameText(port.name)} has the wrong type`);
    return port.verbatimType || (actual && actual !== port.dtype) ? [] : [port];
  });
}

function read(bytes: Uint8Array, folder?: string, leniency?: Leniency) {
  const model = parse(ModelProtoSchema, bytes, "an ONNX model");
  if (!model.graph || model.irVersion < 3) throw new InputError("it is cut short, or not an ONNX model");
  const imports = importsIn(model);
  if (imports.size === 0) throw new InputError("it imports no opset, so it may be cut short");
  const opset = imports.get("") ?? 13;
  // We give nodes one name on purpose, and only for a backend that takes that.
  const own = { takesSharedNames: model.producerName === PRODUCER, ...leniency };
  const reader = new GraphReader(opset, imports, new Inliner(model), folder, own);
  return { model, proto: model.graph, reader, graph: reader.graph(model.graph, 0) };
}

/** The graph of a model that may be invalid, to be shown and nothing else. */
export const decodeUnchecked = (bytes: Uint8Array): Graph =>
  read(bytes, undefined, { takesAnyType: true, takesSharedNames: true }).graph;

/** Reads and validates a model. `folder` is where its external data may lie. `flaws` are against the spec, and were mended. */
export function decodeWithFlaws(
  file: Uint8Array,
  folder?: string,
  leniency?: Leniency,
): { graph: Graph; flaws: string[] } {
  const bytes = binaryOf(file);
  const { model, proto, reader, graph: bare } = read(bytes, folder, leniency);
  validate(bare);
  const { mended, opset } = reader;
  if (!proto.name) mended.add("its graph has no name");
  if (!model.functions.every((body) => fitsOpset(body, opset)))
    mended.add("a function has another opset than the model");
  const [annotations, defaults] = [annotationsOf(proto, bare, mended), defaultsOf(proto, bare)];
  const spellings = spellingsIn(model);
  const graph: Graph = {
    ...bare,
    ...(spellings && { spellings }),
    ...(bare.annotations && { annotations }),
    ...(defaults.length > 0 && { defaults }),
    ...(model.irVersion < 4 && { listsInitializers: true }),
    ...(model.docString === EXTERNAL_NOTE && { hasExternalData: true }),
  };
  if (reader.externalBytes === 0 && mended.size === 0) origins.set(graph, bytes);
  return { graph, flaws: [...mended] };
}

export function decodeModel(file: Uint8Array, folder?: string, note?: Note): Graph {
  const { graph, flaws } = decodeWithFlaws(file, folder);
  if (flaws.length > 0) note?.(`${flaws.slice(0, 3).join(", and ")}, so the backend gets a mended copy`);
  return graph;
}
