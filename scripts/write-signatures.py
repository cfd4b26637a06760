"""Writes src/graph/signatures.json: the operand types and attributes of every ONNX operator, by opset."""

import json
from pathlib import Path

from onnx.defs import OpSchema

import onnx

RENAMED = {"float": "float32", "double": "float64"}
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
KNOWN = ["float16", "float32", "float64", *INTEGERS, "bool"]
ARITY = {
    OpSchema.FormalParameterOption.Single: "",
    OpSchema.FormalParameterOption.Optional: "?",
    OpSchema.FormalParameterOption.Variadic: "*",
}


def type_mask(type_names: list[str]) -> int:
    inner = [name[len("tensor(") : -1] for name in type_names if name.startswith("tensor(")]
    names = {RENAMED.get(name, name) for name in inner}
    return sum(1 << bit for bit, name in enumerate(KNOWN) if name in names)


def operand(parameter: OpSchema.FormalParameter) -> list[object]:
    variable = parameter.type_str if parameter.is_homogeneous and "(" not in parameter.type_str else ""
    return [parameter.name, ARITY[parameter.option], variable, type_mask(list(parameter.types))]


def attribute(definition: OpSchema.Attribute) -> list[object]:
    row: list[object] = [str(definition.type).rpartition(".")[2].lower(), definition.required]
    if definition.default_value.name:
        value = onnx.helper.get_attribute_value(definition.default_value)
        row.append(json.loads(json.dumps(value, default=bytes.decode)))
    return row


def main() -> None:
    schemas = sorted(
        (schema for schema in onnx.defs.get_all_schemas_with_history() if schema.domain == ""),
        key=lambda schema: (schema.name, schema.since_version),
    )
    rows = [
        [
            schema.name,
            schema.since_version,
            schema.deprecated,
            [operand(parameter) for parameter in schema.inputs],
            [operand(parameter) for parameter in schema.outputs],
            {name: attribute(definition) for name, definition in sorted(schema.attributes.items())},
        ]
        for schema in schemas
    ]
    lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    (Path(__file__).parent.parent / "src/graph/signatures.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
