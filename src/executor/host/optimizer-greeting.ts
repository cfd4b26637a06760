// What every optimizer has besides what it declares.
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


def build(model, **settings):
    optimized = optimize(onnx.load_from_string(model.SerializeToString()), **settings)
    if isinstance(optimized, bytes):
        optimized = onnx.load_from_string(optimized)
    print(onnx.printer.to_text(optimized.graph)[:2000])
    onnx.checker.check_model(optimized, full_check=True)
    runtime, kept = runtime_for(optimized), {port.name for port in optimized.graph.input}
    outputs = [port.name for port in model.graph.output]
    return lambda inputs: runtime.run(outputs, {name: x for name, x in inputs.items() if name in kept})
`;

export function asOptimizer(greeting: Greeting): Greeting {
  const { configs, extraConfigs, repro } = greeting;
  if (configs.includes(UNOPTIMIZED) || UNOPTIMIZED in extraConfigs)
    throw new InputError(`configs is wrong: "${UNOPTIMIZED}" stands for the model as it is given`);
  return {
    ...greeting,
    configs: [UNOPTIMIZED, ...configs],
    givesEvidence: true,
    repro: {
      ...repro,
      source: [NO_TELEMETRY, repro.source, BUILD].join("\n\n"),
      requirements: repro.requirements.some((name) => /^onnxruntime\b/.test(name))
        ? repro.requirements
        : [...repro.requirements, "onnxruntime"],
    },
  };
}
