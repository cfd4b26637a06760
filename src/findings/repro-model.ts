// The lines of repro.py that build the case. Whatever comes from a model stays inside a string literal.
import { pythonString } from "../lifters/python-text.js";
import { usesExternalData } from "../graph/form.js";
import { allNodes, type Case, dataSetsOf, type Graph } from "../graph/graph.js";
import { scalarText } from "../graph/text.js";
import { inputPortsOf } from "../onnx/case-folder.js";
import { encodeModel } from "../onnx/encode.js";
import { formulaOf, isSpelledOut, periodOf } from "../tensor/formulas.js";
import { type Side, SIDES } from "../oracles/verdict.js";
import { COMMON_DTYPES, type DType, isPacked, TYPES } from "../tensor/dtype.js";
import { range } from "../tensor/shape.js";
import { elementOf, type Tensor, type Tensors } from "../tensor/tensor.js";
import { hasPlainNaNs, indented, modelText } from "./repro-text.js";

/** A model or a data set with more to spell out is loaded from the files beside the script. */
const INLINE = { elements: 600, nodes: 40 };
const LINE_LENGTH = 100;

export const list = (items: readonly string[]): string => `[${items.join(", ")}]`;
export const number = (text: string): string =>
  ({ NaN: "np.nan", Infinity: "np.inf", "-Infinity": "-np.inf", "-0": "-0.0" })[text] ?? text;

export const numpyName = (dtype: DType): string => dtype.replace("float8", "float8_");

/** NumPy lacks the narrow types, and onnx has them from ml_dtypes. */
const numpyType = (dtype: DType): string =>
  COMMON_DTYPES.includes(dtype)
    ? `"${dtype}"`
    : `onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.${dtype.toUpperCase()})`;

function array(tensor: Tensor): string {
  const { dtype, shape, data } = tensor;
  const [formula, period, dims] = [formulaOf(tensor), periodOf(tensor), shape.join(", ")];
  if (formula)
    return `np.fromfunction(lambda i: ${formula.text}, [${data.length}], dtype="int64").astype(${numpyType(dtype)}).reshape(${dims})`;
  const values = range(period ?? data.length).map((at) => number(scalarText(dtype, elementOf(tensor, at))));
  const flat = `np.array(${shape.length === 0 ? values[0] : list(values)}, ${numpyType(dtype)})`;
  return period ? `np.resize(${flat}, [${dims}])` : shape.length > 1 ? `${flat}.reshape(${dims})` : flat;
}

function enclosed([open, close]: string, items: readonly string[]): string {
  const line = items.join(", ");
  return `${open}${line.length > LINE_LENGTH ? `\n${indented(items.map((item) => `${item},`))}\n` : line}${close}`;
}

/** Whether these tensors can be written in few words, and exactly. */
function areInline(tensors: readonly Tensor[], otherElements = 0): boolean {
  const spelled = tensors.filter(isSpelledOut);
  const elements = spelled.reduce((sum, { data }) => sum + data.length, otherElements);
  return elements <= INLINE.elements && tensors.every(hasPlainNaNs);
}

const beside = (path: string): string => `pathlib.Path(__file__).parent / ${path}`;

/** The parser fills a tensor's typed fields, and a compiler reads those by other code than it reads raw bytes. */
const asRawBytes = (tensors: string): string[] => [
  `for tensor in ${tensors}:  # as raw bytes, like the model that failed`,
  "    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))",
];

/** Nothing for a model that is large, or that the text format can't hold. */
function parsed(side: Side, graph: Graph): string[] | undefined {
  const large = [...graph.constants.values()].filter(({ data }) => data.length > INLINE.elements);
  if (allNodes(graph).length > INLINE.nodes || usesExternalData(graph) || large.some(isSpelledOut)) return undefined;
  // The text would show these as bits, or at length.
  const isApart = (name: string): boolean => {
    const tensor = graph.constants.get(name);
    return Boolean(tensor && (TYPES[tensor.dtype].codec || isPacked(tensor.dtype) || !isSpelledOut(tensor)));
  };
  const printed = modelText(encodeModel(graph), isApart);
  if (!printed) return undefined;
  const apart = [...printed.apart].map(([at, name]) => ({ at, name, tensor: graph.constants.get(name)! }));
  if (
    !areInline(
      apart.map(({ tensor }) => tensor),
      printed.elements,
    )
  )
    return undefined;
  const tensors = {
    none: [],
    initializers: asRawBytes(`${side}.graph.initializer`),
    nested: asRawBytes(`onnx.external_data_helper._get_all_tensors(${side})`),
  };
  return [
    `${side} = onnx.parser.parse_model("""\n${indented([printed.text])}""")`,
    ...tensors[printed.tensors],
    ...apart.map(
      ({ at, name, tensor }) =>
        `${side}.graph.initializer.insert(${at}, numpy_helper.from_array(${array(tensor)}, ${pythonString(name)}))`,
    ),
  ];
}

/** Defines `inputs`, and `earlier` if there are such data sets. */
export function dataDefinitions(subject: Case, spell = array): string {
  const [names, { earlier = [] }] = [inputPortsOf(subject).map(({ name }) => name), subject];
  const dict = (set: Tensors): string =>
    enclosed(
      "{}",
      names.map((name) => `${pythonString(name)}: ${spell(set.get(name)!)}`),
    );
  return `${earlier.length > 0 ? `earlier = ${enclosed("[]", earlier.map(dict))}\n` : ""}inputs = ${dict(subject.inputs)}`;
}

function loadedData(subject: Case): string {
  const [count, { earlier = [] }] = [inputPortsOf(subject).length, subject];
  return `
def data_set(number):
    folder = ${beside('f"test_data_set_{number}"')}
    stored = [onnx.load_tensor(folder / f"input_{at}.pb") for at in range(${count})]
    return {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in stored}

${earlier.length > 0 ? `earlier = ${list(earlier.map((_, at) => `data_set(${at})`))}\n` : ""}inputs = data_set(${earlier.length})`;
}

/** Defines `model`, and `equivalent` for a pair. */
export const modelDefinitions = (subject: Case): string =>
  SIDES.flatMap((side) =>
    subject[side] ? (parsed(side, subject[side]) ?? `${side} = onnx.load(${beside(`"${side}.onnx"`)})`) : [],
  ).join("\n");

/** Defines the models and the data. */
export function definitions(subject: Case): string {
  const data = dataSetsOf(subject).flatMap((set) => inputPortsOf(subject).map(({ name }) => set.get(name)!));
  return [modelDefinitions(subject), areInline(data) ? dataDefinitions(subject) : loadedData(subject)].join("\n");
}
