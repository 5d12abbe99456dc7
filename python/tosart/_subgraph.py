"""A .tflite subgraph as TensorFlow Lite's interpreters show it: numbered tensors that keep their values."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from . import _native
from ._convert import plain_array
from ._program import Program, Specialization
from ._variables import Variables
from .errors import Error, InvalidFileError
from .model import Model
from .tensors import Array, Record, describe, numpy_type, storage, view

# By the file's name for a type. The rest are as `numpy_type` has them.
_DTYPES = {"int2": "int8", "string": "bytes", "resource": "object", "variant": "object"}


class NotHonouredError(NotImplementedError, ValueError):
    """The program asks for something of the original package that tosart does not do."""

    def __init__(self, what: str, instead: str = "") -> None:
        super().__init__(f"tosart does not honour {what}{instead and ': '}{instead}")


@contextlib.contextmanager
def raising(kind: type[Exception]) -> Iterator[None]:
    """The original packages raise only Python's own exceptions, which is what their users catch."""
    try:
        yield
    except (Error, OSError) as error:
        raise kind(str(error)) from error


class Subgraph:
    def __init__(self, model: Model, variables: Variables, preserves_tensors: bool) -> None:
        if model.format != "tflite":
            raise InvalidFileError("the model is not a .tflite file; tosart.load takes it")
        self.model, self.tensors = model, model._file_tensors
        self._constants_owner = model._handle  # a resize may replace the model
        self._variables = variables
        index_of = {tensor["info"]["name"]: index for index, tensor in enumerate(self.tensors)}
        self.inputs = [index_of[info.name] for info in model.inputs]
        self.outputs = [index_of[info.name] for info in model.outputs]
        ends = {*self.inputs, *self.outputs}
        computed = (i for i, tensor in enumerate(self.tensors) if tensor["has_value"] and not _keeps_value(tensor))
        self._preserved = [index for index in computed if index not in ends] if preserves_tensors else []
        self._has_parameters = any(info.is_parameter for info in model.inputs)

        self._held = {index: self._zeros(index, self.tensors[index]["info"]["dims"]) for index in self.inputs}
        self.values = {index: self._shown(index, held) for index, held in self._held.items()}
        self.is_allocated = False
        self.program: Program | None = None
        self._inputs: tuple[Array, ...] = ()
        self._results: list[Array] = []

    def dtype(self, index: int) -> np.dtype[Any]:
        """Raises ValueError for a type that has no arrays."""
        name = self.tensors[index]["file_type"]
        try:
            return numpy_type(_DTYPES.get(name, name))
        except TypeError:
            raise ValueError(f"tensor {index} has {name}") from None

    def shape(self, index: int) -> Array:
        if index in self.values:
            return np.array(self.values[index].shape, np.int32)
        return self._without_pair(index, self.tensors[index]["info"]["dims"])

    def shape_signature(self, index: int) -> Array:
        declared = self._without_pair(index, self.tensors[index]["signature_dims"])
        return declared if -1 in declared else self.shape(index)

    def quantization(self, index: int) -> Record:
        found = self.tensors[index]["quantization"]
        return {
            "scales": np.array(found["scales"], np.float32),
            "zero_points": np.array(found["zero_points"], np.int32),
            "quantized_dimension": found["axis"],
        }

    def resize(self, index: int, shape: tuple[int, ...]) -> None:
        if shape == self.values[index].shape:
            return
        dims = (*shape, 2) if self._is_complex(index) else shape
        allowed = self.model.inputs[self.inputs.index(index)].shape or ()
        fits = len(dims) == len(allowed) and all(size in (-1, new) for size, new in zip(allowed, dims, strict=True))
        if not fits and not self.model.options.resizable:
            self.model = Model(self.model._data, self.model._name, replace(self.model.options, resizable=True))
        self._hold(index, self._zeros(index, dims))
        self.is_allocated = False

    def allocate(self) -> None:
        """Where an input's value decides shapes, the program can only be made by `invoke`."""
        self._inputs = tuple(self._held[index] for index in self.inputs)
        if not self._has_parameters:
            self._prepare()
        self.is_allocated = True

    def set(self, index: int, value: Any) -> None:
        """Takes only the input's own type and shape, and copies."""
        target = self.values[index]
        if not _native.try_copy(target, value, target.nbytes):
            value = plain_array(np.asarray(value))
            _check_fits(value, target, self.tensors[index]["file_name"])
            target[...] = value

    def get(self, index: int) -> Array | None:
        """The tensor's own array; or None for one that was not preserved."""
        if index in self.values:
            return self.values[index]
        tensor = self.tensors[index]
        info = describe(tensor["info"])
        if tensor["data"]:
            return self._shown(index, view(info, tensor["data"], owner=self._constants_owner))
        if tensor["is_variable"] and self.program:
            return self._variable(index, self.program)
        return None

    def invoke(self) -> None:
        try:
            if self._has_parameters:
                self._prepare()
            assert self.program
            if self.program is self._variables.program:  # an interpreter is for one thread, so this needs no lock
                self._variables.contexts[0].run(self._inputs, self._results)
            else:
                self._variables.run(self.program, self._inputs, self._results)
        except Error as error:
            raise RuntimeError(str(error)) from error

    def variable_names(self) -> list[str]:
        """Of the tensors that are marked as variables, such as an LSTM's; not of resources."""
        return [tensor["info"]["name"] for tensor in self.tensors if tensor["is_variable"]]

    def _prepare(self) -> None:
        inputs = zip(self.model.inputs, self._inputs, strict=True)
        parameters = tuple(array.tobytes() if info.is_parameter else None for info, array in inputs)
        names = tuple(self.tensors[index]["info"]["name"] for index in self._preserved)
        program = self.model._programs.get(Specialization(tuple(a.shape for a in self._inputs), parameters, names))
        if program is self.program:
            return
        self.program = program
        self._results = [np.zeros(*form) for form in program.output_forms]
        for index, result in zip(self.outputs + self._preserved, self._results, strict=True):
            if index not in self.inputs:
                self._hold(index, result)

    def _variable(self, index: int, program: Program) -> Array | None:
        values = program.initial_variables() | self._variables.values()
        held = values.get(self.tensors[index]["info"]["name"])
        return None if held is None else self._shown(index, held)

    def _hold(self, index: int, array: Array) -> None:
        self._held[index], self.values[index] = array, self._shown(index, array)

    def _zeros(self, index: int, dims: Any) -> Array:
        return np.zeros(*storage(describe(self.tensors[index]["info"] | {"dims": dims})))

    def _is_complex(self, index: int) -> bool:
        """The graph holds complex numbers as a last axis of 2."""
        return bool(self.tensors[index]["file_type"] == "complex64")

    def _without_pair(self, index: int, dims: list[int]) -> Array:
        return np.array(dims[:-1] if self._is_complex(index) else dims, np.int32)

    def _shown(self, index: int, held: Array) -> Array:
        shown = held.view(self.dtype(index))
        return shown[..., 0] if self._is_complex(index) else shown


def _keeps_value(tensor: Record) -> bool:
    return bool(tensor["data"] or tensor["is_variable"])


def _check_fits(value: Array, target: Array, name: str) -> None:
    """Programs and their tests match on the start of these messages, so that is the originals'."""
    if value.dtype != target.dtype:
        given, wanted = value.dtype.name.upper(), target.dtype.name.upper()
        raise ValueError(f"Cannot set tensor: Got value of type {given} but expected type {wanted} for {name!r}")
    if value.shape != target.shape:
        given, wanted = str(list(value.shape)), str(list(target.shape))
        raise ValueError(f"Cannot set tensor: Dimension mismatch. Got {given} but expected {wanted} for {name!r}")
