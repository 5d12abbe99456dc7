"""A stand-in for Arm's `tosa_reference_model` module, with its arguments, results and verdicts.

import tosart.reference_model
tosart.reference_model.install()  # from here on, importing Arm's module gives this one
"""

from __future__ import annotations

import enum
import importlib
import importlib.util
import math
import os
import sys
import threading
import types
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from . import _executorch, _native, errors
from ._convert import array_record, plain_array
from .model import Model
from .options import Level, Options, Precision
from .tensors import SMALL_FLOATS, Array, TensorInfo, from_storage

__all__ = ["GraphStatus", "ThreadingPolicy", "install", "run", "uninstall"]

KEPT_MODELS = 16
KEPT_BYTES = 1 << 30  # of model files; the latest model is kept whatever its size

_NAMES = ("tosa_reference_model", "tosa_tools.tosa_reference_model")
_LEVELS: dict[str, Level] = {"NONE": "none", "EIGHTK": "8k"}


class GraphStatus(enum.IntEnum):
    TOSA_VALID = 0
    TOSA_UNPREDICTABLE = 1
    TOSA_ERROR = 2


class ThreadingPolicy(enum.IntEnum):
    AUTOMATIC = 0
    INHERIT = 1


class _Cache:
    """Models are found by comparing all their bytes, so no collision or reused address can give the wrong one."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.models: list[Model] = []  # the most recently used first

    def get(self, data: bytes, options: Options) -> Model:
        with self.lock:
            found = (model for model in self.models if model.options == options and model._data == data)
            model = next(found, None) or Model(data, None, options)
            self.models = [model, *(other for other in self.models if other is not model)][:KEPT_MODELS]
            while len(self.models) > 1 and sum(len(bytes(kept._data)) for kept in self.models) > KEPT_BYTES:
                self.models.pop()
            return model


_cache = _Cache()
os.register_at_fork(after_in_child=lambda: setattr(_cache, "lock", threading.Lock()))
_displaced: dict[str, types.ModuleType | None] = {}


def run(
    tosa_binary: bytes,
    inputs: Sequence[Array],
    *,
    inst_id: int = 0,
    debug_filename: str | None = None,
    is_unbuffered: bool = False,
    debug_mode: str | None = None,
    verbosity: str = "NONE",
    dump_intermediates: int = 0,
    initialize_variable_tensor_from_numpy: int = 0,
    fp_format: str = "0.5",
    precise_mode: int = 0,
    bounds_mode: bool = False,
    tosa_level: str = "NONE",
    threading_policy: ThreadingPolicy = ThreadingPolicy.AUTOMATIC,
) -> tuple[list[Array], GraphStatus]:
    """Runs a serialized model, checking every REQUIRE. Variables start from their initial values on each call.

    As in Arm's module, a graph that is refused before it runs, or inputs that do not fit, raise ValueError. Why a
    run was not valid goes to `debug_filename` or to stderr. The other logging and threading arguments change no result.
    """
    if tosa_level not in _LEVELS:
        raise ValueError("tosa_level must be NONE or EIGHTK")
    precision: Precision = "native" if not precise_mode else "fp64-bounds" if bounds_mode else "fp64"
    options = Options(arm_verdicts=True, level=_LEVELS[tosa_level], precision=precision)
    data = bytes(tosa_binary)
    try:
        model = _cache.get(data, options)
        declared = _cache.get(data, Options()).inputs if precise_mode else model.inputs
        program, arrays = model._bind(_adapt_inputs(declared, model.inputs, inputs), {})
    except errors.InvalidArgumentError as error:
        raise ValueError(f"Invalid inputs. {error}") from error
    except errors.Error as error:
        raise ValueError(f"Invalid TOSA graph: {error}") from error

    status = GraphStatus.TOSA_VALID
    try:
        outputs = program.run(arrays)
    except errors.UnpredictableError as error:
        _log(error, debug_filename)
        status, outputs = GraphStatus.TOSA_UNPREDICTABLE, _unchecked_outputs(data, options, arrays)
    except errors.InvalidGraphError as error:
        _log(error, debug_filename)
        return [], GraphStatus.TOSA_ERROR
    return [_adapt_output(info, output) for info, output in zip(program.outputs, outputs, strict=False)], status


def _adapt_inputs(declared: list[TensorInfo], wanted: list[TensorInfo], inputs: Sequence[Array]) -> list[Any]:
    """Arm's module takes an array's bytes, whatever its type and shape, if there are as many as the tensor has."""
    if len(inputs) != len(declared):
        return list(inputs)
    return list(map(_adapt_input, declared, wanted, inputs))


def _adapt_input(declared: TensorInfo, wanted: TensorInfo, given: Any) -> Any:
    if declared.scale_type:
        return given
    array, shape, dtype = plain_array(np.asarray(given)), declared.shape, declared.dtype
    if shape is not None and -1 not in shape and array.nbytes == math.prod(shape) * dtype.itemsize:
        array = array.reshape(-1).view(dtype).reshape(shape)
    elif array.itemsize == dtype.itemsize and array.dtype.kind in "uV" and declared.type not in ("fp16", "fp32"):
        array = array.view(dtype)
    if wanted.type == declared.type or array.dtype != dtype:
        return array
    # Without ml_dtypes the array's own type does not say what its bits are.
    return _native.encode(vars(wanted), array_record(array) | {"type": declared.type}, (array.shape, wanted.dtype))


def _adapt_output(info: TensorInfo, output: Any) -> Any:
    if info.scale_type:
        return from_storage(info, output)
    return output.view(f"V{output.itemsize}") if info.type in SMALL_FLOATS else output


def _unchecked_outputs(data: bytes, options: Options, arrays: Sequence[Array]) -> list[Any]:
    """Arm's module returns values with an unpredictable verdict too."""
    try:
        program, arrays = _cache.get(data, replace(options, arm_verdicts=False, unchecked=True))._bind(arrays, {})
        return program.run(arrays)
    except errors.Error:
        return []


def _log(error: errors.Error, filename: str | None) -> None:
    if filename is None:
        print(error, file=sys.stderr)
        return
    with open(filename, "a", encoding="utf-8") as file:
        print(error, file=file)


def install() -> None:
    """Makes `tosa_reference_model` and `tosa_tools.tosa_reference_model` this module, for all later imports.

    ExecuTorch then runs models with dynamic shapes as they are, without its program `infer_shapes`.
    """
    _executorch.skip_shape_inference()
    if "tosa_tools" not in sys.modules and not importlib.util.find_spec("tosa_tools"):
        package = sys.modules["tosa_tools"] = types.ModuleType("tosa_tools")
        package.__path__ = []
        _displaced["tosa_tools"] = None
    for name in _NAMES:
        _displaced.setdefault(name, sys.modules.get(name))
        sys.modules[name] = sys.modules[__name__]
    vars(importlib.import_module("tosa_tools"))["tosa_reference_model"] = sys.modules[__name__]


def uninstall() -> None:
    """Undoes `install`."""
    if not _displaced:
        return
    _executorch.restore_shape_inference()
    package = vars(sys.modules["tosa_tools"])
    del package["tosa_reference_model"]
    if original := _displaced[_NAMES[1]]:
        package["tosa_reference_model"] = original
    while _displaced:
        name, module = _displaced.popitem()
        del sys.modules[name]
        if module:
            sys.modules[name] = module
