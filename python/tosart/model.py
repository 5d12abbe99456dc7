"""Loading and running models."""

from __future__ import annotations

import fnmatch
import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from . import _graph_records, _map, _native, _source, analysis, verification
from ._convert import needs_no_conversion, to_storage
from ._inputs import InputNames
from ._outputs import Presenter
from ._program import Program, Programs, Specialization, Step
from ._variables import Variables
from .errors import InvalidArgumentError
from .graph import Graph, Operator
from .options import Keywords, Level, Options
from .tensors import Array, Record, TensorInfo, describe_all, from_storage, info_record, widened

if TYPE_CHECKING:
    from typing_extensions import Unpack

Shapes = Sequence[Sequence[int]]


def load(
    path_or_bytes: _source.Source, device: str = "cpu", threads: int | None = None, **options: Unpack[Keywords]
) -> Model:
    """Loads a .tosa, .tflite or .pte file. It is verified and prepared by its first run, or by `Model.prepare`."""
    settings = Options(device, threads, **options)
    return Model(*_source.read(path_or_bytes, settings.mmap), settings)


class Model:
    """A loaded model. Any number of threads may run it at once, and it can be pickled."""

    def __init__(self, data: bytes | _source.OpenFile, name: str | None, options: Options) -> None:
        options.check()
        self._data, self._name, self.options = data, name, options
        self._handle = _source.open_model(data, name, options)
        described = _native.describe_model(self._handle)
        self.format: str = described["format"]  # "tosa", "tflite" or "pte"
        self.version: str = described["version"]
        self._signatures: list[Record] = described["signatures"]
        self.signatures: list[str] = [signature["name"] for signature in self._signatures]
        self.inputs: list[TensorInfo] = describe_all(self._handle, described["inputs"])
        self.outputs: list[TensorInfo] = describe_all(self._handle, described["outputs"])
        if options.precision != "native":
            self.inputs, self.outputs = list(map(widened, self.inputs)), list(map(widened, self.outputs))

        self._names = InputNames([info.name for info in self.inputs])
        self._programs = Programs(self._handle, options)
        self._variables = Variables()
        self._latest: Program | None = None
        # Most calls repeat the last one's shapes. Where types and shapes are all there is to check, C does it all.
        self._has_plain_inputs = all(not info.is_parameter and needs_no_conversion(info) for info in self.inputs)
        self._shortcut: Program | Variables | None = None  # has the contexts for that

    def run(
        self, /, *arrays: Any, out: Any = None, real: Any = False, unsigned: Any = False, **named: Any
    ) -> list[Any]:
        """Returns the list of outputs. Inputs go in the model's order, by keyword, or in one dictionary.

        The outputs are new arrays, or those of `out`. With `real`, those that have a scale are dequantized to float32.
        With `unsigned`, those that the graph writes as unsigned are uint8 or uint16.
        """
        if (shortcut := self._shortcut) is not None and real is False and unsigned is False:
            outputs = _native.try_run(shortcut.contexts, shortcut.lock, self._names.names, arrays, named, out)
            if outputs is not None:
                return outputs

        out, real, unsigned = self._take_inputs(arrays, named, out=out, real=real, unsigned=unsigned)
        program, inputs = self._bind(arrays, named)
        presenter = Presenter(program.outputs, real, unsigned)
        if out is None:
            return presenter.present(self._run(program, inputs))
        targets = [out] if isinstance(out, ndarray) else list(out)
        presenter.check_out(targets)
        for target, output in zip(targets, presenter.present(self._run(program, inputs)), strict=True):
            target[...] = output
        return targets

    def map(self, samples: Iterable[Any], *, real: bool = False, unsigned: bool = False) -> Iterator[list[Any]]:
        """Yields `run`'s result for each tuple (or dictionary) of inputs, in order, using one core for each sample.

        It reads only a few milliseconds' worth of samples ahead. A model with variables runs them one by one.
        """
        bound = (self._bind(_as_arguments(sample), {}) for sample in samples)
        first = next(bound, None)
        if first is None:
            return
        bound_again = itertools.chain([first], bound)
        results: Iterator[_map.Result]
        if first[0].variables:
            results = ((program, self._run(program, inputs)) for program, inputs in bound_again)
        else:
            threads = self.options.threads or _native.available_cpus()
            results = _map.run_all(bound_again, threads, may_pause=not isinstance(samples, list | tuple | ndarray))
        for program, run in itertools.groupby(results, lambda result: result[0]):
            presenter = Presenter(program.outputs, real, unsigned)
            yield from (presenter.present(outputs) for _, outputs in run)

    def trace(
        self, patterns: str | Iterable[str], /, *arrays: Any, real: Any = False, unsigned: Any = False, **named: Any
    ) -> dict[str, Any]:
        """Runs the model and returns the `tensors` whose names are or match `patterns`, in the order computed.

        Variables are read but not changed.
        """
        real, unsigned = self._take_inputs(arrays, named, real=real, unsigned=unsigned)
        names = self._match(patterns)
        program, inputs = self._bind_with_tensors(arrays, named, names)
        first = len(program.outputs) - len(names)
        presenter = Presenter(program.outputs[first:], real, unsigned)
        outputs = program.run(inputs, self._variables.values_for(program))
        return dict(zip(names, presenter.present(outputs[first:]), strict=True))

    def stats(
        self, samples: Iterable[Any], patterns: str | Iterable[str] = "*", *, histograms: bool = False
    ) -> dict[str, analysis.TensorStats]:
        """The range, saturation and headroom of the `tensors` that match, over samples as `map` takes them.

        Variables carry over from one sample to the next, and then have the values that they had before.
        """
        names = self._match(patterns)
        stats = _native.create_stats(self._handle, {"tensors": names, "histograms": histograms})
        variables = Variables()
        variables.update(self._variables.values())
        for sample in [samples] if self._is_one_sample(samples) else samples:
            program, inputs = self._bind_with_tensors(_as_arguments(sample), {}, names)
            _native.add_to_stats(stats, program.handle, variables.run(program, inputs))
        return {name: analysis.read_stats(stats, index) for index, name in enumerate(names)}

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
        """Verifies, optimises and packs the model now. A .tosa model with dynamic shapes needs one for each input."""
        self._prepared(shapes)

    def save(
        self,
        path: str | os.PathLike[str],
        version: str | None = None,
        *,
        upgrade: bool = False,
        shapes: Shapes | None = None,
    ) -> None:
        """Writes a TOSA "1.0" or "1.1" file, atomically.

        `upgrade` also rewrites what Arm's tools refuse. `shapes`, one for each input, does so and fixes every shape.
        """
        _native.save(self._handle, _save_options(version, upgrade, shapes), path)

    def to_bytes(self, version: str | None = None, *, upgrade: bool = False, shapes: Shapes | None = None) -> bytes:
        """What `save` would write."""
        data: bytes = _native.save(self._handle, _save_options(version, upgrade, shapes))
        return data

    def graph(self) -> Graph:
        """A new description of all that the model holds. Edit it and pass it to `build` to make another model."""
        return _graph_records.read_graph(self._handle)

    @functools.cached_property
    def operators(self) -> list[Operator]:
        """Those of the entry block, in an order in which they can run."""
        return self.graph().main.operators

    @functools.cached_property
    def tensors(self) -> dict[str, TensorInfo]:
        """The inputs and each tensor that the entry block computes, by name, in the order of `operators`.

        Of a .tflite model, it lists those that the file has.
        """
        block = self.graph().main
        computed = [name for op in block.operators if op.op not in ("CONST", "CONST_SHAPE") for name in op.outputs]
        order = block.inputs + computed
        if self.format == "tflite":
            kept = (t for t in self._file_tensors if t["has_value"] and not t["is_constant"] and not t["is_variable"])
            records = {tensor["info"]["name"]: tensor["info"] for tensor in kept}
            order += records
        else:
            records = {t.info.name: info_record(t.info) for t in block.tensors if not t.is_variable}
        infos = describe_all(self._handle, [records[name] for name in dict.fromkeys(order) if name in records])
        return {info.name: info for info in infos}

    @property
    def variables(self) -> dict[str, Any]:
        """A copy of each variable's value."""
        program = self._latest or self._prepared(())
        values = program.initial_variables() | self._variables.values()
        return {info.name: from_storage(info, values[info.name].copy()) for info in program.variables}

    def set_variable(self, name: str, value: Any) -> None:
        known = {info.name: info for info in (self._latest or self._prepared(())).variables}
        if name not in known:
            raise InvalidArgumentError(f"the model has no variable {name!r}; it has {list(known)}")
        self._variables.update({name: to_storage(known[name], value, "variable").array.copy()})

    def reset_variables(self) -> None:
        """Gives each variable its initial value, or zeros where the model has none."""
        self._variables.reset()

    def __reduce__(self) -> tuple[Any, ...]:
        """The file's bytes travel, not its path, so the copy works on another machine."""
        return Model, (bytes(self._data), self._name, self.options), {"_state": self._variables.values()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._variables.update(state["_state"])

    def __repr__(self) -> str:
        def listed(tensors: list[TensorInfo]) -> str:
            return ", ".join(
                f"{t.name!r}: {t.value_type}{'[*]' if t.shape is None else list(t.shape)}" for t in tensors
            )

        return f"<tosart.Model ({listed(self.inputs)}) -> ({listed(self.outputs)})>"

    @functools.cached_property
    def _file_tensors(self) -> list[Record]:
        return _native.file_tensors(self._handle)

    def _take_inputs(self, arrays: Sequence[Any], named: dict[str, Any], **options: Any) -> list[Any]:
        """Gives the options' values, having moved to `named` those that are really inputs of the same name."""
        for name, value in options.items():
            if value is not None and value is not False and self._names.is_left_for_keyword(name, arrays):
                named[name], options[name] = value, None
        return list(options.values())

    def _is_one_sample(self, samples: Iterable[Any]) -> bool:
        if isinstance(samples, ndarray) and len(self.inputs) == 1:
            return samples.ndim == len(self.inputs[0].shape or ())
        return isinstance(samples, Mapping)

    def _run(self, program: Program, inputs: Sequence[Array]) -> list[Array]:
        return self._variables.run(program, inputs) if program.variables else program.run(inputs)

    def _bind(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> _map.Sample:
        """The program for these inputs, and the inputs as it takes them."""
        if self._has_plain_inputs and (latest := self._latest) and not named and latest.takes(arrays):
            return latest, arrays
        if self._has_plain_inputs and not named and self._needs_no_conversion(arrays):
            return self._use(Specialization(tuple(array.shape for array in arrays), (None,) * len(arrays))), arrays
        key, inputs = self._convert(arrays, named)
        return self._use(key), inputs

    def _needs_no_conversion(self, arrays: Sequence[Any]) -> bool:
        """A cache that grows has new shapes in every call. Preparing the program checks them."""
        return len(arrays) == len(self.inputs) and all(
            type(array) is ndarray and array.dtype == info.dtype and array.flags.c_contiguous and array.size
            for info, array in zip(self.inputs, arrays, strict=True)
        )

    def _bind_with_tensors(
        self, arrays: Sequence[Any], named: Mapping[str, Any], names: tuple[str, ...]
    ) -> _map.Sample:
        key, inputs = self._convert(arrays, named)
        return self._programs.get_with_tensors(key._replace(tensors=names)), inputs

    def _convert(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> tuple[Specialization, list[Array]]:
        given = zip(self.inputs, self._names.arrange(arrays, named), strict=True)
        stored = [to_storage(info, array, "input") for info, array in given]
        parameters = [s.array.tobytes() if i.is_parameter else None for i, s in zip(self.inputs, stored, strict=True)]
        return Specialization(tuple(s.shape for s in stored), tuple(parameters)), [s.array for s in stored]

    def _use(self, key: Specialization) -> Program:
        program = self._latest = self._programs.get(key)
        if self._has_plain_inputs and not any(info.scale_type for info in program.outputs):
            self._shortcut = self._variables if program.variables else program
        return program

    def _prepared(self, shapes: Shapes) -> Program:
        shapes = shapes or self._own_shapes()
        if len(shapes) != len(self.inputs):
            raise InvalidArgumentError(f"expected a shape for each of {len(self.inputs)} inputs, given {len(shapes)}")
        return self._use(Specialization(tuple(map(tuple, shapes)), (None,) * len(shapes)))

    def _own_shapes(self) -> Shapes:
        """A .tflite file names a size for each dynamic dimension too."""
        in_file = {tensor["info"]["name"]: tensor["info"]["dims"] for tensor in self._file_tensors}
        shapes: list[Any] = [in_file.get(info.name, info.shape) for info in self.inputs]
        for info, shape in zip(self.inputs, shapes, strict=True):
            if shape is None or -1 in shape:
                raise InvalidArgumentError(f"input {info.name!r} has a dynamic shape: pass shapes to prepare()")
        return shapes

    def _match(self, patterns: str | Iterable[str]) -> tuple[str, ...]:
        chosen: set[str] = set()
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            found = [pattern] if pattern in self.tensors else fnmatch.filter(self.tensors, pattern)
            if not found:
                raise InvalidArgumentError(f"no tensor's name matches {pattern!r}; model.tensors lists them")
            chosen.update(found)
        return tuple(name for name in self.tensors if name in chosen)


def _as_arguments(sample: Any) -> Sequence[Any]:
    return sample if isinstance(sample, tuple | list) else (sample,)


def _save_options(version: str | None, upgrade: bool, shapes: Shapes | None) -> Record:
    inputs = None if shapes is None else [{"dims": shape} for shape in shapes]
    return {"version": version or None, "upgrade": upgrade or shapes is not None, "inputs": inputs}
