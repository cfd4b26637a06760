import re
import tempfile

import tract

REFUSAL = re.compile(r"Unimplemented|not (supported|implemented)|unsupported|only supports?", re.IGNORECASE)


def build(model):
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        file.write(model.SerializeToString())
        file.flush()
        runnable = tract.onnx().load(file.name).into_model().into_runnable()
    return lambda inputs: [result.to_numpy() for result in runnable.run(list(inputs.values()))]


EQUIFUZZ = {
    "name": "tract",
    "version": tract.version(),
    "build": build,
    "describe": lambda error: " ".join(str(error).split()),  # The cause comes on a later line.
    "refuses": REFUSAL.search,
    "dynamic_shapes": False,
    "forks": True,  # A panic ends the process, and a fork is quicker than a new one.
    "inline": True,
    "requirements": ["tract"],
}
