"""What a tensor's values are like, and how two arrays differ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._convert import array_record, as_array, plain_array
from .errors import InvalidArgumentError
from .tensors import Array, Record, TensorInfo


class Histogram(NamedTuple):
    """As numpy.histogram gives one."""

    counts: Array
    edges: Array


@dataclass(frozen=True)
class TensorStats:
    """NaN and infinity are counted, and take no part in `min`, `max` and `mean`, which may then be None."""

    name: str
    type: str
    producer: str | None  # the operator; None for an input
    count: int
    min: float | None
    max: float | None
    mean: float | None
    nans: int
    infinities: int
    saturated_low: int  # the values at or past each end of the type's range
    saturated_high: int
    headroom_bits: int | None  # of a sum or product: how many times its values could double and still fit
    histogram: Histogram | None


@dataclass(frozen=True)
class Difference:
    """NaN equals NaN. Places are indices into the arrays."""

    count: int
    differing: int  # the values whose error is past the tolerance
    first_at: tuple[int, ...] | None  # the first of them
    first_values: tuple[float, float] | None
    largest_error: float  # infinite where just one side is finite
    largest_at: tuple[int, ...] | None
    sqnr: float  # in dB, with the first array as the signal; infinite if the arrays are equal

    @property
    def matches(self) -> bool:
        return not self.differing


def compare(a: Any, b: Any, *, tolerance: float = 0, scale: float | None = None, zero_point: float = 0) -> Difference:
    """Compares two arrays of one shape and any types, as `tosart compare` does.

    `tolerance` is the error to allow, as a share of the largest finite magnitude in `a`. An integer array that meets
    a float one counts as (value - zero_point) * scale.
    """
    first, second = (plain_array(as_array(TensorInfo(name, "unknown", None), x)) for name, x in (("a", a), ("b", b)))
    if first.shape != second.shape:
        raise InvalidArgumentError(f"the arrays have the shapes {list(first.shape)} and {list(second.shape)}")
    options = {"tolerance": tolerance, "scale": scale, "zero_point": zero_point}
    found = _native.compare(array_record(first), array_record(second), options)

    def place(position: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(position, first.shape)))

    return Difference(
        count=first.size,
        differing=found["differing"],
        first_at=place(found["first_at"]) if found["differing"] else None,
        first_values=(_value(found["first_a"]), _value(found["first_b"])) if found["differing"] else None,
        largest_error=found["largest_error"],
        largest_at=place(found["largest_at"]) if found["largest_error"] else None,
        sqnr=found["sqnr"],
    )


def _value(compared: Record) -> Any:
    return compared["integer"] if compared["is_integer"] else compared["real"]


def read_stats(stats: _native.Handle, index: int) -> TensorStats:
    tensor, histogram = _native.tensor_stats(stats, index)
    values, headroom = tensor.pop("values"), tensor.pop("headroom_bits")
    finite = values["finite"]
    return TensorStats(
        **tensor,
        min=values["least"] if finite else None,
        max=values["most"] if finite else None,
        mean=values["sum"] / finite if finite else None,
        nans=values["nans"],
        infinities=values["infinities"],
        headroom_bits=None if headroom < 0 else headroom,
        histogram=_histogram(*histogram) if histogram else None,
    )


def _histogram(exponent: int, counts: list[int]) -> Histogram:
    return Histogram(np.array(counts), np.ldexp(np.linspace(-1, 1, len(counts) + 1), exponent))
