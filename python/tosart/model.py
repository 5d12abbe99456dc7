"""Loading and running models."""

from __future__ import annotations

import fnmatch
import functools
import itertools
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from ctypes import c_char_p, c_void_p
from typing import TYPE_CHECKING, Any, get_args

from numpy import ndarray

from . import _custom, _graph_native, _map, _native, _source, verification
from ._convert import NARROW_RANGES, to_storage
from ._program import Program, Signature, Step, tensor_list
from .device import check_device
from .errors import InvalidArgumentError
from .graph import Graph, Operator
from .options import Keywords, Level, Options, Precision, Tune
from .tensors import Array, TensorInfo, from_storage, widened

if TYPE_CHECKING:
    from typing_extensions import Unpack

KEPT_PROGRAMS = 8

_version = _native.function("model_version", c_char_p, c_void_p)
_models: weakref.WeakSet[Model] = weakref.WeakSet()


def load(
    path_or_bytes: _source.Source, device: str = "cpu", threads: int | None = None, **options: Unpack[Keywords]
) -> Model:
    """Loads a .tosa file. It is verified and prepared by its first run, or by `Model.prepare`."""
    settings = Options(device, threads, **options)
    return Model(*_source.read(path_or_bytes, settings.mmap), settings)


class Model:
    """A loaded model. Any number of threads may run it at once, and it can be pickled."""

    def __init__(self, data: Any, name: str | None, options: Options) -> None:
        _check(options)
        self._data, self._name, self.options = data, name, options
        self._handle = _source.open_model(data, name, options)
        self._custom_ops = _custom.table(options.custom_ops, options.plugins)
        self.version: str = _native.decode(_version(self._handle))
        self.inputs: list[TensorInfo] = tensor_list("model_input", self._handle)
        self.outputs: list[TensorInfo] = tensor_list("model_output", self._handle)
        if options.precision != "native":
            self.inputs, self.outputs = list(map(widened, self.inputs)), list(map(widened, self.outputs))

        self._programs: dict[Signature, Program] = {}  # the least recently used first
        self._latest: Program | None = None
        self._state: dict[str, Array] = {}
        # Whether an input's type and shape say all that there is to check of it.
        self._plain = not any(i.is_parameter or i.scale_type or i.type in NARROW_RANGES for i in self.inputs)
        self._create_locks()
        _models.add(self)

    def run(self, /, *arrays: Any, **named: Any) -> list[Any]:
        """Returns the outputs as new arrays. Inputs go in the model's order, by keyword, or in one dictionary."""
        program, inputs = self._bind(arrays, named)
        if not program.variables:
            return program.run(inputs)
        with self._state_lock:
            return program.run(inputs, self._state)

    def map(self, samples: Iterable[Any]) -> Iterator[list[Any]]:
        """Yields `run`'s result for each tuple (or dictionary) of inputs, in order, using one core for each sample.

        It reads only a few milliseconds' worth of samples ahead. A model with variables runs them one by one.
        """
        bound = (self._bind(sample if isinstance(sample, tuple | list) else (sample,), {}) for sample in samples)
        first = next(bound, None)
        if first is None:
            return
        bound_again = itertools.chain([first], bound)
        if not first[0].variables:
            yield from _map.run_all(bound_again, self.options.threads or len(os.sched_getaffinity(0)))
            return
        for program, inputs in bound_again:
            with self._state_lock:
                outputs = program.run(inputs, self._state)
            yield outputs

    def trace(self, patterns: str | Iterable[str], /, *arrays: Any, **named: Any) -> dict[str, Any]:
        """Runs the model and returns the `tensors` whose names are or match `patterns`, in the order computed.

        Variables are read but not changed.
        """
        names = self._match([patterns] if isinstance(patterns, str) else patterns)
        program, inputs = self._convert(self._arrange(arrays, named), names)
        outputs = program.run(inputs, dict(self._state) if program.variables else None)
        return dict(zip(names, outputs[len(self.outputs) :], strict=True))

    def profile(self, /, *arrays: Any, **named: Any) -> list[Step]:
        """Runs the model and returns each step with its kernel and time, from the variables' initial values."""
        program, inputs = self._bind(arrays, named)
        return program.profile(inputs)

    def check(self, /, *arrays: Any, **named: Any) -> None:
        """Runs the model beside the reference interpreter; `MismatchError` names the first step that differs."""
        program, inputs = self._bind(arrays, named)
        program.check(inputs)

    def verify(self, *shapes: Sequence[int], level: Level | None = None) -> verification.Report:
        """Lists every rule of the specification that the model breaks, optionally given a shape for each input."""
        return verification.verify(self._handle, level or self.options.level, shapes)

    def prepare(self, *shapes: Sequence[int]) -> None:
        """Verifies, optimises and packs the model now. One with dynamic shapes needs a shape for each input."""
        self._prepared(shapes)

    def save(
        self,
        path: str | os.PathLike[str],
        version: str | None = None,
        *,
        upgrade: bool = False,
        shapes: Sequence[Sequence[int]] | None = None,
    ) -> None:
        """Writes a TOSA "1.0" or "1.1" file, atomically.

        `upgrade` also rewrites what Arm's tools refuse. `shapes`, one for each input, does so and fixes every shape.
        """
        _graph_native.save_file(self._handle, path, _graph_native.save_options(version, upgrade, shapes))

    def to_bytes(
        self, version: str | None = None, *, upgrade: bool = False, shapes: Sequence[Sequence[int]] | None = None
    ) -> bytes:
        """What `save` would write."""
        return _graph_native.save_memory(self._handle, _graph_native.save_options(version, upgrade, shapes))

    def graph(self) -> Graph:
        """A new description of all that the model holds. Edit it and pass it to `build` to make another model."""
        return _graph_native.read(self._handle)

    @functools.cached_property
    def operators(self) -> list[Operator]:
        """Those of the entry block, in an order in which they can run."""
        return self.graph().main.operators

    @functools.cached_property
    def tensors(self) -> dict[str, TensorInfo]:
        """The entry block's inputs and each tensor that it computes, by name, in the order of `operators`."""
        block = self.graph().main
        known = {tensor.info.name: tensor.info for tensor in block.tensors if not tensor.is_variable}
        computed = [name for op in block.operators if op.op not in ("CONST", "CONST_SHAPE") for name in op.outputs]
        return {name: known[name] for name in block.inputs + computed if name in known}

    @property
    def variables(self) -> dict[str, Any]:
        """A copy of each variable's value."""
        program = self._any_program()
        with self._state_lock:
            state = program.initial_state() | self._state
        return {info.name: from_storage(info, state[info.name].copy()) for info in program.variables}

    def set_variable(self, name: str, value: Any) -> None:
        known = {info.name: info for info in self._any_program().variables}
        if name not in known:
            raise InvalidArgumentError(f"the model has no variable {name!r}; it has {list(known)}")
        array = to_storage(known[name], value, "variable").array.copy()
        with self._state_lock:
            self._state[name] = array

    def reset_variables(self) -> None:
        """Gives each variable its initial value, or zeros where the model has none."""
        with self._state_lock:
            self._state.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        """The file's bytes travel, not its path, so the copy works on another machine."""
        return Model, (bytes(self._data), self._name, self.options), {"_state": dict(self._state)}

    def __repr__(self) -> str:
        def listed(tensors: list[TensorInfo]) -> str:
            return ", ".join(f"{t.name!r}: {t.type}{'[*]' if t.shape is None else list(t.shape)}" for t in tensors)

        return f"<tosart.Model ({listed(self.inputs)}) -> ({listed(self.outputs)})>"

    def _create_locks(self) -> None:
        self._programs_lock, self._state_lock = threading.RLock(), threading.RLock()

    def _bind(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> tuple[Program, Sequence[Array]]:
        """The program for these inputs, and the inputs as it takes them. Most calls repeat the last one's shapes."""
        if named or len(arrays) != len(self.inputs) or (arrays and isinstance(arrays[0], dict)):
            arrays = self._arrange(arrays, named)
        program = self._latest
        if program and self._plain:
            for array, (shape, dtype) in zip(arrays, program.input_forms):  # noqa: B905 (strict is slow)
                if not (type(array) is ndarray and array.dtype == dtype and array.shape == shape):
                    break
                if not array.flags.c_contiguous:
                    break
            else:
                return program, arrays
        return self._convert(arrays)

    def _arrange(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        if len(arrays) == 1 and isinstance(arrays[0], Mapping):
            named, arrays = {**arrays[0], **named}, ()
        names = [info.name for info in self.inputs]
        for name in named:
            if name not in names:
                raise InvalidArgumentError(f"the model has no input {name!r}; it has {names}")
            if names.index(name) < len(arrays):
                raise InvalidArgumentError(f"input {name!r} is given twice, by position and by name")
        if len(arrays) + len(named) != len(names):
            raise InvalidArgumentError(
                f"expected {len(names)} input{'s' * (len(names) != 1)} {names}, given {len(arrays) + len(named)}"
            )
        return [*arrays, *(named[name] for name in names[len(arrays) :])]

    def _convert(self, arrays: Sequence[Any], tensors: tuple[str, ...] = ()) -> tuple[Program, list[Array]]:
        stored = [to_storage(info, array, "input") for info, array in zip(self.inputs, arrays, strict=True)]
        parameters = [s.array.tobytes() if i.is_parameter else None for i, s in zip(self.inputs, stored, strict=True)]
        program = self._program(Signature(tuple(s.shape for s in stored), tuple(parameters), tensors))
        return program, [s.array for s in stored]

    def _program(self, signature: Signature) -> Program:
        with self._programs_lock:
            program = self._programs.pop(signature, None)
            program = program or Program(self._handle, self.options, self._custom_ops, signature)
            self._programs[signature] = program
            if len(self._programs) > KEPT_PROGRAMS:
                del self._programs[next(iter(self._programs))]
            if not signature.tensors:
                self._latest = program
            return program

    def _prepared(self, shapes: Sequence[Sequence[int]]) -> Program:
        if not shapes:
            for info in self.inputs:
                if info.shape is None or -1 in info.shape:
                    raise InvalidArgumentError(f"input {info.name!r} has a dynamic shape: pass shapes to prepare()")
            shapes = [info.shape or () for info in self.inputs]
        if len(shapes) != len(self.inputs):
            raise InvalidArgumentError(f"expected a shape for each of {len(self.inputs)} inputs, given {len(shapes)}")
        return self._program(Signature(tuple(map(tuple, shapes)), (None,) * len(shapes)))

    def _any_program(self) -> Program:
        return self._latest or self._prepared(())

    def _match(self, patterns: Iterable[str]) -> tuple[str, ...]:
        chosen: set[str] = set()
        for pattern in patterns:
            found = [pattern] if pattern in self.tensors else fnmatch.filter(self.tensors, pattern)
            if not found:
                raise InvalidArgumentError(f"no tensor's name matches {pattern!r}; model.tensors lists them")
            chosen.update(found)
        return tuple(name for name in self.tensors if name in chosen)


def _check(options: Options) -> None:
    check_device(options.device)
    if options.threads is not None and not 0 < options.threads < 2**31:
        raise InvalidArgumentError(f"threads must be positive or None, not {options.threads}")
    _native.choice("level", options.level, get_args(Level))
    _native.choice("precision", options.precision, get_args(Precision))
    _native.choice("tune", options.tune, get_args(Tune))


def _renew_locks() -> None:
    """A lock that another thread held during fork() would never be released."""
    for model in list(_models):
        model._create_locks()


os.register_at_fork(after_in_child=_renew_locks)
