"""Runs samples that already lie side by side in memory, with no copy and no Python for each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import _native
from ._map import Chunk, Pool
from .model import Model
from .tensors import Array

CHUNKS_PER_THREAD = 16  # so that no thread waits long for the last one


def run_stacks(model: Model, stacks: Sequence[Array]) -> list[Array]:
    """Each stack is row-major, and holds the bits of one input for every sample. So do the results, of the outputs."""
    program = model._prepared(())
    count = len(stacks[0])
    inputs = [stack.view(dtype) for stack, (_, dtype) in zip(stacks, program.input_forms, strict=True)]
    outputs = [np.empty((count, *shape), dtype) for shape, dtype in program.output_forms]
    threads = model.options.threads or _native.available_cpus()
    if count < threads or threads == 1 or program.is_on_device:
        context = program.take_context()
        context.run_stacks(inputs + outputs, count)
        program.give_back(context)
        return outputs

    length = max(1, count // (threads * CHUNKS_PER_THREAD))
    pool, chunks = Pool(threads), []
    try:
        for start in range(0, count, length):
            chunk = Chunk(program, capacity=0)
            chunk.inputs = [stack[start : start + length] for stack in inputs]
            chunk.outputs = [stack[start : start + length] for stack in outputs]
            chunk.count = len(chunk.inputs[0])
            chunks.append(chunk)
            pool.submit(chunk)
        for chunk in chunks:
            chunk.done.wait()
            if chunk.error:
                raise chunk.error
    finally:
        pool.close()
    return outputs
