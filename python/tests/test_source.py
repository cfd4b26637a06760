import math
from typing import Any

from equifuzz_host.source import source_of

# Stays with its constant.
SCALE = 2
UNUSED = 3


def scaled(x):
    return SCALE * math.floor(x)


def build(x: Any) -> Any:
    return scaled(x)


def test_a_function_is_cut_out_with_all_that_it_needs_and_no_more():
    source = source_of(build)
    names = {}
    exec(f"from __future__ import annotations\n{source}", names)
    assert names["build"](2.5) == 4
    assert "# Stays with its constant.\nSCALE = 2\n" in source
    assert not {"UNUSED", "Any", "source_of"} & set(names)
