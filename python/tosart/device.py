"""The devices that a model can run on."""

from __future__ import annotations

import re

from .errors import InvalidArgumentError


def check_device(device: str) -> None:
    if not re.fullmatch(r"cpu|reference|opencl(:[0-9]+)?", device):
        raise InvalidArgumentError(f"unknown device {device!r}: choose cpu, reference, opencl or opencl:N")
