"""tosart loads, verifies and runs TOSA and TensorFlow Lite models, bit for bit.

model = tosart.load("model.tosa")
outputs = model.run(image)
"""

import importlib
from types import ModuleType

from . import _native, clcache, graph, litert, reference_model, tflite_micro
from ._blame import BlameReport, Layer, blame
from ._custom import CustomOperator
from ._program import Step
from .analysis import Difference, Histogram, TensorStats, compare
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
from .tensors import BlockScaled, Quantization, TensorInfo
from .verification import Problem, Report

__version__: str = _native.VERSION

__all__ = [
    "BlameReport",
    "BlockScaled",
    "Builder",
    "CancelledError",
    "CustomOperator",
    "Device",
    "DeviceError",
    "Difference",
    "Error",
    "FileAccessError",
    "Histogram",
    "InvalidArgumentError",
    "InvalidFileError",
    "InvalidGraphError",
    "Layer",
    "LimitError",
    "Limits",
    "MismatchError",
    "Model",
    "Options",
    "OutOfMemoryError",
    "Problem",
    "Quantization",
    "Report",
    "Step",
    "TensorInfo",
    "TensorStats",
    "UnpredictableError",
    "UnsupportedError",
    "blame",
    "build",
    "clcache",
    "compare",
    "devices",
    "graph",
    "litert",
    "load",
    "reference_model",
    "tflite_micro",
]


def __getattr__(name: str) -> ModuleType:
    """These need PyTorch, which is optional and takes seconds to import."""
    if name in ("torch", "executorch"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
