"""An exported program has fixed shapes. A batch is cut along its first axis into pieces that have them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils import _pytree as pytree

from .errors import InvalidArgumentError


class Batch(NamedTuple):
    stacks: list[torch.Tensor]  # for each input that is a tensor: its pieces, along one more axis
    piece_count: int
    rows: int | None = None  # None for inputs that have the exported shapes, and need have no batch axis
    piece_rows: int = 0

    def pieces(self) -> Iterator[list[torch.Tensor]]:
        return ([stack[index] for stack in self.stacks] for index in range(self.piece_count))


class Batching:
    def __init__(self, sample: tuple[Any, ...], float_type: torch.dtype | None) -> None:
        """Floats are exported in `float_type`, unless that is None."""
        leaves, self._structure = pytree.tree_flatten(sample)
        self._leaves = [_example_of(leaf, float_type) for leaf in leaves]
        self._widens = float_type == torch.bfloat16
        if not any(isinstance(leaf, torch.Tensor) for leaf in leaves):
            raise InvalidArgumentError(f"a sample must hold torch tensors, not {[type(x).__name__ for x in leaves]}")

    @property
    def example(self) -> tuple[Any, ...]:
        return tuple(pytree.tree_unflatten(self._leaves, self._structure))

    def arguments(self, piece: Sequence[torch.Tensor]) -> tuple[Any, ...]:
        """The module's arguments that hold these tensors."""
        tensors = iter(piece)
        leaves = [next(tensors) if isinstance(leaf, torch.Tensor) else leaf for leaf in self._leaves]
        return tuple(pytree.tree_unflatten(leaves, self._structure))

    def split(self, inputs: tuple[Any, ...]) -> Batch:
        """An input that has its exported shape, such as a mask, goes whole to every piece."""
        pairs = self._pair_with_examples(inputs)
        sizes = {(len(x), len(example)) for x, example in pairs if x.shape != example.shape}
        if not sizes:
            return Batch([x[None] for x, _ in pairs], 1)
        if len(sizes) > 1:
            raise InvalidArgumentError(f"the inputs differ in batch size: {[list(x.shape) for x, _ in pairs]}")
        ((rows, piece_rows),) = sizes
        count = -(-rows // piece_rows)
        return Batch([_stack(x, example.shape, count) for x, example in pairs], count, rows, piece_rows)

    def join(self, batch: Batch, stack: Any) -> Any:
        """One output for the whole batch, from its pieces. What is no tensor is a constant of the program."""
        if not isinstance(stack, torch.Tensor):
            return stack
        if self._widens and stack.dtype == torch.bfloat16:
            stack = stack.float()
        if batch.rows is None:
            return stack[0]
        if stack.shape[1:2] != (batch.piece_rows,):
            raise InvalidArgumentError(
                f"an output of shape {list(stack.shape[1:])} has no batch axis of {batch.piece_rows} first, so the "
                "module takes only the shapes of the first sample"
            )
        return stack.flatten(0, 1)[: batch.rows]

    def _pair_with_examples(self, inputs: tuple[Any, ...]) -> list[tuple[torch.Tensor, torch.Tensor]]:
        leaves, structure = pytree.tree_flatten(inputs)
        if structure != self._structure:
            raise InvalidArgumentError(f"expected {len(self.example)} inputs arranged as in the first sample")
        pairs = []
        for index, (given, example) in enumerate(zip(leaves, self._leaves, strict=True)):
            if isinstance(example, torch.Tensor):
                pairs.append((_like_example(index, given, example), example))
            elif isinstance(given, torch.Tensor) or given != example:
                raise InvalidArgumentError(f"input {index} is no tensor, so it was exported as {example!r} for good")
        return pairs


def _example_of(leaf: Any, float_type: torch.dtype | None) -> Any:
    """A copy, as a source of samples may reuse its tensors."""
    if not isinstance(leaf, torch.Tensor):
        return leaf
    dtype = float_type if float_type and leaf.is_floating_point() else leaf.dtype
    return leaf.detach().to(dtype, copy=True)


def _like_example(index: int, given: Any, example: torch.Tensor) -> torch.Tensor:
    if not isinstance(given, torch.Tensor):
        raise InvalidArgumentError(f"input {index} must be a torch tensor, not {type(given).__name__}")
    if given.dtype != example.dtype and not (given.is_floating_point() and example.is_floating_point()):
        raise InvalidArgumentError(f"input {index} is {given.dtype}, but was exported as {example.dtype}")
    if given.dim() != example.dim() or given.shape[1:] != example.shape[1:] or not given.numel():
        raise InvalidArgumentError(
            f"input {index} has shape {list(given.shape)}, but was exported as {list(example.shape)}; only the first "
            "size may differ, and it cannot be 0"
        )
    return given.detach().to("cpu", example.dtype)


def _stack(x: torch.Tensor, shape: torch.Size, count: int) -> torch.Tensor:
    """The last piece is filled up with copies of the last row, which widen no range in calibration."""
    if x.shape == shape:
        return x.expand(count, *shape)
    if missing := count * shape[0] - len(x):
        x = torch.cat([x, x[-1:].expand(missing, *shape[1:])])
    return x.unflatten(0, (count, shape[0]))
