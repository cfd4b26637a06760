def optimize(model):
    """Removes each Identity that isn't an output. It forgets that subgraphs read values too."""
    outputs = {port.name for port in model.graph.output}
    sources = {}
    for node in list(model.graph.node):
        node.input[:] = [sources.get(name, name) for name in node.input]
        if node.op_type == "Identity" and node.output[0] not in outputs:
            sources[node.output[0]] = node.input[0]
            model.graph.node.remove(node)
    return model
