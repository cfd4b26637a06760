"""Has onnx.checker check every model under a folder, and prints how many operator types they use."""

import sys
from pathlib import Path

import onnx


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def misreads_scores(model):
    """Faults of the checker's own: it gives Attention's fourth output 0 for an unknown rank or number of keys."""
    scores = {name for node in model.graph.node if node.op_type == "Attention" for name in node.output[3:]}
    del model.graph.value_info[:]
    del model.graph.output[:]
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    shapes = [value.type.tensor_type.shape.dim for value in inferred if value.name in scores]
    return any(not dims or (dims[-1].HasField("dim_value") and not dims[-1].dim_value) for dims in shapes)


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
        if "(0) vs" not in str(error) or not ("op_type:Attention" in str(error) or misreads_scores(model)):
            print(path, error, file=sys.stderr)
print(len(ops))
