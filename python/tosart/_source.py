"""A model's bytes, and the library's model that reads them in place."""

from __future__ import annotations

import dataclasses
import mmap
import os
from ctypes import byref, c_size_t, c_void_p
from typing import Any

import numpy as np

from . import _native
from .errors import InvalidArgumentError
from .options import Options

Source = str | os.PathLike[str] | bytes | bytearray | memoryview

# Smaller files are read, so that exporting again to the same path cannot change a model that is in use.
MAPPED_FROM_BYTES = 1 << 30

_load = _native.checked("model_load_memory", c_void_p, c_size_t, c_void_p, c_void_p)
release_model = _native.function("model_release", None, c_void_p)


def read(source: Source) -> tuple[Any, str | None]:
    """Bytes that will not change, and what to call them in messages."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), None
    if not isinstance(source, str | os.PathLike):
        raise InvalidArgumentError(f"expected a path or the bytes of a .tosa file, given {type(source).__name__}")
    with open(source, "rb") as file:
        if os.fstat(file.fileno()).st_size < MAPPED_FROM_BYTES:
            return file.read(), os.fspath(source)
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), os.fspath(source)


def load_options(name: str | None, options: Options) -> _native.tosart_load_options:
    return _native.tosart_load_options(
        tosa_version=None if options.tosa_version is None else _native.encode(options.tosa_version),
        name=None if name is None else os.fsencode(name),
        borrow=True,
        limits=_native.tosart_limits(**dataclasses.asdict(options.limits)),
    )


def open_model(data: Any, name: str | None, options: Options) -> _native.Handle:
    memory = np.frombuffer(data, np.uint8)
    handle = _native.Handle(release_model, memory)
    _load(memory.ctypes.data, len(memory), byref(load_options(name, options)), byref(handle))
    return handle
