"""Runs the lines of each folder's repro.py that define its case, and holds the result against the stored files."""

import ast
import itertools
import pathlib
import sys

import numpy as np

import onnx
from onnx import numpy_helper


def defined_in(script: pathlib.Path) -> dict[str, object]:
    tree = ast.parse(script.read_text())
    test = next(each for each in tree.body if isinstance(each, ast.FunctionDef) and each.name.startswith("test_"))
    last = next(at for at, each in enumerate(test.body) if ast.unparse(each).startswith("inputs = "))
    names = {"np": np, "onnx": onnx, "numpy_helper": numpy_helper, "pathlib": pathlib, "__file__": str(script)}
    exec(compile(ast.Module(test.body[: last + 1], []), str(script), "exec"), names)
    return names


def without_blanks(message):
    """An empty string that is set, and one that isn't, are the same to a reader."""
    for field, value in message.ListFields():
        if value in ("", b"") and not field.containing_oneof:
            message.ClearField(field.name)
        elif field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                without_blanks(each)
    return message


def differences_in(folder: pathlib.Path) -> list[str]:
    names = defined_in(folder / "repro.py")
    pairs = [(path, names[path.stem], onnx.load(path)) for path in folder.glob("*.onnx") if path.stem in names]
    for at, inputs in enumerate(itertools.chain(names.get("earlier", []), [names["inputs"]])):
        for path in folder.glob(f"test_data_set_{at}/input_*.pb"):
            stored = onnx.load_tensor(path)
            pairs.append((path, numpy_helper.from_array(inputs[stored.name], stored.name), stored))
    return [
        str(path)
        for path, built, stored in pairs
        if without_blanks(built).SerializeToString() != without_blanks(stored).SerializeToString()
    ]


if __name__ == "__main__":
    different = [path for folder in sys.argv[1:] for path in differences_in(pathlib.Path(folder))]
    print(len(sys.argv[1:]))
    sys.exit("\n".join(different) or None)
