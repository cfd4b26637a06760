"""How far a compilation has come, as src/executor/host/trace.ts has it for JavaScript."""

from __future__ import annotations

import os

STAGES = ["import", "optimize", "codegen", "run"]


class Stop(BaseException):
    """The job has come far enough. It is no Exception, so that a backend's own handlers let it through."""


class Trace:
    def __init__(self, until: dict[str, str] | None = None) -> None:
        self.until = until
        self.place: dict[str, str | bool] = {}
        self.has_run = False
        #: Native code on its way may turn Stop into an error of its own.
        self.has_stopped = False
        #: How often it has begun to compile.
        self.imports = 0

    def enter(self, stage: str, name: str | None = None) -> None:
        """Call it before each stage, and before each pass that can be named."""
        if stage not in STAGES:
            raise ValueError(f'"{stage}" is no stage: they are {", ".join(STAGES)}')
        if self.until:
            is_past_pass = "pass" in self.until and self.place.get("pass") == self.until["pass"]
            if is_past_pass or STAGES.index(stage) > STAGES.index(self.until["stage"]):
                self.has_stopped = True
                raise Stop
        self.imports += stage == "import"
        self.place = {
            "stage": stage,
            **({"pass": name} if name else {}),
            **({"afterRun": True} if self.has_run and stage != "run" else {}),
        }
        self.has_run = self.has_run or stage == "run"
        os.write(2, f"equifuzz enters {stage} {name or ''}\n".encode())

    def insist(self) -> None:
        """Something looks wrong that only a run can prove, so the job must not stop early."""
        self.until = None
