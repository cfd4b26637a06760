"""The reference implementation, with a pass that folds Neg into Relu and gets it wrong."""

import copy

from onnx.reference import ReferenceEvaluator


def fold_negations(model):
    negated = {node.output[0]: node.input[0] for node in model.graph.node if node.op_type == "Neg"}
    relus = [node for node in model.graph.node if node.op_type == "Relu" and node.input[0] in negated]
    for node in relus:
        node.input[0] = negated[node.input[0]]
    return bool(relus)


def build(model, options, disable, log):
    model = copy.deepcopy(model)
    if options["optimize"] and "fold_negations" not in disable and fold_negations(model) and log is not None:
        log.append("fold_negations")
    evaluator = ReferenceEvaluator(model)
    return lambda inputs: evaluator.run(None, inputs)


EQUIFUZZ = {
    "build": build,
    "configs": {"plain": {"optimize": False}, "fast": {}},
    "options": {"optimize": {"default": True, "help": "run the passes"}},
    "passes": ["fold_negations"],
    "switches": ["inline_constants", "fold_negations"],
    "opsets": [14, 18],
    "dtypes": ["float32"],
    "probe": lambda model: None,
}
