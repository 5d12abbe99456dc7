"""Converts between graph.py's objects and the records of tosart/graph.h."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from . import _native
from ._convert import to_storage
from .errors import InvalidArgumentError
from .graph import Block, Graph, Operator, Region, Tensor
from .tensors import Record, describe, from_storage, info_record, view

_MEMBER_OF_KIND = {"int": "integer", "bool": "integer", "enum": "text", "block": "text"}  # the rest have their own


def read_graph(model: _native.Handle) -> Graph:
    """Constants are read-only views of the model's memory, and keep it alive."""
    graph, owner = _native.describe_graph(model)
    regions = [Region(r["name"], [_read_block(block, owner) for block in r["blocks"]]) for r in graph["regions"]]
    return Graph(regions, graph["version"])


def _read_block(block: Record, owner: object) -> Block:
    tensors = [_read_tensor(tensor, owner) for tensor in block["tensors"]]
    operators = list(map(_read_operator, block["operators"]))
    return Block(block["name"], tensors, operators, block["inputs"], block["outputs"])


def _read_tensor(tensor: Record, owner: object) -> Tensor:
    info = describe(tensor["info"])
    data = tensor["data"] and from_storage(info, view(info, tensor["data"], owner=owner))
    return Tensor(info, data, tensor["is_variable"], tensor["variable_name"])


def _read_operator(operator: Record) -> Operator:
    attributes = {attribute["name"]: _read_attribute(attribute) for attribute in operator["attributes"]}
    return Operator(operator["op"], operator["inputs"], operator["outputs"], attributes, operator["location"])


def _read_attribute(attribute: Record) -> Any:
    kind: str = attribute["kind"]
    value = attribute[_MEMBER_OF_KIND.get(kind, kind)]
    return bool(value) if kind == "bool" else value


def from_graph(graph: Graph) -> Record:
    regions = [{"name": region.name, "blocks": list(map(_block, region.blocks))} for region in graph.regions]
    return {"version": graph.version or None, "regions": regions}


def _block(block: Block) -> Record:
    return vars(block) | {"tensors": map(_tensor, block.tensors), "operators": map(_operator, block.operators)}


def _tensor(tensor: Tensor) -> Record:
    data = None if tensor.data is None else to_storage(tensor.info, tensor.data, "tensor").array
    info = info_record(tensor.info) | {"bytes": 0 if data is None else data.nbytes}
    return {
        "info": info,
        "data": data,
        "is_variable": tensor.is_variable,
        "variable_name": tensor.variable_name or None,
    }


def _operator(operator: Operator) -> Record:
    attributes = [{"name": name, **_attribute(name, value)} for name, value in operator.attributes.items()]
    return vars(operator) | {"attributes": attributes, "location": operator.location or None}


def _attribute(name: str, value: Any) -> Record:
    if isinstance(value, str):
        return {"kind": "text", "text": value}
    if isinstance(value, bytes | bytearray):
        return {"kind": "bytes", "bytes": value}
    if isinstance(value, numbers.Integral | np.bool_):
        return {"kind": "int", "integer": _fitting(name, int(value), "int64")}
    if np.ndim(value) == 0:
        return {"kind": "real", "real": float(value)}
    return {"kind": "ints", "ints": [_fitting(name, item, "int32") for item in value]}


def _fitting(name: str, value: Any, dtype: str) -> int:
    if not isinstance(value, numbers.Integral) or not np.iinfo(dtype).min <= int(value) <= np.iinfo(dtype).max:
        raise InvalidArgumentError(f"attribute {name!r}: {value!r} is not an {dtype}")
    return int(value)
