"""A model prepared for one set of input shapes, and the programs that a model keeps."""

from __future__ import annotations

import contextlib
import math
import os
import threading
import warnings
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._custom import CustomOps
from ._native import Context
from .errors import UnsupportedError
from .options import Options
from .tensors import Array, TensorInfo, describe, describe_all, storage

KEPT_PROGRAMS = 8


class Specialization(NamedTuple):
    """All that tells one program of a model from another."""

    shapes: tuple[tuple[int, ...], ...]
    parameters: tuple[bytes | None, ...]  # the values of the inputs that are fixed when preparing
    tensors: tuple[str, ...] = ()  # added after the outputs
    only_tensors: bool = False  # in place of the outputs


@dataclass(frozen=True)
class Step:
    """One kernel's share of a run."""

    operators: str  # such as "CONV2D+RESCALE+CLAMP"
    kernel: str  # "reference" where the step is left to the reference interpreter
    output: TensorInfo
    operations: float  # a multiply-add counts as two
    seconds: float


class Program:
    """Its methods take and give arrays of the forms that `tensors.storage` names."""

    lock = None  # without variables, runs need not take turns

    def __init__(self, model: _native.Handle, options: Options, custom_ops: CustomOps, key: Specialization) -> None:
        inputs = [{"dims": shape, "value": value} for shape, value in zip(key.shapes, key.parameters, strict=True)]
        request = vars(options) | {"inputs": inputs, "tensors": key.tensors, "only_tensors": key.only_tensors}
        self.handle = _native.create_program(model, request, custom_ops.adapters, custom_ops.plugins, _warn)
        self._custom_ops = custom_ops
        self.contexts: list[Context] = []  # those that are idle

        described = _native.describe_program(self.handle)
        self.inputs = list(map(describe, described["inputs"]))
        self.outputs = describe_all(model, described["outputs"])
        self.variables = list(map(describe, described["variables"]))
        self.batch_size: int = described["batch_size"]  # samples that the device runs at once
        self.is_on_device = options.device.startswith("opencl")  # which does its own spreading, in its own memory
        self.input_forms = list(map(storage, self.inputs))
        self.output_forms = list(map(storage, self.outputs))
        self.sample_bytes = sum(
            math.prod(shape) * dtype.itemsize for shape, dtype in self.input_forms + self.output_forms
        )

    def takes(self, inputs: Sequence[Any]) -> bool:
        """Whether all the arrays can be used as they are."""
        return _native.have_forms(inputs, self.input_forms)

    def run(self, inputs: Sequence[Array], variables: Sequence[Array | None] = ()) -> list[Array]:
        """Variables start from the given values, or else their initial ones, and what becomes of them is dropped."""
        context = self.take_context()
        context.set_variables(list(variables))
        outputs = context.run(inputs, None)
        assert outputs is not None
        self.give_back(context)
        return outputs

    def profile(self, inputs: Sequence[Array]) -> list[Step]:
        steps = _native.program_steps(self.handle)
        seconds = np.zeros(len(steps))
        context = self.take_context()
        context.set_variables([])
        context.profile(inputs, seconds)
        self.give_back(context)
        times = zip(steps, seconds.tolist(), strict=True)
        return [Step(s["operators"], s["kernel"], describe(s["output"]), s["operations"], time) for s, time in times]

    def check(self, inputs: Sequence[Array]) -> None:
        context = self.take_context()
        context.set_variables([])
        context.check(inputs)
        self.give_back(context)

    def new_context(self, threads: int = 0) -> Context:
        return Context(self.handle, threads, (*self.input_forms, *self.output_forms), bool(self._custom_ops))

    def take_context(self) -> Context:
        """Each concurrent caller gets its own."""
        try:
            return self.contexts.pop()
        except IndexError:
            return self.new_context()

    def give_back(self, context: Context) -> None:
        self.contexts.append(context)

    def initial_variables(self) -> dict[str, Array]:
        return self.read_variables(self.new_context(threads=1))

    def read_variables(self, context: Context) -> dict[str, Array]:
        values = {info.name: np.empty(*storage(info)) for info in self.variables}
        for index, info in enumerate(self.variables):
            context.read_variable(index, values[info.name])
        return values


class Programs:
    """The programs of a model that were used last."""

    def __init__(self, model: _native.Handle, options: Options) -> None:
        self._model, self._options = model, options
        self._custom_ops = CustomOps(options.custom_ops, options.plugins)
        self._lock = threading.RLock()
        self.kept: dict[Specialization, Program] = {}  # the least recently used first
        _all_programs.add(self)

    def get(self, key: Specialization) -> Program:
        with self._lock:
            program = self.kept.pop(key, None) or Program(self._model, self._options, self._custom_ops, key)
            self.kept[key] = program
            if len(self.kept) > KEPT_PROGRAMS:
                del self.kept[next(iter(self.kept))]
            return program

    def get_with_tensors(self, key: Specialization) -> Program:
        """If the whole model cannot run, as past an unregistered CUSTOM operator, it gives the tensors alone."""
        alone = key._replace(only_tensors=True)
        if alone not in self.kept:
            with contextlib.suppress(UnsupportedError):
                return self.get(key)
        return self.get(alone)


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=2)


def _renew_locks() -> None:
    """A lock that another thread held during fork() would never be released."""
    for programs in list(_all_programs):
        programs._lock = threading.RLock()


_all_programs: weakref.WeakSet[Programs] = weakref.WeakSet()
os.register_at_fork(after_in_child=_renew_locks)
