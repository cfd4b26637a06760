import sys

from equifuzz_host.plugin import Plugin


def test_an_edit_to_a_file_that_the_module_imports_changes_its_fingerprint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "outer.py").write_text("from inner import prepare\n")

    def fingerprint(body):
        (tmp_path / "inner.py").write_text(f"def prepare(model, device):\n    {body}\n")
        greeting = Plugin("outer").greeting()
        del sys.modules["outer"], sys.modules["inner"]
        return greeting["fingerprint"]

    assert fingerprint("return 1") == fingerprint("return 1") != fingerprint("return 2")
