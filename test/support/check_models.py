"""Has onnx.checker check every model under a folder, and prints how many operator types they use."""

import sys
from pathlib import Path

import onnx

ops = set()
for path in sorted(Path(sys.argv[1]).glob("*/*.onnx")):
    model = onnx.load(path)
    ops |= {node.op_type for node in model.graph.node}
    try:
        onnx.checker.check_model(model, full_check=True)
    except Exception as error:
        print(path, error, file=sys.stderr)
print(len(ops))
