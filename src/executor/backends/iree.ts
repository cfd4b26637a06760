import { installFromPyPI } from "../install/pypi.js";
import type { BackendDefinition } from "./definition.js";
import { pythonString } from "./python-text.js";
import { pythonLaunch } from "./python.js";
import { inFamily, releaseOf } from "./release.js";

const PACKAGES = ["iree-base-compiler", "iree-base-runtime"];

export const iree: BackendDefinition = {
  matches: (backend) => inFamily("iree", backend),
  launch: (request) => pythonLaunch(request, "iree", releaseOf(request.backend) ?? ""),
  install: (backend, report) =>
    installFromPyPI(backend, { pinned: PACKAGES, others: ["onnx"], minors: [10, 14] }, report),
  pinned: (_backend, { version }) => `iree@${version}`,
  timeoutSeconds: 60,
  shrinkCalls: 30,
  requirements: ({ version }) => PACKAGES.map((name) => `${name}==${version}`),
  reproRunner: (_backend, config) => `import iree.compiler
import iree.runtime
from iree.compiler import ir
from iree.compiler.extras import onnx_importer


def build(model):
    info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
    module = info.create_module(context=ir.Context()).operation
    onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false", ${pythonString(`--iree-opt-level=${config}`)}]
    binary = iree.compiler.compile_str(module.get_asm(), target_backends=["llvm-cpu"], extra_args=flags)
    main = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")[model.graph.name]

    def run(inputs):
        result = main(*inputs.values())
        results = [np.array(y.to_host()) for y in (result if len(model.graph.output) > 1 else [result])]
        # Its integers carry no sign, so the declared type says how to read them.
        types = [onnx.helper.tensor_dtype_to_np_dtype(y.type.tensor_type.elem_type) for y in model.graph.output]
        return [y.view(t) if y.dtype.kind in "iub" and y.itemsize == t.itemsize else y for y, t in zip(results, types)]

    return run
`,
};
