// What every optimizer has besides what it declares.
import { INVALID } from "../../oracles/optimized/validity.js";
import { UNOPTIMIZED } from "../../oracles/runner.js";
import { InputError } from "../../tensor/input-error.js";
import type { Greeting } from "./greeting.js";

/** It comes first, as some optimizers load ONNX Runtime themselves. */
const NO_TELEMETRY = `import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
`;

/** Python for `repro.py`, which makes a `build` of the module's `optimize`. */
const BUILD = `def runtime_for(model):
    import onnx.reference
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), settings)
    except Exception as error:
        if not any(words in str(error) for words in ["NOT_IMPLEMENTED", "official support", "IR version"]):
            raise
        return onnx.reference.ReferenceEvaluator(model)


def flaw_of(model, inputs):
    """What ONNX's checker says of the model, given these inputs."""
    sized = onnx.load_from_string(model.SerializeToString())
    for port in sized.graph.input:
        if port.name in inputs:
            dims, shape = port.type.tensor_type.shape.dim, inputs[port.name].shape
            if len(dims) != len(shape):
                return f"the input {port.name} has rank {len(dims)}"
            for dim, size in zip(dims, shape):
                dim.dim_value = size
            sized.graph.initializer.append(numpy_helper.from_array(inputs[port.name], port.name))
    try:
        onnx.checker.check_model(sized, full_check=True)
    except Exception as error:
        return error


def build(model, **settings):
    optimized = optimize(onnx.load_from_string(model.SerializeToString()), **settings)
    if isinstance(optimized, bytes):
        optimized = onnx.load_from_string(optimized)
    print(onnx.printer.to_text(optimized.graph)[:2000])

    def run(inputs):
        if (flaw := flaw_of(optimized, inputs)) and not flaw_of(model, inputs):
            sys.exit(f"${INVALID}: {flaw}")
        fed = {port.name: inputs[port.name] for port in optimized.graph.input if port.name in inputs}
        return runtime_for(optimized).run([port.name for port in model.graph.output], fed)

    return run
`;

/** An optimizer makes up names of its own, and any node may be the first to meet an untrue declaration. */
const NOISE = [
  /\S+ \(\S*\): (?=it declares )|(?<=it declares (the input )?)\S+: .*/g,
  /\S+ \(\S*\) reads \S+(?=, which nothing defines)|\S+(?= is defined )|(?<=the name |value_info of )\S+/g,
];

export function asOptimizer(greeting: Greeting): Greeting {
  const { configs, extraConfigs, repro } = greeting;
  if (configs.includes(UNOPTIMIZED) || UNOPTIMIZED in extraConfigs)
    throw new InputError(`configs is wrong: "${UNOPTIMIZED}" stands for the model as it is given`);
  return {
    ...greeting,
    configs: [UNOPTIMIZED, ...configs],
    givesEvidence: true,
    noise: [...NOISE, ...greeting.noise],
    repro: {
      ...repro,
      source: [NO_TELEMETRY, repro.source, BUILD].join("\n\n"),
      requirements: repro.requirements.some((name) => /^onnxruntime\b/.test(name))
        ? repro.requirements
        : [...repro.requirements, "onnxruntime"],
    },
  };
}
