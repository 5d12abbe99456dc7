"""Runs a stream of samples on several threads, a chunk at a time, so that Python does little for each sample."""

from __future__ import annotations

import queue
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ._program import Context, Program
from .tensors import Array

# A chunk is long enough to hide the hand-over between threads, and small enough to stay in the caches.
CHUNK_SECONDS = 0.004
CHUNK_SAMPLES = 256
CHUNK_BYTES = 1 << 20
CHUNKS_PER_THREAD = 2


class Chunk:
    """Consecutive samples for one program. They are copied, because an iterator may reuse its arrays."""

    def __init__(self, program: Program, capacity: int) -> None:
        self.program = program
        self.capacity = capacity
        self.count = self.finished = 0
        self.inputs = [np.empty((capacity, *shape), dtype) for shape, dtype in program.input_forms]
        self.outputs = [np.empty((capacity, *shape), dtype) for shape, dtype in program.output_forms]
        self.error: BaseException | None = None
        self.done = threading.Event()

    def add(self, sample: Sequence[Array]) -> None:
        for stack, array in zip(self.inputs, sample, strict=True):
            stack[self.count] = array
        self.count += 1

    def results(self) -> Iterator[list[Any]]:
        self.done.wait()
        for index in range(self.finished):
            yield self.program.present([stack[index, ...].copy() for stack in self.outputs])
        if self.error:
            raise self.error


class Pool:
    """Worker threads, each with a single-threaded context for the program that it ran last."""

    def __init__(self, threads: int) -> None:
        self._limit = threads
        self._chunks: queue.SimpleQueue[Chunk | None] = queue.SimpleQueue()
        self._workers: list[threading.Thread] = []
        self._contexts: dict[int, Context] = {}
        self._closed = False
        self._sample_seconds = CHUNK_SECONDS

    def new_chunk(self, program: Program) -> Chunk:
        fitting = min(CHUNK_SAMPLES, CHUNK_BYTES // max(1, sum(program.sample_bytes)))
        return Chunk(program, max(1, min(fitting, int(CHUNK_SECONDS / self._sample_seconds))))

    def submit(self, chunk: Chunk) -> None:
        if len(self._workers) < self._limit:
            # Daemons, so that an iterator which is never finished or closed cannot keep the process alive.
            self._workers.append(threading.Thread(target=self._work, name="tosart-map", daemon=True))
            self._workers[-1].start()
        self._chunks.put(chunk)

    def close(self) -> None:
        self._closed = True
        for context in list(self._contexts.values()):
            context.cancel()
        for _ in self._workers:
            self._chunks.put(None)

    def _work(self) -> None:
        program = None
        while (chunk := self._chunks.get()) is not None:
            try:
                if chunk.program is not program:
                    context = self._contexts[threading.get_ident()] = Context(chunk.program, 1)
                    program = chunk.program
                if not self._closed:
                    self._run(context, chunk)
            except BaseException as error:
                chunk.error = error
            chunk.done.set()

    def _run(self, context: Context, chunk: Chunk) -> None:
        start = time.perf_counter()
        if context.run(chunk.inputs + chunk.outputs, chunk.count):
            chunk.error = context.exception()
        chunk.finished = context.call.finished
        self._sample_seconds = max(1e-7, (time.perf_counter() - start) / chunk.count)


def run_all(samples: Iterable[tuple[Program, Sequence[Array]]], threads: int) -> Iterator[list[Any]]:
    """A failure, whether of a run or of `samples`, is raised after the results that come before it."""
    pool = Pool(threads)
    pending: deque[Chunk] = deque()
    failure: list[Exception] = []
    try:
        for chunk in _chunks(samples, pool, failure):
            pool.submit(chunk)
            pending.append(chunk)
            while pending and (len(pending) > CHUNKS_PER_THREAD * threads or pending[0].done.is_set()):
                yield from pending.popleft().results()
        while pending:
            yield from pending.popleft().results()
    finally:
        pool.close()
    if failure:
        raise failure[0]


def _chunks(
    samples: Iterable[tuple[Program, Sequence[Array]]], pool: Pool, failure: list[Exception]
) -> Iterator[Chunk]:
    chunk = None
    try:
        for program, sample in samples:
            if chunk and chunk.program is not program:
                yield chunk
                chunk = None
            chunk = chunk or pool.new_chunk(program)
            chunk.add(sample)
            if chunk.count == chunk.capacity:
                yield chunk
                chunk = None
    except Exception as error:
        failure.append(error)
    if chunk:
        yield chunk
