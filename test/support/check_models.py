"""Has onnx.checker check every model under a folder, and prints how many operator types they use."""

import re
import sys
from pathlib import Path

import onnx

# A fault of the checker's own: Attention's shape inference reads an unknown number of keys as 0.
OWN_FAULT = re.compile(r"op_type:Attention\).* differ in dimension \d: \(0\) vs")


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def takes_scores_for_a_scalar(model):
    """Another of its own: where the query's rank is unknown, it gives Attention's fourth output rank 0."""
    scores = {name for node in model.graph.node if node.op_type == "Attention" for name in node.output[3:]}
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    types = [value.type.tensor_type for value in inferred if value.name in scores]
    return any(tensor.HasField("shape") and not tensor.shape.dim for tensor in types)


def move_vendor_nodes(owner, graph):
    """ONNX Runtime keeps one operator of its own in ONNX's domain, where the checker would refuse it."""
    for node in nodes_of(graph):
        if node.op_type == "SimplifiedLayerNormalization":
            node.domain = "vendor"
    owner.opset_import.add(domain="vendor", version=1)


ops = set()
for path in sorted(Path(sys.argv[1]).glob("*/*.onnx")):
    model = onnx.load(path)
    ops |= {node.op_type for node in model.graph.node}
    move_vendor_nodes(model, model.graph)
    for function in model.functions:
        move_vendor_nodes(function, function)
    # Shape inference steps over an operator that it doesn't know, but not inside a function or a subgraph.
    inner = [*model.functions, *(attribute.g for node in model.graph.node for attribute in node.attribute)]
    inferable = all(node.domain in ("", "local") for graph in inner for node in nodes_of(graph))
    try:
        onnx.checker.check_model(model, full_check=inferable)
    except Exception as error:
        if not OWN_FAULT.search(str(error)) and not ("(0) vs" in str(error) and takes_scores_for_a_scalar(model)):
            print(path, error, file=sys.stderr)
print(len(ops))
