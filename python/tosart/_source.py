"""A model's bytes, and the library's model that reads them in place."""

from __future__ import annotations

import dataclasses
import mmap
import os
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

from . import _native
from .errors import InvalidArgumentError
from .options import Options

Source = str | os.PathLike[str] | bytes | bytearray | memoryview

# By default smaller files are read, so that exporting again to the same path cannot harm a model that is in use.
MAPPED_FROM_BYTES = 1 << 30

_load_memory = _native.checked("model_load_memory", c_void_p, c_size_t, c_void_p, c_void_p)
_load_file = _native.checked("model_load_file", c_char_p, c_void_p, c_void_p)
release_model = _native.function("model_release", None, c_void_p)


def read(source: Source, mapped: bool | None) -> tuple[Any, str | None]:
    """The bytes or a mapping of them, and what to call them in messages."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), None
    if not isinstance(source, str | os.PathLike):
        raise InvalidArgumentError(f"expected a path or the bytes of a .tosa file, given {type(source).__name__}")
    with open(source, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe, which cannot be mapped
        if size and (size >= MAPPED_FROM_BYTES if mapped is None else mapped):
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), os.fspath(source)
        return file.read(), os.fspath(source)


def load_options(name: str | None, options: Options) -> _native.tosart_load_options:
    return _native.tosart_load_options(
        tosa_version=None if options.tosa_version is None else _native.encode(options.tosa_version),
        name=None if name is None else os.fsencode(name),
        borrow=True,
        limits=_native.tosart_limits(**dataclasses.asdict(options.limits)),
    )


def open_model(data: Any, name: str | None, options: Options) -> _native.Handle:
    handle, native = _native.Handle(release_model, data), load_options(name, options)
    if isinstance(data, mmap.mmap):
        # The library gives back the pages of its own mapping as it packs them. Ours is only there to be pickled.
        _load_file(native.name, byref(native), byref(handle))
    else:
        _load_memory(data, len(data), byref(native), byref(handle))
    return handle
