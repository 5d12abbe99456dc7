"""How a model is loaded and prepared."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict, get_args

from ._custom import CustomOp
from .device import check_device
from .errors import InvalidArgumentError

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
    threads: int | None = None  # None: one for each CPU that the process may use
    custom_ops: Mapping[tuple[str, str], CustomOp] = field(default_factory=dict)  # by domain and operator name
    plugins: Sequence[str | os.PathLike[str]] = ()
    strict: bool = False  # runs also fail on the broken REQUIREs that leave every value true
    level: Level = "none"
    precision: Precision = "native"  # the others run the reference interpreter with every float widened to fp64
    tune: Tune = "fast"
    tune_seconds: float | None = None
    cache: str | os.PathLike[str] | None = None  # None: a file under $XDG_CACHE_HOME/tosart; "": no cache
    tosa_version: str | None = None  # for old files that carry no number and are ambiguous
    limits: Limits = Limits()
    mmap: bool | None = None  # saves memory, but the model fails once the file is rewritten. None: from 1 GiB
    unchecked: bool = False  # runs check no REQUIRE; the values after a broken one are unspecified
    arm_verdicts: bool = False  # as `strict`, but sums wrap and saturate as in Arm's model
    signature: str | None = None  # a .tflite file's signature or a .pte file's method; None for the usual one
    resizable: bool = False  # a .tflite file's inputs take any sizes, even where it declares fixed ones

    def __post_init__(self) -> None:
        """The caller may go on to change its own dictionary and list."""
        object.__setattr__(self, "custom_ops", dict(self.custom_ops))
        object.__setattr__(self, "plugins", tuple(self.plugins))

    def check(self) -> None:
        """So that `load` fails, and not the first run."""
        check_device(self.device)
        if self.threads is not None and not 0 < self.threads < 2**31:
            raise InvalidArgumentError(f"threads must be positive or None, not {self.threads}")
        if self.unchecked and (self.strict or self.arm_verdicts):
            raise InvalidArgumentError("a run cannot be both strict and unchecked")
        for name, choices in (("level", Level), ("precision", Precision), ("tune", Tune)):
            if (value := getattr(self, name)) not in get_args(choices):
                raise InvalidArgumentError(f"{name} must be one of {get_args(choices)}, not {value!r}")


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
    unchecked: bool
    arm_verdicts: bool
    signature: str | None
    resizable: bool
