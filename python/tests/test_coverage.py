import importlib
import sys
import textwrap
import traceback

import pytest
from equifuzz_host.coverage import cache
from equifuzz_host.coverage.collector import Collector
from equifuzz_host.coverage.declared import covers_of
from equifuzz_host.coverage.sources import Sources

RULES = '''\
"""Rules."""
from __future__ import annotations

LIMIT = 2


def fold(x: int) -> str:
    """Folds."""
    if x > 0 and x < LIMIT:
        return "folded"
    fail(x)
    return "kept"


def fail(x):
    if x < 0:
        raise ValueError(x)


def late():
    from . import lazy

    return lazy.value()
'''


class Package:
    def __init__(self, folder, files, covers=("covered",)):
        for name in [name for name in sys.modules if name.partition(".")[0] == "covered"]:
            del sys.modules[name]
        (folder / "covered").mkdir(exist_ok=True)
        for name, text in {"__init__": "", **files}.items():
            (folder / "covered" / f"{name}.py").write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        sources = Sources(covers)
        self.rules = importlib.import_module("covered.rules")
        sources.number()
        self.collector = Collector(sources)
        self.collector.loaded()
        self.map = self.collector.described()

    def reached(self, work, watched=()):
        self.collector.begin(list(watched))
        work()
        return self.collector.end()

    def points(self, ids, name="rules"):
        (file,) = [file for file in self.map["files"] if file["path"] == f"covered/{name}.py"]
        return [point for point in file["points"] if point["id"] in ids]

    def lines(self, work, name="rules"):
        return sorted({line for point in self.points(self.reached(work), name) for line in point["lines"]})


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr(cache, "FOLDER", str(tmp_path / "cache"))

    def loaded(covers=("covered",), **files):
        sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, Sources)]
        return Package(tmp_path, {"rules": RULES, "lazy": "ONE = 1\ndef value():\n    return ONE", **files}, covers)

    return loaded


def test_each_job_has_its_own_lines(load):
    own = load()
    assert [own.lines(lambda x=x: own.rules.fold(x)) for x in (1, 5, 1)] == [[9, 10], [9, 11, 12, 16], [9, 10]]
    assert {line for point in own.points(own.map["atLoad"]) for line in point["lines"]} == {4, 7, 15, 20}


def test_the_line_after_a_call_that_raises_is_not_reached(load):
    own = load()
    assert own.lines(lambda: pytest.raises(ValueError, own.rules.fold, -1)) == [9, 11, 16, 17]


def test_each_operand_of_a_guard_is_a_branch(load):
    own = load()
    low, high = (set(own.reached(lambda x=x: own.rules.fold(x))) for x in (0, 5))
    assert low != high
    assert {point["branch"]["line"] for point in own.points(low ^ high)} == {9}


def test_a_module_keeps_its_names_its_texts_and_its_tracebacks(load):
    rules = load().rules
    assert (rules.__doc__, rules.fold.__doc__) == ("Rules.", "Folds.")
    assert rules.fold.__annotations__ == {"x": "int", "return": "str"}
    assert [name for name in vars(rules) if "equifuzz" in name] == []
    frame = traceback.extract_tb(pytest.raises(ValueError, rules.fold, -1).tb)[-1]
    assert (frame.filename, frame.lineno, frame.line) == (rules.__file__, 17, "raise ValueError(x)")


def test_probes_change_no_value_and_ask_for_no_further_truth(load):
    source = """
        class Counted:
            asked = 0
            def __bool__(self):
                Counted.asked += 1
                return False

        def values():
            found = [0 or "a", [] and 1, 1 if Counted() or not Counted() else 2, type(1 and Counted()).__name__]
            for x in range(3):
                if x == 1 or Counted():
                    break
            else:
                found.append("ran out")
            return found, {x: (lambda y=x: -y)() for x in range(4) if x and x != 2}, Counted.asked
    """
    plain = {}
    exec(textwrap.dedent(source), plain)
    assert load(rules=source).rules.values() == plain["values"]()


def test_a_late_import_counts_for_every_job_that_needs_it(load):
    own = load()
    assert [own.lines(own.rules.late, "lazy") for _ in range(2)] == [[1, 2, 3]] * 2


def test_a_settled_point_is_reported_only_to_a_job_that_names_it(load):
    own = load()
    first, *others = own.reached(lambda: own.rules.fold(1))
    own.collector.settle([first])
    assert own.reached(lambda: own.rules.fold(1)) == others
    assert own.reached(lambda: own.rules.fold(1), [first]) == [first, *others]


def test_the_cache_follows_the_sources(load):
    first, again, changed = load(), load(), load(rules=RULES.replace("LIMIT = 2", "LIMIT = 9"))
    assert first.map == again.map
    assert changed.map["fingerprint"] != first.map["fingerprint"]
    assert (again.rules.fold(5), changed.rules.fold(5)) == ("kept", "folded")


def test_a_module_that_is_left_out_or_broken_has_no_points(load):
    own = load(covers=("covered", "!*.lazy"), broken="def (")
    assert [file["path"] for file in own.map["files"] if file["points"]] == ["covered/rules.py"]
    assert own.rules.late() == 1
    with pytest.raises(SyntaxError):
        importlib.import_module("covered.broken")


def test_a_plug_in_covers_its_own_package_unless_it_says_otherwise():
    assert [covers_of("mine.backend", each) for each in ({}, {"covers": ["other"]}, {"libraries": ["libmine"]})] == [
        ["mine"],
        ["other"],
        [],
    ]
    with pytest.raises(TypeError, match="a list of the names"):
        covers_of("mine", {"covers": "other"})
