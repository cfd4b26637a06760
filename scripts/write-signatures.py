"""Writes src/graph/signatures.json: the operand types and attributes of every operator, by version.

ONNX's own come from the onnx package, and those that ONNX Runtime adds from the onnxruntime package.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

import onnx

ARITY = {"Single": "", "Optional": "?", "Variadic": "*"}
# Tensors, sequences of tensors, and optionals of either.
WRAPPERS = [r"tensor\((\w+)\)", r"seq\(tensor\((\w+)\)\)", r"optional\((?:seq\()?tensor\((\w+)\)+"]
Row = list[object]


def type_mask(type_names: set[str], wrapper: str) -> int:
    """A bit for each element type, at its number in TensorProto.DataType."""
    codes = dict(onnx.TensorProto.DataType.items())
    matches = [re.fullmatch(wrapper, name) for name in type_names]
    return sum({1 << codes[match[1].upper()] for match in matches if match})


def operand(parameter: Any, type_name: str, is_homogeneous: bool) -> Row:
    variable = type_name if is_homogeneous and "(" not in type_name else ""
    masks = [type_mask(parameter.types, wrapper) for wrapper in WRAPPERS]
    return [parameter.name, ARITY[parameter.option.name], variable, *(masks if any(masks[1:]) else masks[:1])]


def attribute(definition: Any, default: onnx.AttributeProto) -> Row:
    row: Row = [definition.type.name.lower(), definition.required]
    if default.name:
        row.append(json.loads(json.dumps(onnx.helper.get_attribute_value(default), default=bytes.decode)))
    return row


def standard_row(schema: onnx.defs.OpSchema) -> Row:
    sides = [[operand(p, p.type_str, p.is_homogeneous) for p in side] for side in (schema.inputs, schema.outputs)]
    attributes = {name: attribute(each, each.default_value) for name, each in sorted(schema.attributes.items())}
    return [schema.name, schema.since_version, schema.deprecated, *sides, attributes]


def vendor_row(schema: Any, superseded: bool) -> Row:
    sides = [[operand(p, p.typeStr, p.isHomogeneous) for p in side] for side in (schema.inputs, schema.outputs)]
    attributes = {
        name: attribute(each, onnx.AttributeProto.FromString(each._default_value))
        for name, each in sorted(schema.attributes.items())
    }
    name = f"{schema.domain}.{schema.name}" if schema.domain else schema.name
    return [name, schema.since_version, schema.deprecated or superseded, *sides, attributes, True]


def vendor_rows(standard: set[str]) -> list[Row]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema  # type: ignore[import-untyped]

    def is_added(schema: Any) -> bool:
        if schema.domain:
            return bool(schema.domain == "com.microsoft")
        # Its optimizers write LayerNormalization into models older than ONNX's operator.
        is_early = (schema.name, schema.since_version) == ("LayerNormalization", 1)
        return is_early or (schema.name not in standard and not schema.name.endswith("_TRT"))

    added = filter(is_added, get_all_operator_schema())
    return [vendor_row(schema, superseded=not schema.domain and schema.name in standard) for schema in added]


def main() -> None:
    schemas = [schema for schema in onnx.defs.get_all_schemas_with_history() if schema.domain == ""]
    rows = [*map(standard_row, schemas), *vendor_rows({schema.name for schema in schemas})]
    lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in sorted(rows, key=lambda row: row[:2]))
    (Path(__file__).parent.parent / "src/graph/signatures.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
