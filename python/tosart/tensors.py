"""Descriptions of tensors, and the NumPy types that hold their elements."""

from __future__ import annotations

import functools
import math
from ctypes import c_char, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native

Array = NDArray[Any]

type_name = _native.function("type_name", c_char_p, c_int)
_to_doubles = _native.function("to_doubles", None, c_int, c_void_p, c_size_t, c_void_p)
TYPE_NUMBERS = {_native.decode(type_name(number)): number for number in range(128) if type_name(number) != b"unknown"}

_NUMPY_TYPES = {
    "int4": "int8",
    "int48": "int64",
    "shape": "int64",
    "mxint8": "int8",
    "fp16": "float16",
    "fp32": "float32",
    "fp64": "float64",
    "unknown": "uint8",
}
SMALL_FLOATS = {
    "bf16": "bfloat16",
    "fp8e4m3": "float8_e4m3fn",
    "fp8e5m2": "float8_e5m2",
    "fp8ue8m0": "float8_e8m0fnu",
    "fp6e2m3": "float6_e2m3fn",
    "fp6e3m2": "float6_e3m2fn",
    "fp4e2m1": "float4_e2m1fn",
}


@functools.cache
def numpy_type(name: str) -> np.dtype[Any]:
    """Floats that NumPy lacks come from ml_dtypes or, without it, are their bits as unsigned integers."""
    if name not in SMALL_FLOATS:
        return np.dtype(_NUMPY_TYPES.get(name, name))
    bits = np.uint16 if name == "bf16" else np.uint8
    try:
        import ml_dtypes
    except ImportError:
        return np.dtype(bits)
    return np.dtype(getattr(ml_dtypes, SMALL_FLOATS[name], bits))


class BlockScaled(NamedTuple):
    """The value of a block-scaled tensor: one scale for each block of the last axis."""

    values: Array
    scales: Array


@dataclass(frozen=True)
class TensorInfo:
    """A tensor's name, TOSA type (such as "int8" or "bf16") and shape (-1 where dynamic, None if unranked)."""

    name: str
    type: str
    shape: tuple[int, ...] | None
    location: str = ""  # where the exporter says that the tensor's operator came from
    scale_type: str | None = None  # of a block-scaled tensor
    block_size: int = 0
    is_parameter: bool = False  # an input used as a shape, zero point, shift or the like

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_type(self.type)


def describe(info: _native.tosart_tensor_info) -> TensorInfo:
    return TensorInfo(
        name=_native.decode(info.name),
        type=_native.decode(type_name(info.type)),
        shape=tuple(info.dims[: info.rank]) if info.rank >= 0 else None,
        location=_native.decode(info.location),
        scale_type=_native.decode(type_name(info.scale_type)) if info.block_size else None,
        block_size=info.block_size,
        is_parameter=info.is_parameter,
    )


def scale_shape(shape: tuple[int, ...], block_size: int) -> tuple[int, ...]:
    return (*shape[:-1], shape[-1] // block_size)


def storage(info: TensorInfo) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and type of the array that the library takes for a tensor of static shape."""
    shape = info.shape or ()
    if not info.scale_type:
        return shape, info.dtype
    scales = math.prod(scale_shape(shape, info.block_size)) * numpy_type(info.scale_type).itemsize
    return (math.prod(shape) * info.dtype.itemsize + scales,), np.dtype(np.uint8)


def view(info: TensorInfo, address: int | None, owner: object = None) -> Array:
    """The library's memory as an array of the form that `storage` gives. It keeps `owner` alive."""
    shape, dtype = storage(info)
    memory: Any = (c_char * (math.prod(shape) * dtype.itemsize)).from_address(address or 0)
    memory.owner = owner
    return np.frombuffer(memory, dtype).reshape(shape)


def from_storage(info: TensorInfo, stored: Array) -> Any:
    """What the user sees of an array that has the form `storage` gives."""
    if not info.scale_type:
        return stored
    shape = info.shape or ()
    end = math.prod(shape) * info.dtype.itemsize
    scales = stored[end:].view(numpy_type(info.scale_type)).reshape(scale_shape(shape, info.block_size))
    return BlockScaled(stored[:end].view(info.dtype).reshape(shape), scales)


def widened(info: TensorInfo) -> TensorInfo:
    """The tensor as precise mode sees it."""
    return replace(info, type="fp64") if info.type.startswith(("fp", "bf")) and not info.scale_type else info


def to_doubles(name: str, elements: Array) -> Array:
    """Takes row-major elements of any type, also those that are only bits to NumPy."""
    values = np.empty(elements.shape, np.float64)
    _to_doubles(TYPE_NUMBERS[name], elements.ctypes.data, elements.size, values.ctypes.data)
    return values
