"""The devices that a model can run on."""

from __future__ import annotations

import contextlib
import platform
from dataclasses import dataclass

from . import _native
from .errors import UnsupportedError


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
        Device("cpu", "cpu", platform.machine(), _native.available_cpus()),
        Device("reference", "cpu", "the reference interpreter", 1),
    ]
    with contextlib.suppress(UnsupportedError):
        found += _opencl_devices()
    return found


def check_device(device: str) -> None:
    kind, index = _native.parse_device(device)
    if kind == "opencl":
        known = [found.id for found in _opencl_devices()]
        if index >= len(known):
            raise UnsupportedError(f"there is no device {device}; this machine has {', '.join(known)}")


def _opencl_devices() -> list[Device]:
    return [Device(**found) for found in _native.opencl_devices()]
