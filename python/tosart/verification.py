"""Checks a model against the specification without running it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from . import _native
from .options import Level
from .tensors import Record

Verdict = Literal["valid", "unpredictable", "error"]


@dataclass(frozen=True)
class Problem:
    verdict: Verdict
    op: str | None  # None for a problem of a block's own inputs, outputs or variables
    block: str
    index: int | None  # the operator's place in its block, in running order
    location: str
    tensor: str
    rule: str  # what should hold
    value: str  # what was found
    message: str  # all of the above in one line


@dataclass(frozen=True)
class Report:
    """True if the model is valid."""

    verdict: Verdict
    problems: list[Problem]
    profiles: list[str]  # "PRO-INT", "PRO-FP", both, or none where either will do
    extensions: list[str]  # such as "EXT-INT16"
    is_dynamic: bool  # the rules that need the unknown shapes wait for the first run

    def __bool__(self) -> bool:
        return self.verdict == "valid"


def verify(model: _native.Handle, level: Level, shapes: Sequence[Sequence[int]]) -> Report:
    report = _native.verify(model, {"level": level, "inputs": [{"dims": shape} for shape in shapes] or None})
    report["problems"] = list(map(_problem, report["problems"]))
    return Report(**report)


def _problem(problem: Record) -> Problem:
    verdict, index = problem.pop("status"), problem.pop("index")
    return Problem(verdict=verdict, index=None if index < 0 else index, **problem)
