"""Turns what users pass into the row-major arrays that the library takes, copying only where it must."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from .errors import InvalidArgumentError
from .tensors import SMALL_FLOATS, Array, TensorInfo, numpy_type, scale_shape

NARROW_RANGES = {"int4": (-8, 7), "int48": (-(2**47), 2**47 - 1)}


class Stored(NamedTuple):
    shape: tuple[int, ...]  # the tensor's, which for a block-scaled one is not the array's
    array: Array


def to_storage(info: TensorInfo, value: Any, role: str) -> Stored:
    """`role` says what the tensor is, such as "input", for messages."""
    label = f"{role} {info.name!r}"
    if info.scale_type:
        return _block_scaled(info, info.scale_type, value, label)
    array = _elements(info.type, value, label)
    _check_shape(info.shape, array.shape, label)
    return Stored(array.shape, array)


def _block_scaled(info: TensorInfo, scale_type: str, value: Any, label: str) -> Stored:
    if not isinstance(value, tuple) or len(value) != 2:
        raise InvalidArgumentError(f"{label} is block-scaled: pass a pair of its values and its scales")
    values = _elements(info.type, value[0], label)
    _check_shape(info.shape, values.shape, label)
    scales = _elements(scale_type, value[1], f"the scales of {label}")
    _check_shape(scale_shape(values.shape or (1,), info.block_size), scales.shape, f"the scales of {label}")
    return Stored(values.shape, np.concatenate([part.reshape(-1).view(np.uint8) for part in (values, scales)]))


def _check_shape(wanted: tuple[int, ...] | None, given: tuple[int, ...], label: str) -> None:
    if wanted is None or wanted == given:
        return
    if len(wanted) != len(given) or any(w not in (-1, g) for w, g in zip(wanted, given, strict=True)):
        raise InvalidArgumentError(f"{label}: expected shape {list(wanted)}, given {list(given)}")


def _elements(type_name: str, value: Any, label: str) -> Array:
    dtype = numpy_type(type_name)
    array = _as_array(type_name, value, label)
    given = array.dtype.newbyteorder("=") if not array.dtype.isnative else array.dtype
    if type_name in SMALL_FLOATS and given.name in (f"uint{8 * dtype.itemsize}", f"void{8 * dtype.itemsize}"):
        return np.asarray(array, given, order="C").view(dtype)
    if given != dtype or type_name in NARROW_RANGES:
        _check_values(type_name, array, label)
    return np.asarray(array, dtype, order="C")


def _check_values(type_name: str, array: Array, label: str) -> None:
    """Integers of any type are accepted when every value fits; floats are never rounded in silence."""
    dtype = numpy_type(type_name)
    if array.dtype.name in ("int4", "uint4"):
        array = array.astype(np.int8)
    if array.dtype.kind not in "iu" or dtype.kind not in "iub" or type_name in SMALL_FLOATS:
        raise InvalidArgumentError(
            f"{label}: expected {type_name}, given {array.dtype.name}{_advice(type_name, array)}"
        )
    if dtype.kind == "b":
        low, high = 0, 1
    else:
        low, high = NARROW_RANGES.get(type_name) or (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for extreme in (int(array.min()), int(array.max())) if array.size else ():
        if not low <= extreme <= high:
            raise InvalidArgumentError(
                f"{label}: expected {type_name}, given {array.dtype.name} holding {extreme}, outside {low} to {high}"
            )


def _advice(type_name: str, array: Array) -> str:
    if type_name in SMALL_FLOATS:
        return f"; convert it with .astype(ml_dtypes.{SMALL_FLOATS[type_name]})"
    if type_name.startswith("fp"):
        return f"; convert it with .astype(numpy.{numpy_type(type_name).name})"
    return "; quantize it with the model's input scale and zero point" if array.dtype.kind == "f" else ""


def _as_array(type_name: str, value: Any, label: str) -> Array:
    if isinstance(value, np.ndarray):
        return value
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _from_torch(torch, type_name, value, label)
    # Python's own numbers have no width to preserve.
    dtype = numpy_type(type_name)
    untyped = type(value) in (list, tuple, float, int) and "float" in dtype.name
    try:
        return np.asarray(value, dtype if untyped else None)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{label}: {error}") from None


def _from_torch(torch: Any, type_name: str, tensor: Any, label: str) -> Array:
    if tensor.device.type != "cpu":
        raise InvalidArgumentError(f"{label}: the tensor is on {tensor.device}; move it with .cpu()")
    tensor = tensor.int_repr() if tensor.is_quantized else tensor.detach()
    given = str(tensor.dtype).removeprefix("torch.")
    if given == SMALL_FLOATS.get(type_name):
        tensor = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.uint8)
        return np.asarray(tensor.numpy()).view(numpy_type(type_name))
    if given in SMALL_FLOATS.values():
        raise InvalidArgumentError(f"{label}: expected {type_name}, given {given}")
    return np.asarray(tensor.numpy(force=True))
