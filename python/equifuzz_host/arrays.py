"""Tensors to and from the wire."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Mapping

    from numpy.typing import NDArray

    Arrays = Mapping[str, NDArray[Any]]

DTYPES = {"bool", "float16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
# The types that NumPy lacks, by their names in ml_dtypes: the name on the wire, and the type that holds them there.
NARROW = {
    "bfloat16": ("bfloat16", "uint16"),
    "float8_e4m3fn": ("float8e4m3fn", "uint8"),
    "float8_e5m2": ("float8e5m2", "uint8"),
    "int4": ("int4", "int8"),
    "uint4": ("uint4", "uint8"),
}


def recast(array: NDArray[Any], dtype: Any, narrow: str) -> NDArray[Any]:
    """A narrow float travels as its bits, and a 4-bit integer as its value."""
    return array.astype(dtype) if narrow.endswith("4") else array.view(dtype)


def read_array(data: bytes, dtype: str) -> NDArray[Any]:
    for narrow, (wired, holder) in NARROW.items():
        if wired == dtype:
            return recast(np.frombuffer(data, holder), getattr(importlib.import_module("ml_dtypes"), narrow), narrow)
    return np.frombuffer(data, dtype)


def read_arrays(wired: list[Any], payload: bytes) -> Arrays:
    return {
        name: read_array(payload[start : start + length], dtype).reshape(shape).copy()
        for name, dtype, shape, (start, length) in wired
    }


def wire_arrays(arrays: Arrays, payload: bytearray) -> list[Any]:
    wired = []
    for name, given in arrays.items():
        array, dtype = given, given.dtype.name
        if dtype in NARROW:
            array, dtype = recast(given, NARROW[dtype][1], dtype), NARROW[dtype][0]
        elif dtype not in DTYPES:
            raise TypeError(f"the output {name} has the element type {dtype}")
        wired.append([name, dtype, array.shape, [len(payload), array.nbytes]])
        payload += array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return wired
