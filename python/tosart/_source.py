"""A model's bytes, and the library's model that reads them in place."""

from __future__ import annotations

import os
import weakref
from typing import BinaryIO

from . import _native
from .errors import FileAccessError, InvalidArgumentError
from .options import Options
from .tensors import Record

Source = str | os.PathLike[str] | bytes | bytearray | memoryview

# By default smaller files are read, so that exporting again to the same path cannot harm a model that is in use.
MAPPED_FROM_BYTES = 1 << 30


class OpenFile:
    """A file as it was when opened. A mapped one is held so, to be pickled whatever becomes of its path."""

    def __init__(self, file: BinaryIO) -> None:
        self.path = file.name
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self._opened = os.fstat(self._descriptor)

    def __bytes__(self) -> bytes:
        parts, size = [], 0
        while part := os.pread(self._descriptor, self._opened.st_size - size, size):
            parts.append(part)
            size += len(part)
        self.check_same(os.fstat(self._descriptor))
        return b"".join(parts)

    def check_same(self, now: os.stat_result) -> None:
        then = self._opened
        if not os.path.samestat(now, then) or (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            raise FileAccessError(f"{self.path}: the file has changed since it was opened; load it again")


def read(source: Source, mapped: bool | None) -> tuple[bytes | OpenFile, str | None]:
    """The model's contents, and what to call them in messages."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), None
    if not isinstance(source, str | os.PathLike):
        raise InvalidArgumentError(f"expected a path or the bytes of a model's file, given {type(source).__name__}")
    path = os.fspath(source)
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe, which cannot be mapped
        if not size:
            return file.read(), path
        opened = OpenFile(file)
    return opened if (size >= MAPPED_FROM_BYTES if mapped is None else mapped) else bytes(opened), path


def load_options(name: str | None, options: Options) -> Record:
    return {**vars(options), "name": name}


def open_model(data: bytes | OpenFile, name: str | None, options: Options) -> _native.Handle:
    if isinstance(data, bytes):
        return _native.load(data, load_options(name, options))
    model = _native.load(data.path, load_options(name, options))
    data.check_same(os.stat(data.path))
    return model
