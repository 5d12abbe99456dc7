"""Runs a lowered program: as one tosart model where that is possible, or else in PyTorch round its partitions."""

from __future__ import annotations

import functools
import operator
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import executorch.kernels.quantized  # noqa: F401 (it registers the forms of quantize and dequantize that a .pte calls)
import numpy as np
import torch
from executorch.exir.dialects._ops import ops
from torch.utils import _pytree as pytree

from . import _native
from ._convert import to_storage
from ._native import Context
from ._stacks import run_stacks
from ._torch_batches import Batch, Batching
from .errors import UnsupportedError
from .model import Model
from .options import Options
from .tensors import Array, TensorInfo

_CALL_PARTITION = torch.ops.higher_order.executorch_call_delegate
_COPIES = (ops.edge.dim_order_ops._to_dim_order_copy.default, ops.edge.dim_order_ops._clone_dim_order.default)
_ALWAYS_READ = (
    _CALL_PARTITION,
    operator.getitem,
    ops.edge.quantized_decomposed.quantize_per_tensor.default,
    ops.edge.quantized_decomposed.dequantize_per_tensor.default,
)


def open_program(lowered: Any, batching: Batching, options: Options) -> WholeProgram | SplitProgram:
    program = lowered.exported_program()
    left = {node.target for node in _calls(program.graph_module) if not _is_read_from_pte(node)}
    gives_only_tensors = all(isinstance(output, torch.fx.Node) for output in program.graph.output_node().args[0])
    if left or not gives_only_tensors or program.graph_signature.buffers_to_mutate:
        return SplitProgram(lowered, batching, options, sorted(target.__name__ for target in left))
    return WholeProgram(lowered, options)


class WholeProgram:
    def __init__(self, lowered: Any, options: Options) -> None:
        self.left_in_pytorch: list[str] = []
        self.partitions = [_load_partition(node, options) for node in _partition_calls(lowered.exported_program())]
        self.pte: bytes = lowered.to_executorch().buffer
        self.model = Model(self.pte, None, options)

    def run(self, batch: Batch) -> list[torch.Tensor]:
        """Each output's pieces, stacked."""
        stacks = [_to_numpy(stack.contiguous()) for stack in batch.stacks]
        return list(map(_to_torch, run_stacks(self.model, stacks), self.model.outputs))


class SplitProgram:
    def __init__(self, lowered: Any, batching: Batching, options: Options, left_in_pytorch: list[str]) -> None:
        self.left_in_pytorch = left_in_pytorch
        self._lowered, self._batching = lowered, batching
        program = lowered.exported_program()
        # With state, each piece needs the one before it.
        self._threads = 1 if program.graph_signature.buffers_to_mutate else options.threads or _native.available_cpus()
        self._module = program.module(check_guards=False)
        self.partitions: list[Model] = []
        for node in _partition_calls(self._module):
            partition = Partition(node, options)
            self.partitions.append(partition.model)
            owner = node.graph.owning_module
            owner.add_module(f"tosart_{node.name}", partition)
            node.op, node.target, node.args = "call_module", f"tosart_{node.name}", node.args[1:]
        for graph_module in _graph_modules(self._module):
            graph_module.recompile()

    @functools.cached_property
    def pte(self) -> bytes:
        """Made only on request, as ExecuTorch cannot save every operator that PyTorch runs."""
        return bytes(self._lowered.to_executorch().buffer)

    @property
    def model(self) -> Model:
        reason = ", ".join(self.left_in_pytorch) or "its state, or an output that is no tensor,"
        raise UnsupportedError(f"the module is not one tosart model: {reason} stayed in PyTorch")

    def run(self, batch: Batch) -> list[Any]:
        if batch.piece_count < self._threads or self._threads == 1:
            results = list(map(self._run_piece, batch.pieces()))
        else:
            with ThreadPoolExecutor(self._threads, initializer=_this_thread.keep_to_one_core) as pool:
                results = list(pool.map(self._run_piece, batch.pieces()))
        outputs = zip(*results, strict=True)
        return [torch.stack(pieces) if isinstance(pieces[0], torch.Tensor) else pieces[0] for pieces in outputs]

    def _run_piece(self, piece: Sequence[torch.Tensor]) -> list[Any]:
        with torch.no_grad():
            return list(pytree.tree_leaves(self._module(*self._batching.arguments(piece))))


class _Thread(threading.local):
    has_one_core = False

    def keep_to_one_core(self) -> None:
        self.has_one_core = True


_this_thread = _Thread()


class Partition(torch.nn.Module):
    """Stands for one call of a TOSA partition, whose tensors have their axes in the order that they have in memory."""

    def __init__(self, call: torch.fx.Node, options: Options) -> None:
        super().__init__()
        self.model = _load_partition(call, options)
        self._input_orders = [argument.meta["val"].dim_order() for argument in call.args[1:]]
        self._outputs = [(value.shape, value.dim_order()) for value in call.meta["val"]]
        self._idle_contexts: list[Context] = []  # of one thread each

    def forward(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        given = zip(inputs, self._input_orders, self.model.inputs, strict=True)
        stored = [to_storage(info, x.permute(order).reshape(info.shape), "input").array for x, order, info in given]
        outputs = map(_to_torch, self._run(stored), self.model.outputs)
        return [_from_memory_order(y, *form) for y, form in zip(outputs, self._outputs, strict=True)]

    def _run(self, inputs: list[Array]) -> list[Array]:
        if not _this_thread.has_one_core:
            return self.model.run(*inputs)
        try:
            context = self._idle_contexts.pop()
        except IndexError:
            context = self.model._prepared(()).new_context(threads=1)
        outputs = context.run(inputs, None)
        assert outputs is not None
        self._idle_contexts.append(context)
        return outputs


def _is_read_from_pte(call: torch.fx.Node) -> bool:
    """As src/formats/pte decides. Saving the program to find out would spoil it for PyTorch."""
    if call.target in _COPIES:
        types = {call.meta["val"].dtype, call.args[0].meta["val"].dtype}
        return len(types) == 1 or types == {torch.int32, torch.int64}
    return call.target in _ALWAYS_READ


def _graph_modules(root: torch.nn.Module) -> list[torch.fx.GraphModule]:
    """The program's own graph, and those of its branches and loops."""
    return [part for part in root.modules() if isinstance(part, torch.fx.GraphModule)]


def _calls(root: torch.nn.Module) -> Iterator[torch.fx.Node]:
    return (node for part in _graph_modules(root) for node in part.graph.nodes if node.op == "call_function")


def _partition_calls(program: Any) -> list[torch.fx.Node]:
    return [node for node in _calls(getattr(program, "graph_module", program)) if node.target is _CALL_PARTITION]


def _load_partition(call: torch.fx.Node, options: Options) -> Model:
    name = call.args[0].target
    return Model(getattr(call.graph.owning_module, name).processed_bytes, name, options)


def _from_memory_order(stored: torch.Tensor, shape: torch.Size, order: Sequence[int]) -> torch.Tensor:
    return stored.reshape([shape[axis] for axis in order]).permute([order.index(axis) for axis in range(len(order))])


def _to_numpy(tensor: torch.Tensor) -> Array:
    return np.asarray((tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy())


def _to_torch(array: Array, info: TensorInfo) -> torch.Tensor:
    if info.type == "bf16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array.view(np.uint8) if info.value_type == "uint8" else array)
