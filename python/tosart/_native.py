"""The C library through ctypes: its structures, and a way to declare and check its functions."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any, TypeVar

from . import errors

_library = ctypes.CDLL(str(Path(__file__).with_name("libtosart_python.so")))
_Item = TypeVar("_Item")

INVALID_ARGUMENT = 4
_EXCEPTIONS: dict[int, type[errors.Error]] = {
    1: errors.UnpredictableError,
    2: errors.InvalidGraphError,
    3: errors.InvalidFileError,
    INVALID_ARGUMENT: errors.InvalidArgumentError,
    5: errors.UnsupportedError,
    6: errors.LimitError,
    7: errors.OutOfMemoryError,
    8: errors.FileAccessError,
    9: errors.DeviceError,
    10: errors.CancelledError,
    11: errors.MismatchError,
}


# Structures keep their C names. A test compares each with its header.
class tosart_error(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1024)]


class tosart_tensor_info(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_int),
        ("dims", POINTER(c_int64)),
        ("bytes", c_size_t),
        ("scale_type", c_int),
        ("block_size", c_int),
        ("is_parameter", c_bool),
        ("location", c_char_p),
    ]


class tosart_limits(Structure):
    _fields_ = [
        ("max_rank", c_int),
        ("max_nesting", c_int),
        ("max_operators", c_int64),
        ("max_tensor_bytes", c_uint64),
        ("max_memory_bytes", c_uint64),
        ("max_loop_turns", c_int64),
    ]


class tosart_load_options(Structure):
    _fields_ = [
        ("tosa_version", c_char_p),
        ("name", c_char_p),
        ("borrow", c_bool),
        ("limits", tosart_limits),
        ("reserved", c_uint64 * 4),
    ]


class tosart_custom_node(Structure):
    _fields_ = [
        ("domain_name", c_char_p),
        ("operator_name", c_char_p),
        ("attributes", c_void_p),
        ("attribute_bytes", c_size_t),
        ("inputs", POINTER(tosart_tensor_info)),
        ("outputs", POINTER(tosart_tensor_info)),
        ("input_count", c_size_t),
        ("output_count", c_size_t),
    ]


CustomRun = CFUNCTYPE(
    c_int, c_void_p, c_void_p, POINTER(tosart_custom_node), POINTER(c_void_p), POINTER(c_void_p), POINTER(tosart_error)
)
Warn = CFUNCTYPE(None, c_void_p, c_char_p)


class tosart_custom_op(Structure):
    _fields_ = [
        ("domain_name", c_char_p),
        ("operator_name", c_char_p),
        ("user", c_void_p),
        ("prepare", c_void_p),
        ("run", CustomRun),
        ("release", c_void_p),
    ]


class tosart_plugin(Structure):
    _fields_ = [("version", c_uint32), ("ops", POINTER(tosart_custom_op)), ("op_count", c_size_t)]


class tosart_input(Structure):
    _fields_ = [("rank", c_int), ("dims", POINTER(c_int64)), ("value", c_void_p)]


class tosart_program_options(Structure):
    _fields_ = [
        ("device", c_char_p),
        ("threads", c_int),
        ("inputs", POINTER(tosart_input)),
        ("input_count", c_size_t),
        ("tensors", POINTER(c_char_p)),
        ("tensor_count", c_size_t),
        ("custom_ops", POINTER(tosart_custom_op)),
        ("custom_op_count", c_size_t),
        ("strict", c_bool),
        ("level", c_int),
        ("precision", c_int),
        ("tune", c_int),
        ("tune_seconds", c_double),
        ("cache", c_char_p),
        ("progress", c_void_p),
        ("warn", Warn),
        ("user", c_void_p),
        ("reserved", c_uint64 * 8),
    ]


class tosart_program_info(Structure):
    _fields_ = [
        ("device", c_char_p),
        ("threads", c_int),
        ("step_count", c_size_t),
        ("weight_bytes", c_size_t),
        ("arena_bytes", c_size_t),
    ]


class tosart_step_info(Structure):
    _fields_ = [
        ("operators", c_char_p),
        ("kernel", c_char_p),
        ("output", tosart_tensor_info),
        ("operations", c_double),
    ]


class python_call(Structure):
    _fields_ = [
        ("context", c_void_p),
        ("input_count", c_size_t),
        ("output_count", c_size_t),
        ("data_offset", c_size_t),
        ("arrays", POINTER(c_size_t)),
        ("sample_bytes", POINTER(c_size_t)),
        ("pointers", POINTER(c_void_p)),
        ("finished", c_size_t),
        ("interrupted", c_bool),
        ("error", tosart_error),
    ]


def function(name: str, result: Any, *parameters: Any) -> Any:
    """The function tosart_<name>. Calling it releases the GIL."""
    return CFUNCTYPE(result, *parameters)((f"tosart_{name}", _library))


def checked(name: str, *parameters: Any) -> Any:
    """A function whose last parameter is a tosart_error, made to raise instead."""
    raw = function(name, c_int, *parameters, c_void_p)

    def call(*arguments: Any) -> None:
        error = tosart_error()
        if raw(*arguments, ctypes.byref(error)):
            raise exception(error)

    return call


def exception(error: tosart_error) -> errors.Error:
    return _EXCEPTIONS.get(error.status, errors.Error)(error.message.decode(errors="replace"))


class Handle(c_void_p):
    """An object of the library, released with its last reference. `needs` is whatever must outlive it."""

    def __init__(self, release: Any, *needs: object) -> None:
        super().__init__()
        self._release = release
        self._needs = needs

    def __del__(self) -> None:
        self._release(self)


def encode(text: str | os.PathLike[str]) -> bytes:
    """Names need not be UTF-8: stray bytes survive the round trip as surrogates."""
    data = os.fspath(text).encode(errors="surrogateescape")
    if b"\0" in data:
        raise errors.InvalidArgumentError(f"{text!r} holds a null character")
    return data


def decode(data: bytes | None) -> str:
    return (data or b"").decode(errors="surrogateescape")


def array(item: Any, values: Sequence[Any]) -> Any:
    """Its address is never NULL, even when it is empty."""
    return (item * len(values))(*values)


def inputs(shapes: Sequence[Sequence[int]], values: Sequence[bytes | None]) -> Any:
    """An array of tosart_input. The caller keeps `values` alive."""
    described = [
        tosart_input(len(shape), array(c_int64, shape), ctypes.cast(c_char_p(value), c_void_p))
        for shape, value in zip(shapes, values, strict=True)
    ]
    return array(tosart_input, described)


def choice(what: str, value: _Item, values: Sequence[_Item]) -> int:
    """The number of an enumeration's member."""
    if value not in values:
        raise errors.InvalidArgumentError(f"{what} must be one of {', '.join(map(repr, values))}, not {value!r}")
    return values.index(value)
