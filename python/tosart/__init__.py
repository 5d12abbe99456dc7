"""tosart loads, verifies and runs TOSA models, bit for bit as the specification says.

model = tosart.load("model.tosa")
outputs = model.run(image)
"""

import ctypes

from . import _native, clcache, graph, reference_model
from ._program import Step
from .builder import Builder, build
from .device import Device, devices
from .errors import (
    CancelledError,
    DeviceError,
    Error,
    FileAccessError,
    InvalidArgumentError,
    InvalidFileError,
    InvalidGraphError,
    LimitError,
    MismatchError,
    OutOfMemoryError,
    UnpredictableError,
    UnsupportedError,
)
from .model import Model, load
from .options import Limits, Options
from .tensors import BlockScaled, TensorInfo
from .verification import Problem, Report

__version__: str = _native.decode(_native.function("version", ctypes.c_char_p)())

__all__ = [
    "BlockScaled",
    "Builder",
    "CancelledError",
    "Device",
    "DeviceError",
    "Error",
    "FileAccessError",
    "InvalidArgumentError",
    "InvalidFileError",
    "InvalidGraphError",
    "LimitError",
    "Limits",
    "MismatchError",
    "Model",
    "Options",
    "OutOfMemoryError",
    "Problem",
    "Report",
    "Step",
    "TensorInfo",
    "UnpredictableError",
    "UnsupportedError",
    "build",
    "clcache",
    "devices",
    "graph",
    "load",
    "reference_model",
]
