// The forms that a case's files have. It reads the protobuf alone, and nothing of how equifuzz holds a graph.
import { fromBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema, TensorProtoSchema } from "onnx-buf";

const subgraphsOf = (node) => node.attribute.flatMap(({ g }) => g ?? []);
const graphsOf = (graph) => [graph, ...graph.node.flatMap(subgraphsOf).flatMap(graphsOf)];
const dimsOf = ({ type }) => type?.value.value?.shape?.dim.map(({ value }) => value.value);
const isOpen = (port) => dimsOf(port)?.some((dim) => typeof dim !== "bigint" || dim < 0);
const namesOf = (items) => items.map(({ name }) => name);
const definedIn = (graph) => [
  ...namesOf([...graph.input, ...graph.initializer]),
  ...graph.node.flatMap(({ output }) => output.filter(Boolean)),
];
const productOf = (dims) => dims.reduce((product, dim) => product * Number(dim), 1);

function viewOf(files) {
  const model = fromBinary(ModelProtoSchema, files.get("model.onnx"));
  const graphs = graphsOf(model.graph);
  const nodes = graphs.flatMap(({ node }) => node);
  const producerOf = (name) => nodes.find(({ output }) => name && output.includes(name));
  const sets = [];
  for (const [path, bytes] of files) {
    const [, set, at] = /^test_data_set_(\d+)\/input_(\d+)\.pb$/.exec(path) ?? [];
    if (set) (sets[set] ??= [])[at] = fromBinary(TensorProtoSchema, bytes).dims;
  }
  return {
    model,
    main: model.graph,
    inner: graphs.slice(1),
    nodes,
    producerOf,
    sets,
    ofType: (type) => nodes.filter(({ opType }) => opType === type),
    isStored: (name) =>
      graphs.some(({ initializer }) => namesOf(initializer).includes(name)) || producerOf(name)?.opType === "Constant",
    /** Whether one of the few nodes before the value is of this type. */
    comesFrom: function comesFrom(name, type, steps = 4) {
      const node = steps > 0 && producerOf(name);
      return Boolean(node) && (node.opType === type || node.input.some((own) => comesFrom(own, type, steps - 1)));
    },
  };
}

const shareNamed = ({ node }) => node.filter(({ name }) => name).length / node.length;
const conditionsOf = ({ ofType }) => ofType("Loop").map((loop) => subgraphsOf(loop)[0]);
const capturedBy = (graph) =>
  graph.node.flatMap(({ input }) => input).filter((name) => name && !definedIn(graph).includes(name));

export const FORMS = {
  "no node named": ({ main }) => shareNamed(main) === 0,
  "all nodes named": ({ main }) => shareNamed(main) === 1,
  "some nodes named": ({ main }) => shareNamed(main) > 0 && shareNamed(main) < 1,
  "nodes of one name": ({ main }) =>
    main.node.length > 1 && main.node.every(({ name }) => name && name === main.node[0].name),
  "numeric names": ({ main }) => definedIn(main).some((name) => /^\d+$/.test(name)),
  "names reused across branches": ({ ofType }) =>
    ofType("If").some((node) => {
      const [first, second] = subgraphsOf(node).map(definedIn);
      return first.some((name) => second.includes(name));
    }),
  "an input's size unknown": ({ main }) => main.input.some((port) => dimsOf(port).includes(undefined)),
  "an input's size -1": ({ main }) => main.input.some((port) => dimsOf(port).includes(-1n)),
  value_info: ({ main }) => main.valueInfo.length > 0,
  "value_info in a subgraph": ({ inner }) => inner.some(({ valueInfo }) => valueInfo.length > 0),
  "Constant nodes for all initializers": ({ main, ofType }) =>
    main.initializer.length === 0 && ofType("Constant").length > 1,
  "a Constant of plain numbers": ({ ofType }) =>
    ofType("Constant").some(({ attribute: [{ name }] }) => name.startsWith("value_")),
  "an initializer that is an input": ({ main }) =>
    main.initializer.some(({ name }) => namesOf(main.input).includes(name)),
  "an initializer that is an output": ({ main }) =>
    main.initializer.some(({ name }) => namesOf(main.output).includes(name)),
  "an opset under 11": ({ model }) => model.opsetImport[0].version < 11,
  "opset 7": ({ model }) => model.opsetImport[0].version === 7n,
  "external data": ({ main }) => main.initializer.some(({ externalData }) => externalData.length > 0),
  "an initializer in a subgraph": ({ inner }) => inner.some(({ initializer }) => initializer.length > 0),
  "a body that hands its input on": ({ inner }) =>
    inner.some(({ input, output }) => output.some(({ name }) => namesOf(input).includes(name))),
  "a symbolic port of a body": ({ inner }) => inner.some(({ input }) => input.some(isOpen)),
  "a symbolic port, run at other sizes": ({ inner, sets }) =>
    inner.some(({ input }) => input.some(isOpen)) && new Set(sets.map((set) => set.join(";"))).size > 1,
  "a value read from outside": ({ inner }) => inner.some((graph) => capturedBy(graph).length > 0),
  "a sequence read from outside": ({ inner, producerOf }) =>
    inner.flatMap(capturedBy).some((name) => /^SequenceConstruct|ToSequence$/.test(producerOf(name)?.opType)),
  "an omitted Loop output": ({ ofType }) => ofType("Loop").some(({ output }) => output.includes("")),
  "an omitted If output": ({ ofType }) => ofType("If").some(({ output }) => output.includes("")),
  "a constant condition": ({ ofType, isStored }) => ofType("If").some(({ input }) => isStored(input[0])),
  "a condition from a shape": ({ ofType, comesFrom }) => ofType("If").some(({ input }) => comesFrom(input[0], "Shape")),
  "a Loop condition of rank 1": (view) => conditionsOf(view).some(({ input }) => dimsOf(input[1])?.length === 1),
  "a Loop condition of a symbolic size": (view) => conditionsOf(view).some(({ input }) => isOpen(input[1])),
  "a Loop condition from data": (view) =>
    conditionsOf(view).some(({ output }) => view.comesFrom(output[0].name, "ReduceMax")),
  "branches of different shapes": ({ ofType }) =>
    ofType("If").some((node) => new Set(subgraphsOf(node).map(({ output }) => output.map(dimsOf).join(";"))).size > 1),
  "nested subgraphs": ({ inner }) => inner.some(({ node }) => node.flatMap(subgraphsOf).length > 0),
  "5 runs or more": ({ sets }) => sets.length >= 5,
  "8 runs": ({ sets }) => sets.length === 8,
  "two shapes that come back": ({ sets }) => {
    const shapes = sets.map((set) => set.join(";"));
    return new Set(shapes.filter((shape, at) => shapes.indexOf(shape) < at && shapes[at - 1] !== shape)).size > 1;
  },
  "another shape with as many elements": ({ sets }) =>
    sets.some((set) =>
      set.some(
        (dims, at) =>
          productOf(dims) > 0 && productOf(dims) === productOf(sets[0][at]) && `${dims}` !== `${sets[0][at]}`,
      ),
    ),
  "a flatten by a product of symbolic sides": ({ main, ofType, comesFrom }) =>
    main.input.some(isOpen) &&
    ofType("Reshape").some(({ input }) => comesFrom(input[1], "Mul", 2) && comesFrom(input[1], "Shape")),
};

/** `files` holds a case folder's contents by path. */
export function formsOf(files) {
  const view = viewOf(files);
  return Object.keys(FORMS).filter((name) => FORMS[name](view));
}
