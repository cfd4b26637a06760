// repro.py. Whatever comes from a model is written as a string literal, never as code or as a comment.
import type { Backend } from "../executor/backend.js";
import { pythonString } from "../executor/backends/python-text.js";
import { domainOf, typeNameOf } from "../graph/domain.js";
import { type Attribute, type Graph, importsOf, isGraph, isTensor, type Node, type Port } from "../graph/graph.js";
import { scalarText } from "../graph/text.js";
import { inputPortsOf } from "../onnx/case-folder.js";
import { attributeType, irVersionOf } from "../onnx/encode.js";
import { TOLERANCE } from "../oracles/compare.js";
import { analyze } from "../oracles/envelopes.js";
import { type OptionValue } from "../oracles/runner.js";
import { type RunName } from "../oracles/verdict.js";
import { type DType, isFloat } from "../tensor/dtype.js";
import { stridesOf } from "../tensor/shape.js";
import { elementsOf, type Tensor } from "../tensor/tensor.js";
import { MEMORY_FILLS } from "./confirmation.js";
import type { Diagnosis } from "./diagnosis.js";

/** A larger case is loaded from the files beside the script. */
const INLINE = { elements: 600, nodes: 40 };

const list = (items: readonly string[]): string => `[${items.join(", ")}]`;
const number = (text: string): string =>
  ({ NaN: "np.nan", Infinity: "np.inf", "-Infinity": "-np.inf", "-0": "-0.0" })[text] ?? text;
const protoType = (dtype: DType): string =>
  `TensorProto.${{ float32: "FLOAT", float64: "DOUBLE" }[dtype as string] ?? dtype.toUpperCase()}`;

function array(tensor: Tensor): string {
  const values = elementsOf(tensor).map((value) => number(scalarText(tensor.dtype, value)));
  const flat = `np.array(${tensor.shape.length === 0 ? values[0] : list(values)}, "${tensor.dtype}")`;
  return tensor.shape.length > 1 ? `${flat}.reshape(${tensor.shape.join(", ")})` : flat;
}

function port({ name, dtype, shape }: Port): string {
  const dims = shape?.map((dim) => (typeof dim === "number" ? String(dim) : dim ? pythonString(dim) : "None"));
  return `helper.make_tensor_value_info(${pythonString(name)}, ${protoType(dtype)}, ${dims ? list(dims) : "None"})`;
}

function attribute(value: Attribute, floats: boolean, indent: string): string {
  if (typeof value === "string") return pythonString(value);
  if (typeof value === "number")
    return floats
      ? number(scalarText("float32", value)).replace(/^-?\d+$/, "$&.0")
      : String(value >= 2 ** 63 ? 2n ** 63n - 1n : BigInt(value));
  if (isTensor(value)) return `numpy_helper.from_array(${array(value)})`;
  return isGraph(value) ? graph(value, indent) : list(value.map((item) => attribute(item, floats, indent)));
}

function node(own: Node, opset: number, indent: string): string {
  const filled = Object.entries(own.attrs).filter(([, value]) => !Array.isArray(value) || value.length > 0);
  const attrs = filled.map(([name, value]) => {
    const text = attribute(value, attributeType(own, name, opset).startsWith("float"), indent);
    return domainOf(own.op) ? `**{${pythonString(name)}: ${text}}` : `${name}=${text}`;
  });
  const domain = domainOf(own.op) ? [`domain=${pythonString(domainOf(own.op))}`] : [];
  const made = `helper.make_node(${[pythonString(typeNameOf(own.op)), list(own.inputs.map(pythonString)), list(own.outputs.map(pythonString)), ...domain, ...attrs].join(", ")})`;
  // make_node can't tell the type of an empty list.
  const empty = Object.keys(own.attrs).filter((name) => !filled.some(([other]) => other === name));
  return empty.reduce((text, name) => `with_empty(${text}, ${pythonString(name)})`, made);
}

const WITH_EMPTY = `def with_empty(node, name):
    node.attribute.append(onnx.AttributeProto(name=name, type=onnx.AttributeProto.INTS))
    return node

`;

function graph(own: Graph, outer: string): string {
  const [indent, inner] = [`${outer}    `, `${outer}        `];
  const block = (items: readonly string[]): string =>
    items.length < 2 ? list(items) : `[\n${items.map((item) => `${inner}${item},\n`).join("")}${indent}]`;
  const constants = [...own.constants].map(
    ([name, tensor]) => `numpy_helper.from_array(${array(tensor)}, ${pythonString(name)})`,
  );
  const parts = [
    block(own.nodes.map((each) => node(each, own.opset, inner))),
    '"graph"',
    block(own.inputs.map(port)),
    block(own.outputs.map(port)),
  ];
  return `helper.make_graph(\n${[...parts, ...(constants.length > 0 ? [block(constants)] : [])].map((part) => `${indent}${part},\n`).join("")}${outer})`;
}

function model(name: string, own: Graph): string {
  const imports = [["", own.opset] as const, ...importsOf(own)];
  const opsets = list(imports.map(([domain, version]) => `helper.make_opsetid(${pythonString(domain)}, ${version})`));
  return `graph = ${graph(own, "")}\n${name} = helper.make_model(graph, opset_imports=${opsets}, ir_version=${irVersionOf(own.opset)})\n`;
}

function definitions({ subject }: Diagnosis): string {
  const sides = (["model", "equivalent"] as const).filter((side) => subject[side]);
  const names = inputPortsOf(subject).map(({ name }) => name);
  const tensors = [
    ...names.map((name) => subject.inputs.get(name)!),
    ...sides.flatMap((side) => [...subject[side]!.constants.values()]),
  ];
  if (
    tensors.reduce((sum, { data }) => sum + data.length, 0) > INLINE.elements ||
    subject.model.nodes.length > INLINE.nodes
  ) {
    return `folder = pathlib.Path(__file__).parent
${sides.map((side) => `${side} = onnx.load(folder / "${side}.onnx")\n`).join("")}stored = [onnx.load_tensor(folder / f"test_data_set_0/input_{n}.pb") for n in range(${names.length})]
inputs = {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in stored}
`;
  }
  const models = sides.map((side) => model(side, subject[side]!)).join("");
  const inputs = names.map((name) => `    ${pythonString(name)}: ${array(subject.inputs.get(name)!)},\n`).join("");
  return `${models.includes("with_empty(helper") ? `${WITH_EMPTY}\n` : ""}${models}inputs = {${inputs && "\n"}${inputs}}\n`;
}

function valueCheck({ subject, facts: { witness, values, judgedBy } }: Diagnosis, built: string): string {
  const { output, index, dtype } = witness!;
  const position = subject.model.outputs.findIndex(({ name }) => name === output);
  const shape = analyze(subject.model, subject.inputs).envelopes.get(output)?.shape;
  const at = shape && stridesOf(shape).reduce((sum, stride, axis) => sum + stride * index[axis], 0);
  const wrong = values?.flatMap((value, flat) => (value.inside ? [] : [{ ...value, at: flat }])).slice(0, 6);
  const rows = (wrong?.length ? wrong : [{ ...witness!, at }]).map(({ at: flat, lo, hi }) => {
    const slack =
      judgedBy === "tolerance" && isFloat(dtype) && Number.isFinite(Number(lo))
        ? TOLERANCE.absolute + TOLERANCE.relative * Math.abs(Number(lo))
        : 0;
    const bounds = slack ? [Number(lo) - slack, Number(hi) + slack].map(String) : [lo, hi];
    return `(${flat ?? `np.ravel_multi_index((${index.map((each) => `${each},`).join(" ")}), actual.shape)`}, ${bounds.map(number).join(", ")})`;
  });
  return `actual = ${built}(inputs)[${position}]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in ${list(rows)}:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
`;
}

const literal = (value: OptionValue): string =>
  typeof value === "string"
    ? pythonString(value)
    : typeof value === "number"
      ? number(String(value))
      : value
        ? "True"
        : "False";

/** The call of the backend's `build`, with those of the host's arguments that it takes. */
function buildCall({ side, config }: RunName, { facts }: Diagnosis, backend: Backend): string {
  const { repro, options: specs } = backend.greeting;
  const options = Object.entries(backend.optionsOf(config, facts.blame.options ?? {}));
  const dict = (entries: typeof options): string =>
    `{${entries.map(([key, value]) => `${pythonString(key)}: ${literal(value)}`).join(", ")}}`;
  const offered = {
    config: pythonString(config),
    options: dict(options),
    changed: dict(options.filter(([key, value]) => value !== specs[key].default)),
    disable: "[]",
    log: "None",
  };
  const given = Object.entries(offered).filter(([name]) => repro.takes.includes(name));
  return `build(${[side, ...given.map(([name, value]) => `${name}=${value}`)].join(", ")})`;
}

function check(diagnosis: Diagnosis, backend: Backend): string {
  const { subject, facts, between } = diagnosis;
  const built = buildCall({ side: "model", config: facts.config }, diagnosis, backend);
  switch (facts.verdict) {
    case "wrong-result":
      return valueCheck(diagnosis, built);
    case "wrong-type": {
      const { envelopes } = analyze(subject.model, subject.inputs);
      const types = subject.model.outputs.map((own) => envelopes.get(own.name) ?? own);
      const expected = types.map(
        ({ dtype, shape }) =>
          `("${dtype}", ${list((shape ?? []).map((dim) => (typeof dim === "number" ? String(dim) : "-1")))})`,
      );
      return `actual = [(y.dtype.name, list(y.shape)) for y in ${built}(inputs)]
expected = ${list(expected)}
if actual != expected:
    sys.exit(f"wrong type: the outputs are {actual}, but must be {expected}")
`;
    }
    case "nondeterministic":
      return `run = ${built}
if len({b"".join(np.nan_to_num(y).tobytes() for y in run(inputs)) for _ in range(50)}) > 1:
    sys.exit("nondeterministic: runs of one compiled model differ")
`;
    case "precision":
      return `def results(run, model):
    outputs = run({port.name: inputs[port.name] for port in model.graph.input if port.name in inputs})
    return {port.name: y for port, y in zip(model.graph.output, outputs)}


${between!.map((run, at) => `${at ? "second" : "first"} = results(${buildCall(run, diagnosis, backend)}, ${run.side})`).join("\n")}
for name in first.keys() & second.keys():
    if not np.allclose(first[name], second[name], rtol=${TOLERANCE.relative}, atol=${TOLERANCE.absolute}, equal_nan=True):
        sys.exit(f"precision: {first[name]} and {second[name]} differ beyond the tolerance")
`;
    case "error":
      return `try:
    ${built}(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
`;
    default:
      return `child = multiprocessing.get_context("fork").Process(target=lambda: ${built}(inputs))
child.start()
child.join(${Math.ceil(backend.timeoutSeconds) * 2})
if child.is_alive():
    child.kill()
    sys.exit("hang: no answer in time")
if child.exitcode != 0:
    sys.exit(f"crash: the process ended with {child.exitcode}")
`;
  }
}

const FILL_MEMORY = `# New memory is filled, so that it isn't zero by luck.
ctypes.CDLL(None).mallopt(-6, ${MEMORY_FILLS.confirming})
os.environ["MALLOC_PERTURB_"] = "${MEMORY_FILLS.confirming}"
`;

export function reproScript(diagnosis: Diagnosis, backend: Backend): string {
  const { facts } = diagnosis;
  const { source, requirements } = backend.greeting.repro;
  const body = `${definitions(diagnosis)}\n${facts.blame.readsUninitialized ? FILL_MEMORY : ""}${check(diagnosis, backend)}print("ok")\n`;
  const modules = ["ctypes", "multiprocessing", "os", "pathlib"].filter((module) =>
    new RegExp(`\\b${module}\\.`).test(body),
  );
  const imports = [...[...modules, "sys"].map((module) => `import ${module}`), "", "import numpy as np", "import onnx"];
  const own = source.split("\n").filter((line) => line === "" || !imports.includes(line));
  const packages = ["numpy", "onnx", ...requirements].join(" ").replace(/[^\w =.+-]/g, "");
  return `# ${facts.id}: exits 1 while the bug is there, and 0 once it is fixed.
# pip install ${packages}
${/^def .* -> /m.test(source) ? "from __future__ import annotations\n\n" : ""}${imports.join("\n")}
from onnx import TensorProto, helper, numpy_helper

${own.join("\n").trim()}


${body}`;
}
