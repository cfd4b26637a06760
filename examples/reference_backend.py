from onnx.reference import ReferenceEvaluator

__version__ = "1.0"


class Prepared:
    def __init__(self, model):
        # Raise NotImplementedError to decline a model.
        self.evaluator = ReferenceEvaluator(model)
        # An input that has an initializer isn't fed.
        stored = {tensor.name for tensor in model.graph.initializer}
        self.names = [port.name for port in model.graph.input if port.name not in stored]

    def run(self, inputs):
        return self.evaluator.run(None, dict(zip(self.names, inputs)))


def prepare(model, device="CPU"):
    return Prepared(model)
