// ONNX Runtime's options, for its Node binding, its wheel and the Python of `repro.py`.
import type * as Ort from "onnxruntime-common";
import type { BackendOptions } from "../../oracles/runner.js";
import type { BackendModule } from "../host/module.js";

/** By their names in its Python API. */
export const OPTIONS = {
  graph_optimization_level: {
    default: "all",
    values: ["disabled", "basic", "extended", "all"],
    help: "which optimizers run",
  },
  enable_mem_pattern: { default: true, help: "plan a run's memory from the run before", drawn: 0.1 },
  intra_op_num_threads: { default: 1, values: [1, 2, 3, 4, 8], help: "threads within an operator", races: true },
  parallel: { default: false, help: "run independent nodes side by side, on two threads", drawn: 0.03, races: true },
  overridable_initializers: {
    default: false,
    help: "list the initializers as inputs too, so that none is a constant",
    drawn: 0.05,
  },
  enable_cpu_mem_arena: { default: true, help: "take memory from a pool", drawn: 0.1 },
} as const;

/** These need the entries of a session's configuration. */
export const ENTRIES = {
  save_and_load: { default: false, help: "save the optimized model, with every initializer outside it, and run that" },
  "optimization.enable_gelu_approximation": { default: 0, values: [0, 1], help: "take Gelu for FastGelu", drawn: 0.04 },
  "optimization.enable_cast_chain_elimination": {
    default: 0,
    values: [0, 1],
    help: "merge chains of Casts",
    enables: ["CastChainElimination"],
    drawn: 0.04,
  },
  "session.enable_quant_qdq_cleanup": {
    default: 0,
    values: [0, 1],
    help: "remove the pairs of quantizing and dequantizing that are left",
    drawn: 0.04,
  },
  "session.qdqisint8allowed": {
    default: 0,
    values: [0, 1],
    help: "keep int8 activations, rather than make them uint8",
    drawn: 0.15,
  },
  "session.disable_prepacking": { default: 0, values: [0, 1], help: "leave constant weights unpacked", drawn: 0.1 },
  "session.x64quantprecision": {
    default: 0,
    values: [0, 1],
    help: "keep products of uint8 and constant int8 exact",
    enables: ["Avx2WeightS8ToU8Transformer"],
    drawn: 0.15,
  },
  "session.qdq_matmulnbits_accuracy_level": {
    default: 4,
    values: [1, 4],
    help: "a MatMul by quantized weights keeps its other operand (1), or quantizes it too (4)",
    drawn: 0.5,
  },
} as const;

export const LOSSY: BackendModule["lossy"] = [
  {
    cure: { "session.x64quantprecision": 1 },
    text: "On x86 without VNNI, pairs of uint8 times int8 products saturate at 16 bits.",
  },
  {
    cure: { "session.qdq_matmulnbits_accuracy_level": 1 },
    text: "A MatMul by quantized weights is fused into MatMulNBits, which quantizes the other operand too.",
  },
  { cure: { "optimization.enable_gelu_approximation": 0 }, text: "Gelu is approximated by a formula with Tanh." },
  { cure: { "optimization.enable_cast_chain_elimination": 0 }, text: "Casts that lose something are removed." },
  {
    cure: { "session.enable_quant_qdq_cleanup": 0 },
    text: "A pair of quantizing and dequantizing is removed, and its rounding with it.",
  },
];

export const CONFIG_OPTIONS: Record<string, BackendOptions> = {
  disabled: { graph_optimization_level: "disabled" },
  basic: { graph_optimization_level: "basic" },
  extended: { graph_optimization_level: "extended" },
  threads: { intra_op_num_threads: 4 },
  saved: { save_and_load: true },
};

export const EVERY_INITIALIZER_OUTSIDE = {
  "session.optimized_model_external_initializers_file_name": "model.data",
  "session.optimized_model_external_initializers_min_size_in_bytes": "0",
};

/** Idle threads would spin on the other workers' cores. */
export const NO_SPINNING = { "session.intra_op.allow_spinning": "0", "session.inter_op.allow_spinning": "0" };

export function sessionOptions(
  options: BackendOptions,
  disable: readonly string[] = [],
): Ort.InferenceSession.SessionOptions {
  const extra: Record<string, string> = { ...NO_SPINNING };
  for (const key in options) if (key.includes(".")) extra[key] = String(options[key]);
  if (disable.length > 0) extra["optimization.disable_specified_optimizers"] = disable.join(";");
  return {
    graphOptimizationLevel: (options.graph_optimization_level ?? "all") as "all",
    enableMemPattern: options.enable_mem_pattern !== false,
    enableCpuMemArena: options.enable_cpu_mem_arena !== false,
    intraOpNumThreads: Number(options.intra_op_num_threads ?? 1),
    interOpNumThreads: options.parallel ? 2 : 1,
    executionMode: options.parallel ? "parallel" : "sequential",
    extra,
  };
}

/** The same in Python, which is what its maintainers run. */
export const REPRO = `import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort


def build(model, changed):
    options, levels = ort.SessionOptions(), {"disabled": 0, "basic": 1, "extended": 2}
    for key, value in {"intra_op_num_threads": 1, **changed}.items():
        if "." in key:
            options.add_session_config_entry(key, str(value))
        elif hasattr(options, key):
            setattr(options, key, ort.GraphOptimizationLevel(levels[value]) if value in levels else value)
    given = model if isinstance(model, str) else model.SerializeToString()
    session = ort.InferenceSession(given, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)
`;

/** Each wraps the `build` before it. */
export const REPRO_EXTRAS = {
  external_data: `import tempfile


def build(model, changed, build=build):  # it is loaded by its path, with its weights in a file of their own
    model, path = onnx.load_from_string(model.SerializeToString()), f"{tempfile.mkdtemp()}/given.onnx"
    for tensor in onnx.external_data_helper._get_initializer_tensors(model):
        if len(tensor.dims) > 1 and tensor.raw_data:
            onnx.external_data_helper.set_external_data(tensor, "given.onnx.data")
    onnx.save(model, path)
    return build(path, changed)
`,
  save_and_load: `import tempfile


def build(model, changed, build=build):
    path = f"{tempfile.mkdtemp()}/model.onnx"
    build(model, {**changed, "optimized_model_filepath": path, **${JSON.stringify(EVERY_INITIALIZER_OUTSIDE, null, 8).replace(/}$/, "    }")}})
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)
`,
  parallel: `def build(model, changed, build=build):
    return build(model, {**changed, "execution_mode": ort.ExecutionMode.ORT_PARALLEL, "inter_op_num_threads": 2})
`,
  overridable_initializers: `def build(model, changed, build=build):
    for each in model.graph.initializer:
        if each.name not in [port.name for port in model.graph.input]:
            model.graph.input.append(helper.make_tensor_value_info(each.name, each.data_type, each.dims))
    return build(model, changed)
`,
  empty_crash: `def build(model, build=build, **settings):
    # An empty tensor of its own has a null pointer, which one of numpy's hasn't.
    run, allocated = build(model, **settings), ort.OrtValue.ortvalue_from_shape_and_type

    def checked(inputs):
        outputs = run({name: x if x.size else allocated(x.shape, x.dtype) for name, x in inputs.items()})
        assert all(y is not None for y in outputs), "an output was never made, which crashes Node's binding"
        return outputs

    return checked
`,
  disable: `def build(model, changed, disable, build=build):
    return build(model, {**changed, "optimization.disable_specified_optimizers": ";".join(disable)})
`,
};
