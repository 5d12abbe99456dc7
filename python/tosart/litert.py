"""A stand-in for the `interpreter` module of the package ai_edge_litert, with TensorFlow Lite Micro's integers.

from tosart.litert import Interpreter  # in place of: from ai_edge_litert.interpreter import Interpreter
"""

from __future__ import annotations

import contextlib
import enum
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._subgraph import NotHonouredError, Subgraph, raising
from ._variables import Variables
from .model import Model, load
from .tensors import Array, Record

__all__ = [
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "interpreter",
    "load_delegate",
]

# The original module is one level deeper, and either path may be imported.
interpreter = sys.modules[f"{__name__}.interpreter"] = sys.modules[__name__]


class OpResolverType(enum.Enum):
    """All of them give the same results here."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: dict[str, Any] | None = None) -> Any:
    raise NotHonouredError("load_delegate", "tosart.load takes a device")


class Interpreter:
    """The arguments that tune delegates change no result, and are ignored."""

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[Any] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        if experimental_delegates:
            raise NotHonouredError("experimental_delegates", "tosart.load takes a device")
        if experimental_compress_quantization_zero_points:
            raise NotHonouredError("experimental_compress_quantization_zero_points")
        if experimental_force_delegate_node_profiling:
            raise NotHonouredError("experimental_force_delegate_node_profiling", "use tosart.Model.profile")
        if getattr(experimental_op_resolver_type, "name", None) not in OpResolverType.__members__:
            raise ValueError(f"{experimental_op_resolver_type!r} is not an OpResolverType")
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise ValueError(f"num_threads must be an int of 1 or more, not {num_threads!r}")
        source = model_path or model_content
        if not source or (model_path and model_content):
            raise ValueError("give either `model_path` or `model_content`")

        self.experimental_compress_quantization_zero_points = False
        self._preserves_tensors = experimental_preserve_all_tensors
        self._variables = Variables()  # signatures share them
        with raising(ValueError):
            model = load(os.fsdecode(model_path) if model_path else source, threads=num_threads or 1)
            self._main = Subgraph(model, self._variables, self._preserves_tensors)
        self._subgraphs = {0: self._main}
        self._signatures = {signature["name"]: signature for signature in model._signatures}

    def allocate_tensors(self) -> None:
        self._allocate(self._main)

    def get_input_details(self) -> list[Record]:
        return [_details(self._main, index) for index in self._main.inputs]

    def get_output_details(self) -> list[Record]:
        return [_details(self._main, index) for index in self._main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Record]:
        graph, found = self._subgraph(subgraph_index), []
        for index in range(len(graph.tensors)):
            with contextlib.suppress(ValueError):
                found.append(_details(graph, index))
        return found

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int], strict: bool = False) -> None:
        graph, shape = self._main, np.array(tensor_size, np.int32)
        if shape.ndim != 1:
            raise ValueError(f"tensor_size must be a list of sizes, not of rank {shape.ndim}")
        if input_index not in graph.inputs:
            raise RuntimeError(f"resize_tensor_input: tensor {input_index} is not an input")
        allowed = graph.shape_signature(input_index)
        if (shape < 0).any() or (
            strict and (len(shape) != len(allowed) or ((allowed != shape) & (allowed != -1)).any())
        ):
            raise RuntimeError(f"cannot resize tensor {input_index}, of shape {allowed.tolist()}, to {shape.tolist()}")
        with raising(RuntimeError):
            graph.resize(input_index, tuple(shape.tolist()))

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        graph = self._main
        if tensor_index not in graph.inputs:
            _check_index(graph, tensor_index)
            raise NotHonouredError(f"set_tensor for tensor {tensor_index}, which is not an input")
        if not graph.is_allocated:
            raise ValueError("Cannot set tensor: Tensor is unallocated. Call allocate_tensors() first")
        graph.set(tensor_index, value)

    def invoke(self) -> None:
        if not self._main.is_allocated:
            raise RuntimeError("Invoke called on model that is not ready. Call allocate_tensors() first")
        self._main.invoke()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        value = _value(self._subgraph(subgraph_index) if subgraph_index else self._main, tensor_index)
        return value.copy() if value.ndim else value[()]

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """The function gives a view of the tensor. Holding one is harmless here, but a resize leaves it behind."""
        return lambda: _value(self._main, tensor_index).view()

    def reset_all_variables(self) -> None:
        """As in LiteRT, resource variables keep their values."""
        self._variables.reset(self._main.variable_names())

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        full = self._get_full_signature_list()
        return {name: {side: list(ends) for side, ends in sides.items()} for name, sides in full.items()}

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        if signature_key is None:
            if len(self._signatures) != 1:
                raise ValueError(f"the model has {len(self._signatures)} signatures, so signature_key must name one")
            (signature_key,) = self._signatures
        return SignatureRunner(self, signature_key)

    def num_subgraphs(self) -> int:
        raise NotHonouredError("num_subgraphs", "only the first subgraph and those of signatures can be reached")

    def _get_ops_details(self) -> list[Record]:
        raise NotHonouredError("_get_ops_details", "tosart.Model.operators lists the TOSA operators that run")

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        def by_name(ends: list[Record]) -> dict[str, int]:
            return dict(sorted((end["name"], end["index"]) for end in ends))

        return {
            name: {side: by_name(signature[side]) for side in ("inputs", "outputs")}
            for name, signature in self._signatures.items()
        }

    def _subgraph(self, index: int) -> Subgraph:
        if index not in self._subgraphs:
            name = next((name for name, signature in self._signatures.items() if signature["subgraph"] == index), None)
            if name is None:
                raise NotHonouredError(f"subgraph_index {index}, which is not that of a signature")
            main = self._main.model
            with raising(ValueError):
                model = Model(main._data, main._name, replace(main.options, signature=name, resizable=False))
            self._subgraphs[index] = Subgraph(model, self._variables, self._preserves_tensors)
        return self._subgraphs[index]

    def _allocate(self, graph: Subgraph) -> None:
        if not graph.is_allocated:
            with raising(RuntimeError):
                graph.allocate()
            self._variables.reset(graph.variable_names())


class InterpreterWithCustomOps(Interpreter):
    def __init__(self, custom_op_registerers: Sequence[Any] | None = None, **options: Any) -> None:
        if custom_op_registerers:
            raise NotHonouredError("custom_op_registerers", "give tosart.load your operators as custom_ops or plugins")
        super().__init__(**options)


class SignatureRunner:
    """Call it with the signature's inputs by name. It resizes them as needed."""

    def __init__(self, interpreter: Interpreter, signature_key: str) -> None:
        signatures = interpreter._get_full_signature_list()
        if signature_key not in signatures:
            raise ValueError(f"Invalid signature_key {signature_key!r}: the model has {list(signatures)}")
        self._interpreter = interpreter
        self._graph = interpreter._subgraph(interpreter._signatures[signature_key]["subgraph"])
        self._inputs, self._outputs = signatures[signature_key]["inputs"], signatures[signature_key]["outputs"]

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        graph = self._graph
        if inputs.keys() != self._inputs.keys():
            raise ValueError(f"Invalid inputs for the signature: expected {list(self._inputs)}, given {list(inputs)}")
        for name, value in inputs.items():
            graph.resize(self._inputs[name], tuple(value.shape))
            graph.set(self._inputs[name], value)
        self._interpreter._allocate(graph)
        graph.invoke()
        return {name: graph.values[index].copy()[()] for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, Record]:
        return {name: _details(self._graph, index) for name, index in self._inputs.items()}

    def get_output_details(self) -> dict[str, Record]:
        return {name: _details(self._graph, index) for name, index in self._outputs.items()}


def _check_index(graph: Subgraph, index: int) -> None:
    if not 0 <= index < len(graph.tensors):
        raise ValueError(f"Invalid tensor index {index}: the subgraph has {len(graph.tensors)} tensors")


def _value(graph: Subgraph, index: int) -> Array:
    if graph.is_allocated and index in graph.values:
        return graph.values[index]
    _check_index(graph, index)
    value = graph.get(index) if graph.is_allocated or graph.tensors[index]["is_constant"] else None
    if value is None:
        raise ValueError(
            f"Tensor data is null for tensor {index}. Call allocate_tensors() first; "
            "an intermediate tensor also needs experimental_preserve_all_tensors=True"
        )
    return value


def _details(graph: Subgraph, index: int) -> Record:
    parameters = graph.quantization(index)
    scales, zero_points = parameters["scales"], parameters["zero_points"]
    return {
        "name": graph.tensors[index]["file_name"],
        "index": index,
        "shape": graph.shape(index),
        "shape_signature": graph.shape_signature(index),
        "dtype": graph.dtype(index).type,
        "quantization": (float(scales[0]), int(zero_points[0])) if len(scales) == 1 else (0.0, 0),
        "quantization_parameters": parameters | {"block_size": 0},
        "sparsity_parameters": {},
    }
