"""Descriptions of tensors, and the NumPy types that hold their elements."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native

Array = NDArray[Any]
Form = tuple[tuple[int, ...], np.dtype[Any]]  # an array's shape and dtype
Record = dict[str, Any]  # the members of one of the library's structs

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
class Quantization:
    """An integer q stands for (q - zero_point) * scale: with one of each, or one for each place along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0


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
    quantization: Quantization | None = None  # where the file records it
    is_unsigned: bool = False  # an int8 or int16 tensor whose bits the graph treats as unsigned

    @property
    def origin(self) -> str:
        """`location` as people read it, such as "layer1.0.conv2 (conv2d, resnet.py:96)"."""
        return _native.location_origin(self.location)

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_type(self.type)

    @property
    def scale(self) -> float | None:
        """None unless the whole tensor has one."""
        return self.quantization.scales[0] if self.quantization and len(self.quantization.scales) == 1 else None

    @property
    def zero_point(self) -> int | None:
        return self.quantization.zero_points[0] if self.quantization and self.scale is not None else None

    @property
    def value_type(self) -> str:
        """The type of the values that the elements stand for: "uint8" for an unsigned int8 tensor."""
        return f"u{self.type}" if self.is_unsigned else self.type


def describe(info: Record, encoding: Record | None = None) -> TensorInfo:
    """Takes a tosart_tensor_info and, where it is known, its tosart_encoding."""
    return TensorInfo(
        name=info["name"],
        type=info["type"] or "unknown",
        shape=None if info["dims"] is None else tuple(info["dims"]),
        location=info["location"],
        scale_type=info["scale_type"] if info["block_size"] else None,
        block_size=info["block_size"],
        is_parameter=info["is_parameter"],
        quantization=describe_quantization(encoding["quantization"]) if encoding else None,
        is_unsigned=bool(encoding and encoding["is_unsigned"]),
    )


def info_record(info: TensorInfo) -> Record:
    """The reverse of `describe`. A shape, where there is one, overrides the rank."""
    return vars(info) | {"rank": -1, "dims": info.shape}


def describe_quantization(found: Record) -> Quantization | None:
    return Quantization(tuple(found["scales"]), tuple(found["zero_points"]), found["axis"]) if found["scales"] else None


def describe_all(model: _native.Handle, infos: Sequence[Record]) -> list[TensorInfo]:
    """Adds what the model knows of the meaning of each tensor's elements."""
    return list(map(describe, infos, _native.encodings(model, infos))) if infos else []


def scale_shape(shape: tuple[int, ...], block_size: int) -> tuple[int, ...]:
    return (*shape[:-1], shape[-1] // block_size)


def storage(info: TensorInfo) -> Form:
    """The shape and type of the array that the library takes for a tensor of static shape."""
    shape = info.shape or ()
    if not info.scale_type:
        return shape, info.dtype
    scales = math.prod(scale_shape(shape, info.block_size)) * numpy_type(info.scale_type).itemsize
    return (math.prod(shape) * info.dtype.itemsize + scales,), np.dtype(np.uint8)


class _Memory:
    def __init__(self, address: int, size: int, is_writable: bool, owner: object) -> None:
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (address, not is_writable),
        }
        self.owner = owner


def view(info: TensorInfo, address: int, *, is_writable: bool = False, owner: object = None) -> Array:
    """The library's memory as an array of the form that `storage` gives. It keeps `owner` alive."""
    shape, dtype = storage(info)
    if 0 in shape:
        return np.empty(shape, dtype)
    memory = _Memory(address, math.prod(shape) * dtype.itemsize, is_writable, owner)
    return np.asarray(memory).view(dtype).reshape(shape)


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
    return info if info.scale_type or _native.is_integer_type(info.type) else replace(info, type="fp64")
