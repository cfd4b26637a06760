"""What a backend declares of its coverage."""

from __future__ import annotations

import sys
from importlib.machinery import EXTENSION_SUFFIXES
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Mapping


def covers_of(module: str, declared: Mapping[str, Any]) -> list[str]:
    """A plug-in that says nothing of coverage is taken for a part of its compiler's package."""
    if "own_coverage" in declared:
        own = declared["own_coverage"]
        if not isinstance(own, dict) or not callable(own.get("take")) or not isinstance(own.get("size"), int):
            raise TypeError("`own_coverage` needs `size`, the number of its points, and a function `take`")
        return []
    says_nothing = "libraries" not in declared and not module.startswith("equifuzz_backends.")
    covers = declared.get("covers", [module.partition(".")[0]] if says_nothing else [])
    if not isinstance(covers, (list, tuple)) or not all(isinstance(each, str) for each in covers):
        raise TypeError("`covers` must be a list of the names of packages")
    return list(covers)


def offer_of(module: str, declared: Mapping[str, Any]) -> dict[str, Any] | None:
    covers = covers_of(module, declared)
    if own := declared.get("own_coverage"):
        return {"unit": own.get("unit", "points"), "isCheap": True}
    if not covers:
        return None
    files = [
        getattr(own, "__file__", "") for name, own in list(sys.modules.items()) if name.startswith(f"{covers[0]}.")
    ]
    is_wrapper = "covers" not in declared and any(str(file).endswith(tuple(EXTENSION_SUFFIXES)) for file in files)
    return {"unit": "branches", "isCheap": not is_wrapper}
