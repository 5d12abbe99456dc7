"""How a model is loaded and prepared."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from ._custom import CustomOp

Level = Literal["none", "8k"]
Tune = Literal["fast", "off", "full"]
Precision = Literal["native", "fp64", "fp64-bounds"]


@dataclass(frozen=True)
class Limits:
    """Bounds on what a model may ask for. 0 takes the library's default."""

    max_rank: int = 0
    max_nesting: int = 0
    max_operators: int = 0
    max_tensor_bytes: int = 0
    max_memory_bytes: int = 0
    max_loop_turns: int = 0  # in one run; negative for no bound


@dataclass(frozen=True)
class Options:
    """The arguments of `load` after the first."""

    device: str = "cpu"  # "cpu", "reference", "opencl" or "opencl:N"
    threads: int | None = None  # None: one for each CPU that the process may run on
    custom_ops: Mapping[tuple[str, str], CustomOp] = field(default_factory=dict)  # by domain and operator name
    plugins: Sequence[str | os.PathLike[str]] = ()
    strict: bool = False  # runs also check the REQUIREs that depend on data
    level: Level = "none"
    precision: Precision = "native"  # the others run the reference interpreter with every float widened to fp64
    tune: Tune = "fast"
    tune_seconds: float | None = None
    cache: str | os.PathLike[str] | None = None  # None: a file under $XDG_CACHE_HOME/tosart; "": no cache
    tosa_version: str | None = None  # for old files that carry no number and are ambiguous
    limits: Limits = Limits()
    mmap: bool | None = None  # saves memory, but the file must not be rewritten in place. None: from 1 GiB


class Keywords(TypedDict, total=False):
    """The keyword-only fields of `Options`, for type checkers."""

    custom_ops: Mapping[tuple[str, str], CustomOp]
    plugins: Sequence[str | os.PathLike[str]]
    strict: bool
    level: Level
    precision: Precision
    tune: Tune
    tune_seconds: float | None
    cache: str | os.PathLike[str] | None
    tosa_version: str | None
    limits: Limits
    mmap: bool | None
