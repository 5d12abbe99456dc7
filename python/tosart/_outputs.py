"""How a call's results are handed over: as they are stored, as unsigned or real values, or in the caller's arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._convert import encoding_record
from .errors import InvalidArgumentError
from .tensors import Array, TensorInfo, from_storage, numpy_type


class Presenter:
    def __init__(self, tensors: Sequence[TensorInfo], real: bool, unsigned: bool) -> None:
        self._tensors, self._real, self._unsigned = tensors, real, unsigned
        self._changes_any = real or unsigned or any(info.scale_type for info in tensors)
        if real and not any(info.quantization for info in tensors):
            for info in tensors:
                if info.type in ("int8", "int16", "uint8", "uint16"):
                    raise InvalidArgumentError(f"real=True: the model records no scale for {info.name!r}")

    def present(self, stored: list[Array]) -> list[Any]:
        return list(map(self._present, self._tensors, stored)) if self._changes_any else stored

    def check_out(self, out: Sequence[Any]) -> None:
        if len(out) != len(self._tensors):
            raise InvalidArgumentError(f"out: expected {len(self._tensors)} arrays, given {len(out)}")
        for info, array in zip(self._tensors, out, strict=True):
            if info.scale_type:
                raise InvalidArgumentError(f"out: output {info.name!r} is block-scaled, which no one array can hold")
            if not isinstance(array, np.ndarray) or not array.flags.writeable:
                raise InvalidArgumentError(f"out: output {info.name!r} needs a writable NumPy array")
            if (array.dtype, array.shape) != (self._dtype(info), info.shape):
                raise InvalidArgumentError(
                    f"out: output {info.name!r} is {self._dtype(info)} {list(info.shape or ())}, "
                    f"but the array is {array.dtype} {list(array.shape)}"
                )

    def _dtype(self, info: TensorInfo) -> np.dtype[Any]:
        if self._real and info.quantization:
            return np.dtype(np.float32)
        return numpy_type(info.value_type if self._unsigned else info.type)

    def _present(self, info: TensorInfo, stored: Array) -> Any:
        if info.scale_type:
            return from_storage(info, stored)
        if not (self._real and info.quantization):
            return stored.view(self._dtype(info))
        values = np.empty(stored.shape, self._dtype(info))
        _native.dequantize(encoding_record(info, stored.shape), stored, stored.size, values)
        return values
