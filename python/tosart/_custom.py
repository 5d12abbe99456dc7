"""CUSTOM operators: Python functions behind the library's callback, and plug-ins."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _native
from ._convert import to_storage
from .errors import InvalidArgumentError
from .tensors import describe, from_storage, view

CustomOp = Callable[[list[Any], bytes], Any]

_load_plugin = _native.checked("plugin_load", ctypes.c_char_p, ctypes.c_void_p)
_thread = threading.local()


def table(functions: Mapping[tuple[str, str], CustomOp], plugins: Iterable[str | os.PathLike[str]]) -> Any:
    """The array for tosart_program_options.custom_ops. It keeps its callbacks alive."""
    ops = []
    for key, function in functions.items():
        if not isinstance(key, tuple) or len(key) != 2 or not callable(function):
            raise InvalidArgumentError(f"custom_ops maps (domain_name, operator_name) to a function; {key!r} does not")
        ops.append(_native.tosart_custom_op(*map(_native.encode, key), run=_callback(function)))
    for path in plugins:
        plugin = ctypes.POINTER(_native.tosart_plugin)()
        _load_plugin(_native.encode(path), ctypes.byref(plugin))
        ops += plugin.contents.ops[: plugin.contents.op_count]
    return _native.array(_native.tosart_custom_op, ops)


def take_exception() -> BaseException | None:
    """What a function raised during this thread's last run."""
    raised: BaseException | None = vars(_thread).pop("raised", None)
    return raised


def _callback(function: CustomOp) -> Any:
    def run(_user: int, _state: int, node: Any, inputs: Any, outputs: Any, error: Any) -> int:
        try:
            _call(function, node.contents, inputs, outputs)
        except BaseException as raised:  # it cannot cross the C frames, so it is raised again after the run
            _thread.raised = raised
            error.contents.status = _native.INVALID_ARGUMENT
            error.contents.message = repr(raised).encode(errors="replace")[:512]
            return _native.INVALID_ARGUMENT
        return 0

    return _native.CustomRun(run)


def _call(function: CustomOp, node: _native.tosart_custom_node, inputs: Any, outputs: Any) -> None:
    # The function gets copies: it may keep them, and the library's memory is reused.
    arguments = []
    for index in range(node.input_count):
        info = describe(node.inputs[index])
        arguments.append(from_storage(info, view(info, inputs[index]).copy()))
    results = function(arguments, ctypes.string_at(node.attributes, node.attribute_bytes))

    label = f"CUSTOM {_native.decode(node.domain_name)!r} / {_native.decode(node.operator_name)!r}"
    if type(results) not in (list, tuple):
        results = [] if results is None else [results]
    if len(results) != node.output_count:
        raise InvalidArgumentError(f"{label}: expected {node.output_count} results, given {len(results)}")
    for index, result in enumerate(results):
        info = describe(node.outputs[index])
        view(info, outputs[index])[...] = to_storage(info, result, f"{label}, output").array
