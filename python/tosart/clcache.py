"""CLCache: the file in which MNN's OpenCL back end, and tosart's, keep compiled programs and tuning results.

A cache is a tree of plain objects. A field that is None is absent from the file; an empty list is there, and empty.
Nothing here needs OpenCL.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from . import _native
from .errors import InvalidFileError
from .tensors import Record

Path = str | os.PathLike[str]


def _tables(kind: type) -> Any:
    return field(default=None, metadata={"kind": kind})


@dataclass
class Program:
    """The table Shader."""

    buffer: bytes | None = field(default=None, repr=False)  # the driver's binary
    program: str | None = None
    kernel: str | None = None  # in tosart's own programs, the checksum
    build_info: str | None = None
    md5: str | None = None  # of the source, not of the binary


@dataclass
class Tuning:
    """The table Autotuning."""

    key: str | None = None
    global_size: list[int] | None = None
    local_size: list[int] | None = None
    time_cost: int = 0  # microseconds; 0 if not measured
    name: str | None = None
    md5: str | None = None


@dataclass
class Gemm:
    """The table GemmInfo."""

    gemm_size: list[int] | None = None
    param_info: list[int] | None = None
    md5: str | None = None


@dataclass
class PreParam:
    """The table PreParamInfo, of MNN 2.9.4 to 3.1.4."""

    name: str | None = None
    data: int = 0


@dataclass
class Backend:
    """The table BackendInfo. Layouts before 3.1.3 have no such table, and show as one backend with no name."""

    device_name: str | None = None
    driver_version: str | None = None
    mnn_version: str | None = None  # layouts 3.1.3 and 3.2.0
    programs: list[Program] | None = _tables(Program)
    tunings: list[Tuning] | None = _tables(Tuning)
    gemm: list[Gemm] | None = _tables(Gemm)
    pre_params: list[PreParam] | None = _tables(PreParam)


@dataclass
class Tensor:
    """The table TensorInfo."""

    shape: list[int] | None = None


@dataclass
class Op:
    """The table OpInfo."""

    name: str | None = None
    type: int = 0  # MNN's operator number; -1 in tosart's own entries
    inputs: list[Tensor] | None = _tables(Tensor)
    outputs: list[Tensor] | None = _tables(Tensor)


@dataclass
class Cache:
    layout: str | None = None  # an MNN release from "1.1.0" on, or None for the current layout
    prefix: bytes | None = field(
        default=None, repr=False
    )  # the model's first 128 bytes, which MNN up to 1.2.5 puts before the cache
    backends: list[Backend] | None = _tables(Backend)
    tuned: list[Op] | None = _tables(Op)


def _from_record(kind: Any, record: Record) -> Any:
    for member in fields(kind):
        if member.metadata and record[member.name]:
            record[member.name] = [_from_record(member.metadata["kind"], table) for table in record[member.name]]
    return kind(**record)


def _cache(record: Record) -> Cache:
    cache: Cache = _from_record(Cache, record)
    return cache


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)


def load(path_or_bytes: Path | bytes | bytearray | memoryview) -> Cache:
    """Reads any layout since MNN 1.1.0."""
    if isinstance(path_or_bytes, bytearray | memoryview):
        path_or_bytes = bytes(path_or_bytes)
    return _cache(_native.load_cache(path_or_bytes))


def to_bytes(cache: Cache) -> bytes:
    """A cache is written in its own layout, and refused if it has a field that the layout lacks."""
    return _native.cache_to_bytes(cache)


def save(cache: Cache, path: Path) -> None:
    """Replaces the file atomically, under a lock. A file that is neither empty nor a cache is never overwritten."""
    _native.write_cache(cache, path, False, _warn)
    _warn_about_mnn(cache, path)


def update(additions: Cache, path: Path) -> None:
    """Like `save`, but merges `additions` into what the file holds, so that racing writers lose nothing."""
    _native.write_cache(additions, path, True, _warn)
    _warn_about_mnn(load(path), path)


def check(cache: Cache, *, mnn: bool = False) -> list[str]:
    """Describes each entry that lacks what its reader needs, and each binary that fails its checksum.

    With `mnn`, also each cause for which MNN would discard the file.
    """
    problems: list[str] = []
    for for_mnn in (False, True) if mnn else (False,):
        try:
            _native.check_cache(cache, for_mnn, problems.append)
        except InvalidFileError:
            if not problems:
                raise
    return problems


def _warn_about_mnn(written: Cache, path: Path) -> None:
    if problems := check(written, mnn=True):
        warnings.warn(f"{path!s}: {problems[0]}; check(cache, mnn=True) lists every cause", stacklevel=3)


def merge(caches: Iterable[Cache]) -> Cache:
    """For the same key the faster tuning wins. Programs of different driver versions never share an entry."""
    return _cache(_native.merge_caches(caches))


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
    options = {
        "device_name": device_name,
        "driver_version": driver_version,
        "invert": invert,
        "keep_tunings": keep_tunings,
    }
    return _cache(_native.prune_cache(cache, options))


def convert(
    cache: Cache,
    layout: str | None = None,
    *,
    device_name: str | None = None,
    driver_version: str | None = None,
    prefix: bytes | None = None,
) -> Cache:
    """Gives the layout that this MNN release reads, by default the current one. Warns of what cannot carry over."""
    options = {"layout": layout, "device_name": device_name, "driver_version": driver_version, "prefix": prefix}
    return _cache(_native.convert_cache(cache, options, _warn))
