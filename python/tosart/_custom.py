"""CUSTOM operators: Python functions behind the library's callbacks, and plug-ins."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _native
from ._convert import to_storage
from .errors import InvalidArgumentError
from .tensors import Record, TensorInfo, describe, from_storage, view

CustomOp = Callable[[list[Any], bytes], Any]


@dataclass(frozen=True)
class CustomOperator:
    """A CUSTOM operator's function, with one that gives its outputs' shapes from its inputs and its bytes."""

    run: CustomOp
    shapes: Callable[[list[TensorInfo], bytes], Sequence[Sequence[int]]]

    def __call__(self, inputs: list[Any], attributes: bytes) -> Any:
        return self.run(inputs, attributes)


class Adapter:
    """What native/custom.c calls. A node is a tosart_custom_node."""

    def __init__(self, key: tuple[str, str], function: CustomOp) -> None:
        if not isinstance(key, tuple) or len(key) != 2 or not callable(function):
            raise InvalidArgumentError(f"custom_ops maps (domain_name, operator_name) to a function; {key!r} does not")
        self.domain_name, self.operator_name = key
        self._function = function
        self._label = f"CUSTOM {self.domain_name!r} / {self.operator_name!r}"

    def shapes(self, node: Record) -> list[Record]:
        if not isinstance(self._function, CustomOperator):
            return []
        shapes = self._function.shapes(list(map(describe, node["inputs"])), node["attributes"])
        self._check_count(node, "shapes", len(shapes))
        return [{"dims": shape} for shape in shapes]

    def run(self, node: Record, input_addresses: list[int], output_addresses: list[int]) -> None:
        # The function gets copies: it may keep them, and the library's memory is reused.
        inputs = zip(map(describe, node["inputs"]), input_addresses, strict=True)
        arguments = [from_storage(info, view(info, address).copy()) for info, address in inputs]
        results = self._function(arguments, node["attributes"])
        if type(results) not in (list, tuple):
            results = [] if results is None else [results]
        self._check_count(node, "results", len(results))
        for info, address, result in zip(map(describe, node["outputs"]), output_addresses, results, strict=True):
            view(info, address, is_writable=True)[...] = to_storage(info, result, f"{self._label}, output").array

    def _check_count(self, node: Record, what: str, count: int) -> None:
        if count != len(node["outputs"]):
            raise InvalidArgumentError(f"{self._label}: expected {len(node['outputs'])} {what}, given {count}")


class CustomOps:
    """All that a model was given. The library does not keep the adapters alive, so each program holds this."""

    def __init__(
        self, functions: Mapping[tuple[str, str], CustomOp], plugins: Iterable[str | os.PathLike[str]]
    ) -> None:
        self.adapters = [Adapter(key, function) for key, function in functions.items()]
        self.plugins = [_native.load_plugin(path) for path in plugins]

    def __bool__(self) -> bool:
        return bool(self.adapters or self.plugins)
