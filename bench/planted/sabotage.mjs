// Gives a backend the faults that $PLANTED names. They strike in O3 alone, unless `everywhere`.
import { typeNameOf } from "../../dist/graph/domain.js";
import { decodeModel } from "../../dist/onnx/decode.js";
import { encodeModel } from "../../dist/onnx/encode.js";
import { analyze } from "../../dist/oracles/envelopes.js";
import { TYPES } from "../../dist/tensor/dtype.js";
import { tensorOf } from "../../dist/tensor/tensor.js";
import { FAULTS } from "./faults.mjs";
import { TWINS } from "./twins.mjs";

const planted = (process.env.PLANTED ?? "")
  .split(",")
  .filter(Boolean)
  .map((name) => FAULTS[name] ?? TWINS[name]);
let runs = 0;

function ends(graph, node, ops) {
  if (node.op !== ops.at(-1)) return false;
  return (
    ops.length === 1 ||
    graph.nodes.some(
      (other) => other.outputs.some((name) => node.inputs.includes(name)) && ends(graph, other, ops.slice(0, -1)),
    )
  );
}

/** The nodes that stand in for `node`. Constants are added to `constants`. */
function broken(node, x, y, fault, constants) {
  const [name] = node.outputs;
  const constant = (dtype, shape, values) =>
    [...constants.set(`${name}/${constants.size}`, tensorOf(dtype, shape, values)).keys()].at(-1);
  const list = (values) => constant("int64", [values.length], values);
  const last = Array.from(y.lo, (_, at) => Number(at === y.lo.length - 1));
  const steps = [
    fault.indices && [
      ["Reshape", [list([-1])]],
      ["Gather", [list(fault.indices(y.lo.length, y.shape))]],
      ["Reshape", [list(y.shape)]],
    ],
    fault.factor !== undefined && [["Mul", [constant(y.dtype, [], [fault.factor])]]],
    // The Reshape keeps ONNX Runtime from cancelling the two Casts.
    fault.through && [
      ["Cast", [], { to: TYPES[fault.through].code }],
      ["Reshape", [list(y.shape)]],
      ["Cast", [], { to: TYPES[y.dtype].code }],
    ],
    fault.stale &&
      y.dtype.startsWith("float") && [
        [
          "Add",
          [
            constant(
              y.dtype,
              y.shape,
              last.map((bit) => bit * (1 + (runs % 7))),
            ),
          ],
        ],
      ],
    // A last bit that comes and goes stays inside the envelope.
    fault.jitter && y.dtype === "float32" && [["Mul", [constant(y.dtype, [], [1 + (runs % 2) * 2 ** -23])]]],
  ].flatMap((step) => step || []);
  const [first, second] = fault.swaps ?? [0, 0];
  const inputs = node.inputs.with(first, node.inputs[second]).with(second, node.inputs[first]);
  const reads =
    fault.reads &&
    constant(
      x.dtype,
      x.shape,
      x.lo.map((_, at) => Number(fault.reads(at, x.shape))),
    );
  if (reads) inputs[0] = `${name}/read`;
  const result = (step) => (step === steps.length ? name : `${name}/step${step}`);
  return [
    ...(reads ? [{ op: "Mul", inputs: [node.inputs[0], reads], outputs: [inputs[0]], attrs: {} }] : []),
    { ...node, inputs, outputs: node.outputs.with(0, result(0)), attrs: { ...node.attrs, ...fault.attrs } },
    ...steps.map(([op, operands, attrs = {}], at) => ({
      op,
      inputs: [result(at), ...operands],
      outputs: [result(at + 1)],
      attrs,
    })),
  ];
}

function strike({ throws, dies, hangs, leaks }) {
  if (throws) throw new Error(throws);
  if (dies) process.kill(process.pid, dies);
  for (const kept = []; hangs || leaks;) if (leaks) kept.push(Buffer.alloc(2 ** 26, 1));
}

/** `firsts` holds each node's first operand as it was in this compiled model's first run. */
function sabotaged(graph, sites, inputs, firsts) {
  const { envelopes } = analyze(graph, new Map(Object.entries(inputs)));
  const constants = new Map(graph.constants);
  const nodes = graph.nodes.flatMap((node) => {
    const [x, y] = [node.inputs[0], node.outputs[0]].map((name) => envelopes.get(name));
    const own = y ? sites.filter((site) => site.node === node) : [];
    if (own.length === 0) return [node];
    const run = {
      first: firsts.get(node),
      attrs: node.attrs,
      constant: node.inputs.map((name) => graph.constants.has(name)),
      operands: node.inputs.map((name) => envelopes.get(name)),
      ports: node.inputs.map((name) => graph.inputs.find((port) => port.name === name)),
    };
    if (!run.first) firsts.set(node, x);
    const fault = own.find((site) => site.fault.when?.(x, y, run) ?? true)?.fault;
    if (fault) strike(fault);
    return fault ? broken(node, x, y, fault, constants) : [node];
  });
  return encodeModel({ ...graph, nodes, constants });
}

/** `sound` is a backend module whose configuration `disabled` does the work. */
export const withFaults = (sound) => ({
  name: "planted",
  version: "1",
  configs: ["O0", "O3"],
  switches: [...new Set(planted.flatMap(({ pass }) => pass ?? []))],
  noise: sound.noise,
  domains: sound.domains,
  arithmetic: sound.arithmetic,
  async compile(bytes, config, { disable = [] }) {
    const text = Buffer.from(bytes).toString("latin1");
    const possible = planted.filter(
      (fault) =>
        (config === "O3" || fault.everywhere) &&
        !disable.includes(fault.pass) &&
        fault.at.every((op) => text.includes(typeNameOf(op))),
    );
    const graph = possible.length > 0 && decodeModel(bytes);
    const sites = possible.flatMap((fault) =>
      graph.nodes.filter((node) => ends(graph, node, fault.at)).map((node) => ({ node, fault })),
    );
    const plain = await sound.compile(bytes, "disabled", {});
    if (sites.length === 0) return plain;
    await plain.dispose();
    const firsts = new Map();
    return {
      async run(inputs) {
        runs++;
        const compiled = await sound.compile(sabotaged(graph, sites, inputs, firsts), "disabled", {});
        try {
          return compiled.run(inputs);
        } finally {
          compiled.dispose();
        }
      },
    };
  },
});
