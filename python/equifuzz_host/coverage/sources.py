"""Coverage of Python packages: an import hook loads their modules with probes in them."""

from __future__ import annotations

import builtins
import contextlib
import importlib.util
import json
import marshal
import os
import sys
from fnmatch import fnmatchcase
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

from . import cache, probes

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from importlib.machinery import ModuleSpec

PROBES = Path(probes.__file__).read_bytes()
INTERPRETER = f"{sys.version} {sys.flags.optimize}".encode()


def is_covered(module: str, covers: Sequence[str]) -> bool:
    def is_in(pattern: str) -> bool:
        return fnmatchcase(module, pattern) or fnmatchcase(module, f"{pattern}.*")

    return any(map(is_in, covers)) and not any(is_in(each[1:]) for each in covers if each.startswith("!"))


def modules_in(package: str) -> Iterator[tuple[str, str]]:
    """The name and file of each, imported or not. An editable install has them outside the environment."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        raise ImportError(f"`covers` names {package}, which is no module or package here")
    if spec.submodule_search_locations is None and spec.origin and spec.origin.endswith(".py"):
        yield package, spec.origin
    for root in spec.submodule_search_locations or []:
        for folder, folders, files in os.walk(root, followlinks=True):
            folders[:] = [name for name in folders if name.isidentifier()]
            parents = [package, *Path(folder).relative_to(root).parts]
            for stem in (name[:-3] for name in files if name.endswith(".py") and name[:-3].isidentifier()):
                yield ".".join(parents if stem == "__init__" else [*parents, stem]), f"{folder}/{stem}.py"


def moved(code: CodeType, source: str) -> CodeType:
    constants = tuple(moved(each, source) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_filename=source, co_consts=constants)


class File:
    """Its probes count from 0, so a change to another file leaves its cached code valid."""

    def __init__(self, module: str, source: str) -> None:
        self.source = source
        self.path = module.replace(".", "/") + ("/__init__.py" if source.endswith("/__init__.py") else ".py")
        text = Path(source).read_bytes()
        self.digest = cache.digest(PROBES, self.path.encode(), text)
        #: Its probes call a builtin, so that the module has no name that it wouldn't have without them.
        self.probe = f"__equifuzz_{self.digest}__"
        key = cache.digest(INTERPRETER, self.digest.encode())
        if (stored := cache.read(key)) is None:
            cache.write(key, stored := self.compiled(text))
        self.size, self.points, self.code = marshal.loads(stored)
        #: The id of its first point.
        self.first = 0
        self.reached: set[int] = set()
        self.at_import: set[int] = set()

    def compiled(self, text: bytes) -> bytes:
        try:
            tree, points = probes.probed(text, self.probe)
            code = compile(tree, self.path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError):
            # Python's own loader says what is wrong with it, if it is ever imported.
            return marshal.dumps((0, "[]", b""))
        return marshal.dumps((len(points), json.dumps(points), marshal.dumps(code)))

    def described(self) -> dict[str, Any]:
        points = [{"id": self.first + at, **point} for at, point in enumerate(json.loads(self.points))]
        return {"path": self.path, "source": os.path.abspath(self.source), "points": points}


class Loader(SourceFileLoader):
    def __init__(self, module: str, file: File) -> None:
        super().__init__(module, file.source)
        self.file = file

    def get_code(self, fullname: str) -> CodeType:
        return moved(marshal.loads(self.file.code), self.path)


class Sources:
    def __init__(self, covers: Sequence[str]) -> None:
        self.covers = covers
        self.files: dict[str, File] = {}
        self.imported: dict[str, File] = {}
        self.is_numbered = False
        #: Whether loading and warming up are over.
        self.has_started = False
        self.size = 0
        sys.meta_path.insert(0, self)

    def find_spec(self, module: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not is_covered(module, self.covers):
            return None
        finders = [each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")]
        spec = next(filter(None, (each.find_spec(module, path, target) for each in finders)), None)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return spec
        if module not in self.files and not self.is_numbered:
            self.files[module] = File(module, spec.loader.path)
        if (file := self.files.get(module)) and file.code and file.source == spec.loader.path:
            self.imported[module], spec.loader = file, Loader(module, file)
            vars(builtins).update({file.probe: file.reached.add, f"{file.probe}importing__": Importing(self, file)})
        return spec

    def number(self) -> None:
        """Once the backend has loaded, adds the files that it hasn't imported."""
        for package in dict.fromkeys(each.partition(".")[0] for each in self.covers if not each.startswith("!")):
            for module, source in modules_in(package):
                if module not in self.files and is_covered(module, self.covers):
                    # Such as a link that leads nowhere.
                    with contextlib.suppress(OSError):
                        self.files[module] = File(module, source)
        self.files = dict(sorted(self.files.items()))
        for file in self.files.values():
            file.first, self.size = self.size, self.size + file.size
        self.is_numbered = True

    def described(self) -> dict[str, Any]:
        return {
            "fingerprint": cache.digest(*(file.digest.encode() for file in self.files.values())),
            "files": [file.described() for file in self.files.values()],
        }

    def take(self) -> list[int]:
        self.has_started = True
        points: list[int] = []
        for file in self.imported.values():
            if file.reached:
                points += [file.first + point for point in file.reached | file.at_import]
                file.reached.clear()
        return points


class Importing:
    """Only the first job to need a module imports it. So a late import counts for every job that runs its code."""

    def __init__(self, sources: Sources, file: File) -> None:
        self.sources, self.file = sources, file
        self.before: dict[File, set[int]] | None = None

    def __enter__(self) -> None:
        if self.sources.has_started:
            self.before = {file: set(file.reached) for file in self.sources.imported.values() if file.reached}

    def __exit__(self, *_: object) -> None:
        if self.before is not None:
            self.file.at_import |= self.file.reached
            for file in self.sources.imported.values():
                file.reached.intersection_update(self.before.get(file, ()))
