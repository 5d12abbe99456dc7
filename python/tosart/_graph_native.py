"""Converts between graph.py's objects and the structures of tosart/graph.h, and saves models."""

from __future__ import annotations

import ctypes
import numbers
import os
from collections.abc import Sequence
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from typing import Any

import numpy as np

from . import _native, _source
from ._convert import to_storage
from ._native import array, decode, encode
from .errors import InvalidArgumentError
from .graph import Block, Graph, Operator, Region, Tensor
from .tensors import TYPE_NUMBERS, describe, from_storage, view

_Names = POINTER(c_char_p)
_INT, _BOOL, _ENUM, _REAL, _INTS, _TEXT, _BYTES, _BLOCK = range(8)


class tosart_tensor(Structure):
    _fields_ = [
        ("info", _native.tosart_tensor_info),
        ("data", c_void_p),
        ("is_variable", c_bool),
        ("variable_name", c_char_p),
        ("reserved", c_uint64 * 2),
    ]


class tosart_attribute(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("kind", c_int),
        ("integer", c_int64),
        ("real", c_double),
        ("text", c_char_p),
        ("ints", POINTER(c_int32)),
        ("bytes", POINTER(ctypes.c_char)),
        ("count", c_size_t),
        ("block", c_void_p),
    ]


class tosart_operator(Structure):
    _fields_ = [
        ("op", c_int),
        ("inputs", _Names),
        ("outputs", _Names),
        ("input_count", c_size_t),
        ("output_count", c_size_t),
        ("attributes", POINTER(tosart_attribute)),
        ("attribute_count", c_size_t),
        ("location", c_char_p),
        ("input_tensors", c_void_p),
        ("output_tensors", c_void_p),
        ("reserved", c_uint64 * 2),
    ]


class tosart_block(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("tensors", POINTER(tosart_tensor)),
        ("tensor_count", c_size_t),
        ("operators", POINTER(tosart_operator)),
        ("operator_count", c_size_t),
        ("inputs", _Names),
        ("outputs", _Names),
        ("input_count", c_size_t),
        ("output_count", c_size_t),
        ("reserved", c_uint64 * 2),
    ]


class tosart_region(Structure):
    _fields_ = [("name", c_char_p), ("blocks", POINTER(tosart_block)), ("block_count", c_size_t)]


class tosart_graph(Structure):
    _fields_ = [
        ("version", c_char_p),
        ("regions", POINTER(tosart_region)),
        ("region_count", c_size_t),
        ("reserved", c_uint64 * 4),
    ]


class tosart_save_options(Structure):
    _fields_ = [
        ("version", c_char_p),
        ("upgrade", c_bool),
        ("inputs", POINTER(_native.tosart_input)),
        ("input_count", c_size_t),
        ("reserved", c_uint64 * 4),
    ]


_describe = _native.checked("model_describe", c_void_p, c_void_p)
_release = _native.function("graph_release", None, c_void_p)
_build = _native.checked("model_build", c_void_p, c_void_p, c_void_p)
_save_file = _native.checked("model_save_file", c_void_p, c_char_p, c_void_p)
_save_memory = _native.checked("model_save_memory", c_void_p, c_void_p, c_void_p, c_void_p)
op_name = _native.function("op_name", c_char_p, c_int)
_free = ctypes.CFUNCTYPE(None, c_void_p)(("free", ctypes.CDLL(None)))
_OP_NUMBERS = {decode(op_name(number)): number for number in range(256) if op_name(number) != b"UNKNOWN"}


def read(model: c_void_p) -> Graph:
    """Constants are read-only views of the model's memory, and keep it alive."""
    handle = _native.Handle(_release, model)
    _describe(model, byref(handle))
    graph = ctypes.cast(handle.value or 0, POINTER(tosart_graph)).contents
    regions = [
        Region(decode(region.name), [_read_block(block, handle) for block in region.blocks[: region.block_count]])
        for region in graph.regions[: graph.region_count]
    ]
    return Graph(regions, decode(graph.version))


def _read_block(block: tosart_block, owner: object) -> Block:
    tensors = [_read_tensor(tensor, owner) for tensor in block.tensors[: block.tensor_count]]
    operators = [_read_operator(operator) for operator in block.operators[: block.operator_count]]
    return Block(decode(block.name), tensors, operators, *_read_operands(block))


def _read_tensor(tensor: tosart_tensor, owner: object) -> Tensor:
    info, data = describe(tensor.info), None
    if tensor.data:
        stored = view(info, tensor.data, owner)
        stored.flags.writeable = False
        data = from_storage(info, stored)
    return Tensor(info, data, tensor.is_variable, decode(tensor.variable_name))


def _read_operator(operator: tosart_operator) -> Operator:
    attributes = {decode(a.name): _read_attribute(a) for a in operator.attributes[: operator.attribute_count]}
    inputs, outputs = _read_operands(operator)
    return Operator(decode(op_name(operator.op)), inputs, outputs, attributes, decode(operator.location))


def _read_operands(owner: tosart_block | tosart_operator) -> tuple[list[str], list[str]]:
    return list(map(decode, owner.inputs[: owner.input_count])), list(map(decode, owner.outputs[: owner.output_count]))


def _read_attribute(attribute: tosart_attribute) -> Any:
    if attribute.kind in (_ENUM, _TEXT, _BLOCK):
        return decode(attribute.text)
    if attribute.kind in (_INTS, _BYTES):
        return (attribute.ints if attribute.kind == _INTS else attribute.bytes)[: attribute.count]
    return {_INT: attribute.integer, _BOOL: bool(attribute.integer), _REAL: attribute.real}[attribute.kind]


def serialize(graph: Graph, options: _native.tosart_load_options) -> bytes:
    arrays: list[Any] = []  # the structures hold only their addresses
    regions = [
        tosart_region(encode(r.name), array(tosart_block, [_block(b, arrays) for b in r.blocks]), len(r.blocks))
        for r in graph.regions
    ]
    native = tosart_graph(graph.version and encode(graph.version), array(tosart_region, regions), len(regions))
    model = _native.Handle(_source.release_model)
    _build(byref(native), byref(options), byref(model))
    return save_memory(model, tosart_save_options())


def _block(block: Block, arrays: list[Any]) -> tosart_block:
    return tosart_block(
        name=encode(block.name),
        tensors=array(tosart_tensor, [_tensor(tensor, arrays) for tensor in block.tensors]),
        tensor_count=len(block.tensors),
        operators=array(tosart_operator, list(map(_operator, block.operators))),
        operator_count=len(block.operators),
        **_operands(block),
    )


def _tensor(tensor: Tensor, arrays: list[Any]) -> tosart_tensor:
    info = tensor.info
    native = _native.tosart_tensor_info(
        name=encode(info.name),
        type=_number("type", info.type, TYPE_NUMBERS),
        rank=-1 if info.shape is None else len(info.shape),
        dims=array(c_int64, info.shape or ()),
        scale_type=_number("type", info.scale_type, TYPE_NUMBERS) if info.scale_type else 0,
        block_size=info.block_size,
    )
    address = None
    if tensor.data is not None:
        arrays.append(to_storage(info, tensor.data, "tensor").array)
        address, native.bytes = arrays[-1].ctypes.data, arrays[-1].nbytes
    return tosart_tensor(native, address, tensor.is_variable, encode(tensor.variable_name) or None)


def _operator(operator: Operator) -> tosart_operator:
    return tosart_operator(
        op=_number("operator", operator.op, _OP_NUMBERS),
        attributes=array(tosart_attribute, [_attribute(*item) for item in operator.attributes.items()]),
        attribute_count=len(operator.attributes),
        location=encode(operator.location) or None,
        **_operands(operator),
    )


def _operands(owner: Block | Operator) -> dict[str, Any]:
    return {
        "inputs": array(c_char_p, list(map(encode, owner.inputs))),
        "outputs": array(c_char_p, list(map(encode, owner.outputs))),
        "input_count": len(owner.inputs),
        "output_count": len(owner.outputs),
    }


def _attribute(name: str, value: Any) -> tosart_attribute:
    key = encode(name)
    if isinstance(value, str):
        return tosart_attribute(key, _TEXT, text=encode(value))
    if isinstance(value, bytes | bytearray):
        return tosart_attribute(key, _BYTES, bytes=ctypes.create_string_buffer(bytes(value)), count=len(value))
    if isinstance(value, numbers.Integral | np.bool_):
        return tosart_attribute(key, _INT, integer=_fitting(name, [int(value)], 64)[0])
    if np.ndim(value) == 0:
        return tosart_attribute(key, _REAL, real=float(value))
    return tosart_attribute(key, _INTS, ints=array(c_int32, _fitting(name, value, 32)), count=len(value))


def _fitting(name: str, values: Sequence[int], bits: int) -> Sequence[int]:
    """ctypes would wrap in silence."""
    for value in values:
        if not isinstance(value, numbers.Integral) or not -(2 ** (bits - 1)) <= int(value) < 2 ** (bits - 1):
            raise InvalidArgumentError(f"attribute {name!r}: {value!r} is not an int{bits}")
    return values


def _number(what: str, name: str, known: dict[str, int]) -> int:
    if name not in known:
        raise InvalidArgumentError(f"unknown {what} {name!r}: choose from {', '.join(known)}")
    return known[name]


def save_options(version: str | None, upgrade: bool, shapes: Sequence[Sequence[int]] | None) -> tosart_save_options:
    options = tosart_save_options(version and encode(version), upgrade or shapes is not None)
    if shapes is not None:
        options.inputs, options.input_count = _native.inputs(shapes, [None] * len(shapes)), len(shapes)
    return options


def save_file(model: c_void_p, path: str | os.PathLike[str], options: tosart_save_options) -> None:
    _save_file(model, encode(path), byref(options))


def save_memory(model: c_void_p, options: tosart_save_options) -> bytes:
    data, size = _native.Handle(_free), c_size_t()
    _save_memory(model, byref(options), byref(data), byref(size))
    return bytes((ctypes.c_char * size.value).from_address(data.value or 0))
