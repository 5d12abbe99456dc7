"""Runs a stream of samples on several threads, a chunk at a time, so that Python does little for each sample."""

from __future__ import annotations

import contextlib
import queue
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence

import numpy as np

from ._native import Context
from ._program import Program
from .errors import UnpredictableError
from .tensors import Array

Sample = tuple[Program, Sequence[Array]]  # the inputs, as the program takes them
Result = tuple[Program, list[Array]]

# A chunk is long enough to hide the hand-over between threads, and small enough to stay in the caches.
CHUNK_SECONDS = 0.004
CHUNK_SAMPLES = 256
CHUNK_BYTES = 1 << 20
CHUNKS_PER_THREAD = 2
# For a device that takes batches: one thread's transfers overlap the other's kernels, and a chunk waits longer to fill.
DEVICE_THREADS = 2
BATCH_FILL_SECONDS = 0.05

# While the source makes us wait we can deliver nothing, so it is best to finish each sample before asking for the next.
# That gives up some overlap, and is allowed a share of the time that the source's long pauses have taken.
PAUSE_SECONDS = 0.008
SHARE_OF_PAUSES = 0.5
FIRST_ALLOWANCE_SECONDS = 0.02
MOST_ALLOWANCE_SECONDS = 1.0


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

    def results(self) -> Iterator[Result]:
        self.done.wait()
        for index in range(self.finished):
            yield self.program, [stack[index, ...].copy() for stack in self.outputs]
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

    def threads_for(self, program: Program) -> int:
        return DEVICE_THREADS if program.is_on_device else self._limit

    def new_chunk(self, program: Program) -> Chunk:
        fitting = min(CHUNK_SAMPLES, CHUNK_BYTES // max(1, program.sample_bytes))
        wanted = min(fitting, int(CHUNK_SECONDS / self._sample_seconds))
        return Chunk(program, max(1, wanted // program.batch_size) * program.batch_size)

    def submit(self, chunk: Chunk) -> None:
        if len(self._workers) < self.threads_for(chunk.program):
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
                    context = self._contexts[threading.get_ident()] = chunk.program.new_context(threads=1)
                    program = chunk.program
                if not self._closed:
                    self._run(context, chunk)
            except BaseException as error:
                chunk.error = error
            chunk.done.set()

    def _run(self, context: Context, chunk: Chunk) -> None:
        start = time.perf_counter()
        try:
            context.run_stacks(chunk.inputs + chunk.outputs, chunk.count)
        finally:
            chunk.finished = context.finished()
        self._sample_seconds = max(1e-7, (time.perf_counter() - start) / chunk.count)


class Pipeline:
    """The samples that have been read and not yet delivered."""

    def __init__(self, threads: int) -> None:
        self.pool = Pool(threads)
        self._pending: deque[Chunk] = deque()
        self._filling: Chunk | None = None
        self._filled_by = 0.0

    def add(self, program: Program, inputs: Sequence[Array], now: float) -> None:
        if self._filling and self._filling.program is not program:
            self._submit()
        if not self._filling:
            self._filling = self.pool.new_chunk(program)
            self._filled_by = now + (BATCH_FILL_SECONDS if program.batch_size > 1 else CHUNK_SECONDS)
        self._filling.add(inputs)
        if self._filling.count == self._filling.capacity or now > self._filled_by:
            self._submit()

    def is_empty(self) -> bool:
        return not self._pending and not self._filling

    def has_results(self) -> bool:
        """Whether the oldest chunk is finished, or must be waited for."""
        if not self._pending:
            return False
        oldest = self._pending[0]
        return len(self._pending) > CHUNKS_PER_THREAD * self.pool.threads_for(oldest.program) or oldest.done.is_set()

    def oldest_results(self) -> Iterator[Result]:
        return self._pending.popleft().results()

    def all_results(self) -> Iterator[Result]:
        self._submit()
        while self._pending:
            yield from self.oldest_results()

    def _submit(self) -> None:
        if self._filling:
            self.pool.submit(self._filling)
            self._pending.append(self._filling)
            self._filling = None


def run_all(samples: Iterable[Sample], threads: int, may_pause: bool) -> Iterator[Result]:
    """A failure, whether of a run or of `samples`, is raised after the results that come before it."""
    delivered = 0
    with contextlib.closing(_run_in_order(samples, threads, may_pause)) as results:
        try:
            for result in results:
                yield result
                delivered += 1
        except UnpredictableError as error:
            error.args = (f"sample {delivered}: {error}",)
            raise


def _run_in_order(samples: Iterable[Sample], threads: int, may_pause: bool) -> Generator[Result, None, None]:
    """The source is only ever read on the caller's thread, which it may be tied to, as a database's cursor is."""
    pipeline, source = Pipeline(threads), iter(samples)
    allowance = FIRST_ALLOWANCE_SECONDS if may_pause else 0
    try:
        while True:
            asked = time.perf_counter()
            try:
                program, inputs = next(source)
            except StopIteration:
                break
            except Exception:
                yield from pipeline.all_results()
                raise
            now = time.perf_counter()
            if may_pause and now - asked > PAUSE_SECONDS:
                allowance = min(allowance + SHARE_OF_PAUSES * (now - asked), MOST_ALLOWANCE_SECONDS)
            if allowance > 0 and pipeline.is_empty():
                outputs = program.run(inputs)
                allowance -= time.perf_counter() - now
                yield program, outputs
                continue
            pipeline.add(program, inputs, now)
            if allowance > 0:
                yield from pipeline.all_results()
            while pipeline.has_results():
                yield from pipeline.oldest_results()
        yield from pipeline.all_results()
    finally:
        pipeline.pool.close()
