"""CLCache: the file in which MNN's OpenCL back end, and tosart's, keep compiled programs and tuning results.

A cache is a tree of plain objects. A field that is None is absent from the file; an empty list is there, and empty.
Nothing here needs OpenCL.
"""

from __future__ import annotations

import ctypes
import functools
import os
import warnings
from collections.abc import Iterable
from ctypes import POINTER, Structure, byref, c_bool, c_char, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

from . import _native
from .errors import InvalidArgumentError, InvalidFileError

Path = str | os.PathLike[str]


# Fields are in the order of tosart/clcache.h, and each says what it is in C.
def _text() -> Any:
    return field(default=None, metadata={"type": c_char_p})


def _number(c_type: Any) -> Any:
    return field(default=0, metadata={"type": c_type})


def _list(item: Any) -> Any:
    return field(default=None, repr=item is not c_char, metadata={"item": item})


@dataclass
class Program:
    """The table Shader."""

    buffer: bytes | None = _list(c_char)  # the driver's binary
    program: str | None = _text()
    kernel: str | None = _text()  # in tosart's own programs, the checksum
    build_info: str | None = _text()
    md5: str | None = _text()  # of the source, not of the binary


@dataclass
class Tuning:
    """The table Autotuning."""

    key: str | None = _text()
    global_size: list[int] | None = _list(c_uint32)
    local_size: list[int] | None = _list(c_uint32)
    time_cost: int = _number(c_uint32)  # microseconds; 0 if not measured
    name: str | None = _text()
    md5: str | None = _text()


@dataclass
class Gemm:
    """The table GemmInfo."""

    gemm_size: list[int] | None = _list(c_uint32)
    param_info: list[int] | None = _list(c_uint32)
    md5: str | None = _text()


@dataclass
class PreParam:
    """The table PreParamInfo, of MNN 2.9.4 to 3.1.4."""

    name: str | None = _text()
    data: int = _number(c_uint32)


@dataclass
class Backend:
    """The table BackendInfo. Layouts before 3.1.3 have no such table, and show as one backend with no name."""

    device_name: str | None = _text()
    driver_version: str | None = _text()
    mnn_version: str | None = _text()  # layouts 3.1.3 and 3.2.0
    programs: list[Program] | None = _list(Program)
    tunings: list[Tuning] | None = _list(Tuning)
    gemm: list[Gemm] | None = _list(Gemm)
    pre_params: list[PreParam] | None = _list(PreParam)


@dataclass
class Tensor:
    """The table TensorInfo."""

    shape: list[int] | None = _list(c_int32)


@dataclass
class Op:
    """The table OpInfo."""

    name: str | None = _text()
    type: int = _number(c_int32)  # MNN's operator number; -1 in tosart's own entries
    inputs: list[Tensor] | None = _list(Tensor)
    outputs: list[Tensor] | None = _list(Tensor)


@dataclass
class Cache:
    layout: str | None = _text()  # an MNN release from "1.1.0" on, or None for the current layout
    prefix: bytes | None = _list(c_char)  # the model's first 128 bytes, which MNN up to 1.2.5 puts before the cache
    backends: list[Backend] | None = _list(Backend)
    tuned: list[Op] | None = _list(Op)


@functools.cache
def _list_structure(item: Any) -> Any:
    members = [("at", POINTER(_structure(item))), ("count", c_size_t)]
    return type("tosart_clcache_list", (Structure,), {"_fields_": members})


@functools.cache
def _structure(kind: Any) -> Any:
    if not is_dataclass(kind):
        return kind
    members = [(f.name, f.metadata.get("type") or _list_structure(f.metadata["item"])) for f in fields(kind)]
    name = {Cache: "", PreParam: "_pre_param"}.get(kind, f"_{kind.__name__.lower()}")  # type: ignore[union-attr, arg-type]
    return type(f"tosart_clcache{name}", (Structure,), {"_fields_": members})


def _from_c(kind: Any, native: Any) -> Any:
    values = []
    for member in fields(kind):
        value, item = getattr(native, member.name), member.metadata.get("item")
        if item:
            value = value.at[: value.count] if value.at else None
            if value and is_dataclass(item):
                value = [_from_c(item, entry) for entry in value]
        elif isinstance(value, bytes):
            value = _native.decode(value)
        values.append(value)
    return kind(*values)


def _to_c(kind: Any, value: Any) -> Any:
    if kind is c_char_p:
        return _native.encode(value)
    if not is_dataclass(kind):
        if kind(value).value != value:
            raise InvalidArgumentError(f"{value} does not fit in a CLCache's 32-bit field")
        return value
    native = _structure(kind)()  # type: ignore[arg-type]
    for member in fields(kind):
        given, item = getattr(value, member.name), member.metadata.get("item")
        if given is not None:
            setattr(native, member.name, _list_to_c(item, given) if item else _to_c(member.metadata["type"], given))
    return native


def _list_to_c(item: Any, values: Any) -> Any:
    if values is None:
        return _list_structure(item)()
    if item is c_char:
        return _list_structure(item)(ctypes.create_string_buffer(bytes(values)), len(values))
    return _list_structure(item)(_native.array(_structure(item), [_to_c(item, v) for v in values]), len(values))


_Report = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
_Write = ctypes.CFUNCTYPE(None, c_void_p, POINTER(c_char), c_size_t)


class tosart_clcache_prune_options(Structure):
    _fields_ = [
        ("device_name", c_char_p),
        ("driver_version", c_char_p),
        ("invert", c_bool),
        ("keep_tunings", c_bool),
        ("reserved", c_uint64 * 4),
    ]


class tosart_clcache_convert_options(Structure):
    _fields_ = [
        ("layout", c_char_p),
        ("device_name", c_char_p),
        ("driver_version", c_char_p),
        ("prefix", _list_structure(c_char)),
        ("warn", _Report),
        ("user", c_void_p),
        ("reserved", c_uint64 * 4),
    ]


def _call(name: str, *arguments: Any) -> None:
    """Every parameter of these functions is a pointer or a size_t."""
    _native.checked(f"clcache_{name}", *(c_size_t if type(a) is int else c_void_p for a in arguments))(*arguments)


def _result(name: str, *arguments: Any) -> Cache:
    handle = _native.Handle(_native.function("clcache_release", None, c_void_p))
    _call(name, *arguments, byref(handle))
    cache: Cache = _from_c(Cache, _structure(Cache).from_address(handle.value))
    return cache


def _optional(text: str | None) -> bytes | None:
    return None if text is None else _native.encode(text)


def load(path_or_bytes: Path | bytes) -> Cache:
    """Reads any layout since MNN 1.1.0."""
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        data = bytes(path_or_bytes)
        return _result("load_memory", data, len(data))
    return _result("load_file", _native.encode(path_or_bytes))


def to_bytes(cache: Cache) -> bytes:
    """A cache is written in its own layout, and refused if it has a field that the layout lacks."""
    parts: list[bytes] = []
    _call("save_memory", byref(_to_c(Cache, cache)), _Write(lambda _, data, size: parts.append(data[:size])), None)
    return b"".join(parts)


def save(cache: Cache, path: Path) -> None:
    """Replaces the file atomically, under a lock. A file that is neither empty nor a cache is never overwritten."""
    _call("save_file", byref(_to_c(Cache, cache)), _native.encode(path))


def update(additions: Cache, path: Path) -> None:
    """Like `save`, but merges `additions` into what the file holds, so that racing writers lose nothing."""
    _call("update_file", byref(_to_c(Cache, additions)), _native.encode(path))


def check(cache: Cache) -> list[str]:
    """Describes each entry that lacks what its reader needs, and each binary that fails its checksum."""
    problems: list[str] = []
    try:
        _call("check", byref(_to_c(Cache, cache)), _Report(lambda _, text: problems.append(_native.decode(text))), None)
    except InvalidFileError:
        if not problems:
            raise
    return problems


def merge(caches: Iterable[Cache]) -> Cache:
    """For the same key the faster tuning wins. Programs of different driver versions never share an entry."""
    pointers = [ctypes.pointer(_to_c(Cache, cache)) for cache in caches]
    return _result("merge", _native.array(POINTER(_structure(Cache)), pointers), len(pointers))


def prune(
    cache: Cache,
    *,
    device_name: str | None = None,
    driver_version: str | None = None,
    invert: bool = False,
    keep_tunings: bool = False,
) -> Cache:
    """Drops the backends with this device and driver (None matches any), or with `invert` all the others.

    With `keep_tunings`, only their binaries go.
    """
    options = tosart_clcache_prune_options(_optional(device_name), _optional(driver_version), invert, keep_tunings)
    return _result("prune", byref(_to_c(Cache, cache)), byref(options))


def convert(
    cache: Cache,
    layout: str | None = None,
    *,
    device_name: str | None = None,
    driver_version: str | None = None,
    prefix: bytes | None = None,
) -> Cache:
    """Gives the layout that this MNN release reads, by default the current one. Warns of what cannot carry over."""
    lost: list[str] = []
    warn = _Report(lambda _, text: lost.append(_native.decode(text)))
    names = map(_optional, (layout, device_name, driver_version))
    options = tosart_clcache_convert_options(*names, _list_to_c(c_char, prefix), warn)
    converted = _result("convert", byref(_to_c(Cache, cache)), byref(options))
    for message in lost:
        warnings.warn(message, stacklevel=2)
    return converted
