"""A stand-in for the `runtime` module of the package tflite_micro, with the same integers.

from tosart.tflite_micro import runtime  # in place of: from tflite_micro import runtime
"""

from __future__ import annotations

import enum
import os
import sys
from typing import Any

from ._subgraph import NotHonouredError, Subgraph, raising
from ._variables import Variables
from .model import load
from .tensors import Array, Record

__all__ = ["Interpreter", "InterpreterConfig", "runtime"]

# The original module is one level deeper, and either path may be imported.
runtime = sys.modules[f"{__name__}.runtime"] = sys.modules[__name__]
_OK = 0  # kTfLiteOk


class InterpreterConfig(enum.Enum):
    kAllocationRecording = 0
    kPreserveAllTensors = 1


class Interpreter:
    """Runs on one thread. The sizes of memory change no result and are ignored: no arena is ever too small."""

    def __init__(
        self,
        model_data: bytes,
        custom_op_registerers: list[str],
        arena_size: int | None,
        intrepreter_config: InterpreterConfig = InterpreterConfig.kAllocationRecording,  # the original's spelling
        alt_decompression_memory_size: int = 0,
    ) -> None:
        if not isinstance(model_data, bytes | bytearray | memoryview):
            raise ValueError(f"model_data must be the bytes of a .tflite file, not {type(model_data).__name__}")
        if not isinstance(custom_op_registerers, list):
            raise ValueError("custom_op_registerers must be a list of names")
        if custom_op_registerers:
            raise NotHonouredError("custom_op_registerers", "give tosart.load your operators as custom_ops or plugins")
        self._preserves_tensors = intrepreter_config.name == "kPreserveAllTensors"
        self._variables = Variables()
        with raising(RuntimeError):
            self._graph = Subgraph(load(model_data, threads=1), self._variables, self._preserves_tensors)
            self._graph.allocate()

    @classmethod
    def from_file(
        cls,
        model_path: str | os.PathLike[str],
        custom_op_registerers: list[str] | None = None,
        arena_size: int | None = None,
        intrepreter_config: InterpreterConfig = InterpreterConfig.kAllocationRecording,
        alt_decompression_memory_size: int = 0,
    ) -> Interpreter:
        if model_path is None or not os.path.isfile(model_path):
            raise ValueError(f"Invalid model file path: {model_path!r}")
        with open(model_path, "rb") as file:
            data = file.read()
        return cls.from_bytes(
            data, custom_op_registerers, arena_size, intrepreter_config, alt_decompression_memory_size
        )

    @classmethod
    def from_bytes(
        cls,
        model_data: bytes,
        custom_op_registerers: list[str] | None = None,
        arena_size: int | None = None,
        intrepreter_config: InterpreterConfig = InterpreterConfig.kAllocationRecording,
        alt_decompression_memory_size: int = 0,
    ) -> Interpreter:
        registerers = [] if custom_op_registerers is None else custom_op_registerers
        return cls(model_data, registerers, arena_size, intrepreter_config, alt_decompression_memory_size)

    def set_input(self, input_data: Any, index: int) -> None:
        self._graph.set(_at(self._graph.inputs, index), input_data)

    def invoke(self) -> int:
        self._graph.invoke()
        return _OK

    def get_output(self, index: int) -> Any:
        return self._copy(_at(self._graph.outputs, index))

    def reset(self) -> int:
        self._variables.reset()
        return _OK

    def get_input_details(self, index: int) -> Record:
        return self._details(_at(self._graph.inputs, index))

    def get_output_details(self, index: int) -> Record:
        return self._details(_at(self._graph.outputs, index))

    def GetTensor(self, tensor_index: int, subgraph_index: int) -> Record:
        if not self._preserves_tensors:
            raise RuntimeError("GetTensor needs intrepreter_config=InterpreterConfig.kPreserveAllTensors")
        if subgraph_index != 0:
            raise NotHonouredError("GetTensor with a subgraph_index other than 0")
        index = _at(range(len(self._graph.tensors)), tensor_index)
        return {
            "dtype": self._graph.dtype(index).type,
            "shape": self._graph.shape(index),
            "tensor_data": self._copy(index),
        }

    def print_allocations(self) -> None:
        raise NotHonouredError("print_allocations", "tosart's memory says nothing of a microcontroller's arena")

    def _copy(self, index: int) -> Any:
        value: Array | None = self._graph.get(index)
        if value is None:
            raise ValueError(f"tensor {index} has no value")
        return value.copy() if value.ndim else value[()]

    def _details(self, index: int) -> Record:
        graph = self._graph
        return {
            "dtype": graph.dtype(index).type,
            "shape": graph.shape(index),
            "quantization_parameters": graph.quantization(index),
        }


def _at(indices: list[int] | range, place: int) -> int:
    if place is None or place < 0:
        raise ValueError(f"an index must be 0 or more, not {place}")
    if place >= len(indices):
        raise IndexError(f"index {place} is out of bounds: there are {len(indices)} such tensors")
    return indices[place]
