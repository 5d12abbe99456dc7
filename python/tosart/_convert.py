"""Turns what users pass into the library's row-major arrays. Its rule decides what each tensor takes."""

from __future__ import annotations

import copy
import functools
import math
import sys
from typing import Any, NamedTuple

import numpy as np

from . import _native
from .errors import InvalidArgumentError
from .tensors import SMALL_FLOATS, Array, Record, TensorInfo, info_record, numpy_type, scale_shape

_TYPE_OF_SMALL_FLOAT = {dtype: name for name, dtype in SMALL_FLOATS.items()}


class Stored(NamedTuple):
    shape: tuple[int, ...]  # the tensor's, which for a block-scaled one is not the array's
    array: Array


def to_storage(info: TensorInfo, value: Any, role: str) -> Stored:
    """The array may be the caller's own. `role` says what the tensor is, such as "input", for messages."""
    try:
        if info.scale_type:
            return _block_scaled(info, info.scale_type, value)
        array = _elements(info, value)
    except InvalidArgumentError as error:
        raise InvalidArgumentError(f"{role} {error}") from None
    return Stored(array.shape, array)


def needs_no_conversion(info: TensorInfo) -> bool:
    """Whether every array of the tensor's own dtype and shape holds valid elements."""
    if info.scale_type:
        return False
    nothing = np.empty(0, info.dtype)
    return (
        info.type == "bool"
        or _native.encode(encoding_record(info, ()), array_record(nothing), ((0,), info.dtype)) is None
    )


def detached(value: Any) -> Any:
    """A copy that shares no memory with the caller's array, tensor or list."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return value.detach().clone()
    if isinstance(value, tuple):
        return tuple(map(detached, value))
    return np.array(value) if isinstance(value, memoryview) else copy.deepcopy(value)


def plain_array(array: Array) -> Array:
    """Row-major, in the machine's byte order, and with whole bytes for 4-bit integers."""
    return np.asarray(array, _plain_dtype(array.dtype), order="C")


def array_record(array: Array) -> Record:
    """The tosart_array for the result of `plain_array`."""
    return {**_item_record(array.dtype), "items": array, "count": array.size}


@functools.lru_cache
def _plain_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.name in ("int4", "uint4"):
        return np.dtype(np.int8)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


@functools.lru_cache
def _item_record(dtype: np.dtype[Any]) -> Record:
    # NumPy gives structures, and the types of ml_dtypes that TOSA lacks, the kind of opaque bytes too.
    is_foreign = dtype.kind == "V" and (dtype.type is not np.void or dtype.names)
    kind = "?" if is_foreign else dtype.kind
    return {"kind": kind, "item_size": dtype.itemsize, "type": _TYPE_OF_SMALL_FLOAT.get(dtype.name)}


def encoding_record(info: TensorInfo, shape: tuple[int, ...]) -> Record:
    stride = math.prod(shape[info.quantization.axis + 1 :]) if info.quantization else 0
    return {**vars(info), "channel_stride": stride}


def _block_scaled(info: TensorInfo, scale_type: str, value: Any) -> Stored:
    if not isinstance(value, tuple) or len(value) != 2:
        raise InvalidArgumentError(f"{info.name!r} is block-scaled: pass a pair of its values and its scales")
    values = _elements(info, value[0])
    scales_info = TensorInfo(
        f"{info.name} (its scales)", scale_type, scale_shape(values.shape or (1,), info.block_size)
    )
    parts = values, _elements(scales_info, value[1])
    return Stored(values.shape, np.concatenate([part.reshape(-1).view(np.uint8) for part in parts]))


def _elements(info: TensorInfo, value: Any) -> Array:
    array = plain_array(as_array(info, value))
    encoded = _native.encode(encoding_record(info, array.shape), array_record(array), (array.shape, info.dtype))
    if array.shape != info.shape:
        _native.check_shape(info_record(info), {"dims": array.shape})
    return array.view(info.dtype) if encoded is None else encoded


def as_array(info: TensorInfo, value: Any) -> Array:
    if isinstance(value, np.ndarray):
        return value
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _from_torch(torch, info, value)
    # Python's own numbers have no width to preserve, and an empty list has no type at all.
    is_untyped = type(value) in (list, tuple, float, int)
    try:
        array = np.asarray(value)
        return np.asarray(value, info.dtype) if is_untyped and (_holds_floats(info.dtype) or not array.size) else array
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{info.name!r}: {error}") from None


def _holds_floats(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or _item_record(dtype)["type"] is not None


def _from_torch(torch: Any, info: TensorInfo, tensor: Any) -> Array:
    if tensor.device.type != "cpu":
        raise InvalidArgumentError(f"{info.name!r}: the tensor is on {tensor.device}; move it with .cpu()")
    tensor = tensor.int_repr() if tensor.is_quantized else tensor.detach()
    given = _TYPE_OF_SMALL_FLOAT.get(str(tensor.dtype).removeprefix("torch."))
    if not given:
        return np.asarray(tensor.numpy(force=True))
    if numpy_type(given).kind == "u" and given != info.type:  # without ml_dtypes, bits could pass for anything
        raise InvalidArgumentError(f"{info.name!r}: the tensor is {given}, which needs the package ml_dtypes here")
    bits = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.uint8)
    return np.asarray(bits.numpy()).view(numpy_type(given))
