"""Turns an exported decoder of one token, whose cache has a fixed number of slots, into one whose cache grows.

ExecuTorch splits such a model into many partitions, so it cannot export one itself. The mask then has an entry for
each earlier token, and one for the new token.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import tosart
from tosart.graph import Block, Operator, Tensor

SLOTS_AXIS = 2


class Editor:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.tensors = {tensor.info.name: tensor for tensor in block.tensors}
        self.producers = {name: op for op in block.operators for name in op.outputs}

    def add(self, op: str, inputs: list[str], like: Tensor, name: str, shape: tuple[int, ...]) -> Tensor:
        added = self.tensors[name] = Tensor(replace(like.info, name=name, shape=shape))
        self.producers[name] = Operator(op, inputs, [name])
        return added

    def add_shape(self, like: Tensor, name: str, sizes: list[int]) -> str:
        shape = self.add("CONST_SHAPE", [], Tensor(replace(like.info, type="shape")), name, (len(sizes),))
        shape.data = np.array(sizes, np.int64)
        return name

    def append_instead_of_scattering(self, cache: str, output: str) -> None:
        scatter = self.producers[output]
        while scatter.op != "SCATTER":
            scatter = self.producers[scatter.inputs[0]]
        given = self.tensors[cache]
        sizes = [1 if axis == SLOTS_AXIS else size for axis, size in enumerate(given.info.shape or ())]
        operands = [scatter.inputs[2], self.add_shape(given, f"{cache}/shape", sizes)]
        new = self.add("RESHAPE", operands, given, f"{cache}/new", tuple(sizes)).info.name
        self.producers[output] = Operator("CONCAT", [cache, new], [output], {"axis": SLOTS_AXIS})

    def needed(self) -> list[Operator]:
        """In an order in which they can run."""
        order: dict[int, Operator] = {}

        def visit(name: str) -> None:
            op = self.producers.get(name)
            if op and id(op) not in order:
                for each in op.inputs:
                    visit(each)
                order[id(op)] = op

        for name in self.block.outputs:
            visit(name)
        return list(order.values())

    def open_dimensions(self, inputs: list[str], slots: int) -> None:
        """Whatever follows from the inputs, and has an axis of that size, gets a dynamic one."""
        opened = set(inputs)
        for op in self.needed():
            result = self.tensors[op.outputs[0]]
            if opened.isdisjoint(op.inputs) or slots not in (result.info.shape or ()):
                continue
            opened.add(result.info.name)
            if op.op == "RESHAPE":
                sizes = [-1 if size == slots else size for size in result.info.shape or ()]
                op.inputs[1] = self.add_shape(result, f"{result.info.name}/shape", sizes)
        for tensor in (self.tensors[name] for name in opened):
            shape = tuple(-1 if size == slots else size for size in tensor.info.shape or ())
            tensor.info = replace(tensor.info, shape=shape)


def grow_cache(model: tosart.Model) -> tosart.Model:
    graph = model.graph()
    block, editor = graph.main, Editor(graph.main)
    _, _, mask, *caches = block.inputs
    for cache, output in zip(caches, block.outputs[: len(caches)], strict=True):
        editor.append_instead_of_scattering(cache, output)
    editor.open_dimensions([mask, *caches], (model.inputs[-1].shape or ())[SLOTS_AXIS])
    block.operators = editor.needed()
    names = block.inputs + [name for op in block.operators for name in op.outputs]
    block.tensors = [editor.tensors[name] for name in names]
    return tosart.build(graph)
