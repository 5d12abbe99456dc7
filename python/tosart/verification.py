"""Checks a model against the specification without running it."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import POINTER, Structure, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Literal, get_args

from . import _native
from ._graph_native import op_name
from ._native import decode
from .options import Level

Verdict = Literal["valid", "unpredictable", "error"]  # in the order of tosart_status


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


class tosart_problem(Structure):
    _fields_ = [
        ("status", c_int),
        ("op", c_int),
        ("block", c_char_p),
        ("index", c_int64),
        *((name, c_char_p) for name in ("location", "tensor", "rule", "value", "message")),
    ]


class tosart_report(Structure):
    _fields_ = [
        ("verdict", c_int),
        ("problems", POINTER(tosart_problem)),
        ("problem_count", c_size_t),
        ("profiles", POINTER(c_char_p)),
        ("profile_count", c_size_t),
        ("extensions", POINTER(c_char_p)),
        ("extension_count", c_size_t),
        ("is_dynamic", c_bool),
    ]


class tosart_verify_options(Structure):
    _fields_ = [
        ("level", c_int),
        ("inputs", POINTER(_native.tosart_input)),
        ("input_count", c_size_t),
        ("reserved", c_uint64 * 4),
    ]


_verify = _native.function("model_verify", c_int, c_void_p, c_void_p, c_void_p, c_void_p)
_release = _native.function("report_release", None, c_void_p)


def verify(model: c_void_p, level: Level, shapes: Sequence[Sequence[int]]) -> Report:
    options = tosart_verify_options(_native.choice("level", level, get_args(Level)))
    if shapes:
        options.inputs, options.input_count = _native.inputs(shapes, [None] * len(shapes)), len(shapes)
    handle, error = _native.Handle(_release), _native.tosart_error()
    _verify(model, byref(options), byref(handle), byref(error))
    if not handle.value:
        raise _native.exception(error)
    report = tosart_report.from_address(handle.value)
    return Report(
        get_args(Verdict)[report.verdict],
        list(map(_problem, report.problems[: report.problem_count])),
        list(map(decode, report.profiles[: report.profile_count])),
        list(map(decode, report.extensions[: report.extension_count])),
        report.is_dynamic,
    )


def _problem(problem: tosart_problem) -> Problem:
    return Problem(
        get_args(Verdict)[problem.status],
        decode(op_name(problem.op)) if problem.op else None,
        decode(problem.block),
        None if problem.index < 0 else problem.index,
        *map(decode, (problem.location, problem.tensor, problem.rule, problem.value, problem.message)),
    )
