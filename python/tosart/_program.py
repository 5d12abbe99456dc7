"""A model prepared for one set of input shapes, and the contexts that run it."""

from __future__ import annotations

import ctypes
import math
import os
import threading
import warnings
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from . import _custom, _native
from .errors import InvalidArgumentError
from .options import Level, Options, Precision, Tune
from .tensors import Array, TensorInfo, describe, from_storage, storage

_create_program = _native.checked("python_prepare", c_void_p, c_void_p, c_void_p, c_int)
_release_program = _native.function("program_release", None, c_void_p)
_describe_program = _native.function("program_describe", _native.tosart_program_info, c_void_p)
_describe_step = _native.function("program_step", _native.tosart_step_info, c_void_p, c_size_t)
_create_context = _native.checked("context_create", c_void_p, c_int, c_void_p)
_release_context = _native.function("context_release", None, c_void_p)
_cancel = _native.function("context_cancel", None, c_void_p)
_profile = _native.checked("context_profile", c_void_p, c_void_p, c_void_p, c_void_p)
_check = _native.checked("context_check", c_void_p, c_void_p, c_void_p)
_read_variable = _native.checked("context_read_variable", c_void_p, c_size_t, c_void_p)
_write_variable = _native.checked("context_write_variable", c_void_p, c_size_t, c_void_p)
_reset_variables = _native.checked("context_reset_variables", c_void_p)
_run = _native.function("python_run", c_int, c_void_p, c_int, c_int)

_main_thread = threading.main_thread().ident


def _adopt_main_thread() -> None:
    global _main_thread
    _main_thread = threading.get_ident()


os.register_at_fork(after_in_child=_adopt_main_thread)


class Signature(NamedTuple):
    """All that tells one program of a model from another."""

    shapes: tuple[tuple[int, ...], ...]
    parameters: tuple[bytes | None, ...]  # the values of the inputs that are fixed when preparing
    tensors: tuple[str, ...] = ()  # added after the outputs


@dataclass(frozen=True)
class Step:
    """One kernel's share of a run."""

    operators: str  # such as "CONV2D+RESCALE+CLAMP"
    kernel: str  # "reference" where the step is left to the reference interpreter
    output: TensorInfo
    operations: float  # a multiply-add counts as two
    seconds: float


def tensor_list(name: str, handle: c_void_p) -> list[TensorInfo]:
    """The descriptions behind a pair of functions such as tosart_model_input and tosart_model_input_count."""
    count = _native.function(f"{name}_count", c_size_t, c_void_p)(handle)
    item = _native.function(name, _native.tosart_tensor_info, c_void_p, c_size_t)
    return [describe(item(handle, index)) for index in range(count)]


class Program:
    def __init__(self, model: c_void_p, options: Options, custom_ops: Any, signature: Signature) -> None:
        self.handle = _native.Handle(_release_program, model, custom_ops)
        messages: list[bytes] = []
        native = _program_options(options, custom_ops, signature)
        native.warn = _native.Warn(lambda _user, message: messages.append(message))
        try:
            _create_program(model, byref(native), byref(self.handle), threading.get_ident() == _main_thread)
        except BaseException as error:
            raise _custom.take_exception() or error from None
        for message in messages:
            warnings.warn(message.decode(errors="replace"), RuntimeWarning, stacklevel=2)

        self.inputs = tensor_list("program_input", self.handle)
        self.outputs = tensor_list("program_output", self.handle)
        self.variables = tensor_list("program_variable", self.handle)
        self.input_forms = [storage(info) for info in self.inputs]
        self.output_forms = [storage(info) for info in self.outputs]
        self.sample_bytes = [math.prod(shape) * dtype.itemsize for shape, dtype in self.input_forms + self.output_forms]
        self._has_block_scaled_output = any(info.scale_type for info in self.outputs)
        self._idle: list[Context] = []

    def run(self, inputs: Sequence[Array], state: dict[str, Array] | None = None) -> list[Any]:
        """Variables start from `state`, which changes only if the run succeeds."""
        outputs = [np.empty(shape, dtype) for shape, dtype in self.output_forms]
        while True:
            context = self.take_context()
            if state is not None:
                self._load_state(context, state)
            if not context.run([*inputs, *outputs], 1):
                break
            if error := context.exception():
                raise error
        if state is not None:
            state.update(self._read_state(context))
        self._idle.append(context)
        return self.present(outputs)

    def initial_state(self) -> dict[str, Array]:
        return self._read_state(Context(self, 1))

    def profile(self, inputs: Sequence[Array]) -> list[Step]:
        seconds = (c_double * _describe_program(self.handle).step_count)()
        self._examine(_profile, inputs, seconds)
        steps = (_describe_step(self.handle, index) for index in range(len(seconds)))
        return [
            Step(_native.decode(step.operators), _native.decode(step.kernel), describe(step.output), step.operations, t)
            for step, t in zip(steps, seconds, strict=True)
        ]

    def check(self, inputs: Sequence[Array]) -> None:
        self._examine(_check, inputs)

    def present(self, outputs: list[Array]) -> list[Any]:
        return list(map(from_storage, self.outputs, outputs)) if self._has_block_scaled_output else outputs

    def take_context(self) -> Context:
        """Each concurrent caller gets its own. One whose run failed is never handed back."""
        try:
            return self._idle.pop()
        except IndexError:
            return Context(self, 0)

    def _examine(self, function: Any, inputs: Sequence[Array], *rest: Any) -> None:
        """Calls one of the library's other kinds of run, and drops the outputs."""
        outputs = [np.empty(shape, dtype) for shape, dtype in self.output_forms]
        pointers = [_native.array(c_void_p, [array.ctypes.data for array in arrays]) for arrays in (inputs, outputs)]
        context = self.take_context()
        self._load_state(context, {})
        try:
            function(context.handle, *pointers, *rest)
        except BaseException as error:
            raise _custom.take_exception() or error from None
        self._idle.append(context)

    def _load_state(self, context: Context, state: dict[str, Array]) -> None:
        if len(state) < len(self.variables):
            _reset_variables(context.handle)
        for index, info in enumerate(self.variables):
            if info.name in state:
                value = state[info.name]
                if value.shape != storage(info)[0]:
                    raise InvalidArgumentError(
                        f"variable {info.name!r} has shape {list(value.shape)}, but these inputs need "
                        f"{list(info.shape or ())}; call reset_variables() first"
                    )
                _write_variable(context.handle, index, value.ctypes.data)

    def _read_state(self, context: Context) -> dict[str, Array]:
        state = {info.name: np.empty(*storage(info)) for info in self.variables}
        for index, info in enumerate(self.variables):
            _read_variable(context.handle, index, state[info.name].ctypes.data)
        return state


class Context:
    def __init__(self, program: Program, threads: int) -> None:
        self.handle = _native.Handle(_release_context, program.handle)
        _create_context(program.handle, threads, byref(self.handle))
        count = len(program.sample_bytes)
        self._arrays = (c_size_t * count)()
        self.call = _native.python_call(
            context=self.handle.value,
            input_count=len(program.inputs),
            output_count=len(program.outputs),
            data_offset=object.__basicsize__,
            arrays=self._arrays,
            sample_bytes=_native.array(c_size_t, program.sample_bytes),
            pointers=(c_void_p * count)(),
        )
        self._address = ctypes.addressof(self.call)

    def run(self, arrays: list[Array], samples: int) -> int:
        """Takes the inputs and then the outputs, each holding `samples` tensors, and returns the status."""
        self._arrays[:] = list(map(id, arrays))
        status: int = _run(self._address, samples, threading.get_ident() == _main_thread)
        return status

    def exception(self) -> BaseException | None:
        """Why this thread's run failed; None after a Ctrl-C whose Python handler chose to carry on."""
        return _custom.take_exception() or (None if self.call.interrupted else _native.exception(self.call.error))

    def cancel(self) -> None:
        _cancel(self.handle)


def _program_options(options: Options, custom_ops: Any, signature: Signature) -> _native.tosart_program_options:
    return _native.tosart_program_options(
        device=_native.encode(options.device),
        threads=options.threads or 0,
        inputs=_native.inputs(signature.shapes, signature.parameters),
        input_count=len(signature.shapes),
        tensors=_native.array(c_char_p, [_native.encode(name) for name in signature.tensors]),
        tensor_count=len(signature.tensors),
        custom_ops=custom_ops,
        custom_op_count=len(custom_ops),
        strict=options.strict,
        level=get_args(Level).index(options.level),
        precision=get_args(Precision).index(options.precision),
        tune=get_args(Tune).index(options.tune),
        tune_seconds=options.tune_seconds or 0,
        cache=None if options.cache is None else _native.encode(options.cache),
    )
