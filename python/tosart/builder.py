"""Making models: from a `Graph`, or an operator at a time."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _graph_records, _native, _source
from ._convert import detached
from .errors import InvalidArgumentError
from .graph import Block, Graph, Operator, Region, Tensor
from .model import Model
from .options import Keywords, Options
from .tensors import SMALL_FLOATS, TensorInfo

if TYPE_CHECKING:
    from typing_extensions import Unpack

_TYPE_OF_DTYPE = {
    **{name: name for name in ("bool", "int4", "int8", "int16", "int32", "int64")},
    **{"float16": "fp16", "float32": "fp32"},
    **{dtype: name for name, dtype in SMALL_FLOATS.items()},
}


def build(graph: Graph, device: str = "cpu", threads: int | None = None, **options: Unpack[Keywords]) -> Model:
    """Takes the same options as `load`."""
    settings = Options(device, threads, **options)
    return Model(_native.build(_graph_records.from_graph(graph), _source.load_options(None, settings)), None, settings)


class Builder:
    """Adds tensors and operators to one block. Tensors are passed by name, and types are names such as "int8".

    It copies the arrays and lists that it is given, so the caller may change them afterwards.
    """

    def __init__(self, version: str | None = None) -> None:
        self.block = Block("main")
        self.graph = Graph([Region("main", [self.block])], version)
        self._numbers = itertools.count()

    def tensor(self, type: str, shape: Sequence[int], name: str | None = None) -> str:
        """Declares a tensor for `operator` to write."""
        return self._add(Tensor(TensorInfo(self._name(name), type, tuple(shape))))

    def input(self, name: str, type: str, shape: Sequence[int]) -> str:
        self.block.inputs.append(self.tensor(type, shape, name))
        return name

    def constant(self, values: Any, type: str | None = None, name: str | None = None) -> str:
        """An array brings its own type; a list, or a constant of type "shape" or "int48", needs `type`."""
        type = type or _TYPE_OF_DTYPE.get(str(getattr(values, "dtype", "")).removeprefix("torch."))
        if not type:
            raise InvalidArgumentError("these values have no TOSA type of their own: name one, such as 'fp32'")
        return self._add(Tensor(TensorInfo(self._name(name), type, tuple(np.shape(values))), detached(values)))

    def variable(self, name: str, type: str, shape: Sequence[int], initial: Any = None) -> str:
        """Read and write it with IDENTITY."""
        return self._add(Tensor(TensorInfo(name, type, tuple(shape)), detached(initial), True, name))

    def operator(
        self, op: str, inputs: Sequence[str], outputs: Sequence[str], location: str = "", **attributes: Any
    ) -> None:
        """Adds an operator between tensors that are already declared."""
        copies = {name: detached(value) for name, value in attributes.items()}
        self.block.operators.append(Operator(op, list(inputs), list(outputs), copies, location))

    def op(
        self, op: str, inputs: Sequence[str], type: str, shape: Sequence[int], name: str | None = None, **rest: Any
    ) -> str:
        """Adds an operator with one new output. `rest` holds its attributes and `location`."""
        output = self.tensor(type, shape, name)
        self.operator(op, inputs, [output], **rest)
        return output

    def output(self, *names: str) -> None:
        self.block.outputs += names

    def region(self, name: str) -> Builder:
        """A builder for a branch of COND_IF, or the condition or body of WHILE_LOOP."""
        nested = Builder()
        nested.block.name, nested.graph, nested._numbers = name, self.graph, self._numbers
        self.graph.regions.append(Region(name, [nested.block]))
        return nested

    def build(self, device: str = "cpu", threads: int | None = None, **options: Unpack[Keywords]) -> Model:
        return build(self.graph, device, threads, **options)

    def _name(self, name: str | None) -> str:
        return f"%{next(self._numbers)}" if name is None else name

    def _add(self, tensor: Tensor) -> str:
        self.block.tensors.append(tensor)
        return tensor.info.name
