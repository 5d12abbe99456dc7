"""The devices that a model can run on."""

from __future__ import annotations

import contextlib
import os
import platform
import re
from ctypes import Structure, byref, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass, fields
from typing import Any

from . import _native
from .errors import InvalidArgumentError, UnsupportedError


class tosart_device_info(Structure):
    _fields_ = [
        *((name, c_char_p) for name in ("id", "kind", "name", "vendor", "version", "driver_version")),
        ("memory_bytes", c_uint64),
        ("compute_units", c_int),
        ("has_fp16", c_bool),
        ("has_integer_dot", c_bool),
        ("reserved", c_uint64 * 4),
    ]


@dataclass(frozen=True)
class Device:
    id: str  # for load(device=...)
    kind: str  # "cpu", "gpu" or "accelerator"
    name: str
    compute_units: int
    # The rest describe OpenCL devices.
    vendor: str = ""
    version: str = ""
    driver_version: str = ""
    memory_bytes: int = 0
    has_fp16: bool = False
    has_integer_dot: bool = False


def devices() -> list[Device]:
    """The CPU, the reference interpreter, and each OpenCL device if there are any."""
    found = [
        Device("cpu", "cpu", platform.machine(), len(os.sched_getaffinity(0))),
        Device("reference", "cpu", "the reference interpreter", 1),
    ]
    with contextlib.suppress(UnsupportedError):
        found += _opencl_devices()
    return found


def check_device(device: str) -> None:
    """So that `load` fails, and not the first run."""
    if not re.fullmatch(r"cpu|reference|opencl(:[0-9]+)?", device):
        raise InvalidArgumentError(f"unknown device {device!r}: choose cpu, reference, opencl or opencl:N")
    if device.startswith("opencl"):
        known = [found.id for found in _opencl_devices()]
        if int(device.partition(":")[2] or 0) >= len(known):
            raise UnsupportedError(f"there is no device {device}; this machine has {', '.join(known)}")


def _opencl_devices() -> list[Device]:
    count = c_size_t()
    _native.checked("opencl_device_count", c_void_p)(byref(count))
    found = []
    for info in map(_native.function("opencl_device", tosart_device_info, c_size_t), range(count.value)):
        given = (getattr(info, member.name) for member in fields(Device))
        values: list[Any] = [_native.decode(value) if isinstance(value, bytes) else value for value in given]
        found.append(Device(*values))
    return found
