import { installFromPyPI } from "../install/pypi.js";
import type { BackendDefinition } from "./definition.js";
import { pythonLaunch } from "./python.js";
import { inFamily, isOlderThan, releaseOf } from "./release.js";

const RELAY_PACKAGES = ["numpy<1.24", "onnx==1.14.1", "scipy", "pytest"];

const relaxRunner = (config: string): string => `import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx


def build(model):
    module = relax.transform.DecomposeOpsForInference()(from_onnx(model))
    target = tvm.target.Target("llvm")
    pipeline = ${config === "unfused" ? '"default"' : "relax.get_default_pipeline(target)"}
    executable = relax.build(module, target, relax_pipeline=pipeline, exec_mode="${config === "compiled" ? "compiled" : "bytecode"}")
    main = relax.VirtualMachine(executable, tvm.cpu())["main"]

    def run(inputs):
        result = main(*map(tvm.runtime.tensor, inputs.values()))
        results = result if len(model.graph.output) > 1 else [result]
        return [y.numpy() if hasattr(y, "numpy") else np.array(y) for y in results]

    return run
`;

function relayRunner(config: string): string {
  const [executor, level] = config.split("-O");
  const sparse = `    convert = relay.transform.Conv2dToSparse2("NCHW", 1, (1, 1), 0.5)
    module = convert(relay.transform.InferType()(module))
`;
  return `import tvm
from tvm import relay


def build(model):
    module, _ = relay.frontend.from_onnx(model, freeze_params=True)
${executor === "sparse" ? sparse : ""}
    def run(inputs):
        with tvm.transform.PassContext(opt_level=${Number(level)}):
            main = relay.create_executor("${executor === "sparse" ? "graph" : executor}", module, tvm.cpu(), "llvm").evaluate()
            result = main(*[inputs[parameter.name_hint] for parameter in module["main"].params])
        return [y.numpy() for y in (result if len(model.graph.output) > 1 else [result])]

    return run
`;
}

export const tvm: BackendDefinition = {
  matches: (backend) => inFamily("tvm", backend),
  launch: (request) => pythonLaunch(request, "tvm", releaseOf(request.backend) ?? ""),
  install(backend, report) {
    const release = releaseOf(backend);
    const hasRelay = release !== undefined && isOlderThan(release, 0, 20);
    return installFromPyPI(
      backend,
      { pinned: ["apache-tvm"], others: hasRelay ? RELAY_PACKAGES : ["onnx"], minors: hasRelay ? [8, 10] : [10, 14] },
      report,
    );
  },
  pinned: (_backend, { version }) => `tvm@${version}`,
  timeoutSeconds: 60,
  shrinkCalls: 60,
  requirements: ({ version }) => [`apache-tvm==${version}`],
  reproRunner: (_backend, config) => (config.includes("-O") ? relayRunner(config) : relaxRunner(config)),
};
