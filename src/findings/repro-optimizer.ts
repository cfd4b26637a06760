// The lines of repro.py that make a `build` of an optimizer's `optimize`, for a fault that lies in its result.
import { INVALID } from "../oracles/optimized/validity.js";
import type { Diagnosis } from "./diagnosis.js";

const RUNTIME = `import re
import onnx.reference


def run_unoptimized(model, names, inputs):  # on ONNX Runtime if that is there and can, or else on ONNX's reference
    try:
        import onnxruntime as ort
        plain = ort.SessionOptions()
        plain.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        runtime = ort.InferenceSession(model.SerializeToString(), plain)
    except Exception as error:
        assert re.search("No module|NOT_IMPLEMENTED|official support|IR version", str(error)), f"${INVALID}: {error}"
        if (newest := re.search("ai.onnx is till opset ([0-9]+)", str(error))) and any(node.domain == "com.microsoft" for node in model.graph.node):
            next(own for own in model.opset_import if not own.domain).version = int(newest[1])  # no other runtime has these
            return run_unoptimized(model, names, inputs)
        runtime = onnx.reference.ReferenceEvaluator(model)
    return runtime.run(names, {port.name: inputs[port.name] for port in model.graph.input if port.name in inputs})`;

const OPTIMIZING = `def build(model, **settings):
    names = [port.name for port in model.graph.output]
    optimized = optimize(onnx.load_from_string(model.SerializeToString()), **settings)
    print(onnx.printer.to_text(optimized.graph)[:2000])`;

const FOR_VALUES = `${RUNTIME}


${OPTIMIZING}
    return lambda inputs: run_unoptimized(optimized, names, inputs)`;

/** An output that is listed twice may get a name of its own. Some flaws show only in a run. */
const FOR_VALIDITY = `${RUNTIME}


def flaw_of(model, inputs):  # what ONNX's checker says of the model, given these inputs
    sized = onnx.load_from_string(model.SerializeToString())
    for port in filter(lambda port: port.name in inputs, sized.graph.input):
        sized.graph.initializer.append(numpy_helper.from_array(inputs[port.name], port.name))
        for dim, size in zip(port.type.tensor_type.shape.dim, inputs[port.name].shape):
            dim.dim_value = dim.dim_value if dim.dim_value > 0 else size
    try:
        onnx.checker.check_model(sized, full_check=True)
    except Exception as error:
        return error


${OPTIMIZING}
    kept = [port.name for port in optimized.graph.output]
    assert all(kept[names.index(name):][:1] == [name] for name in names), f"${INVALID}: its outputs are {kept}"

    def run(inputs):
        assert not (flaw := flaw_of(optimized, inputs)) or flaw_of(model, inputs), f"${INVALID}: {flaw}"
        return run_unoptimized(optimized, names, inputs)

    return run`;

const WITHOUT_RESULT = ["error", "crash", "hang", "unsupported"];

/** Nothing if the optimizer gave no result, as calling it is then the whole test. */
export function optimizerBuild({ verdict, message }: Diagnosis["facts"]): string | undefined {
  if (message.startsWith(INVALID)) return FOR_VALIDITY;
  return WITHOUT_RESULT.includes(verdict) ? undefined : FOR_VALUES;
}
