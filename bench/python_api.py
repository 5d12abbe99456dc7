"""Measures the Python package: the cost of a call, how `map` scales, and its memory over a long data set."""

from __future__ import annotations

import argparse
import itertools
import os
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tosart

from .cases import Array
from .worker import memory, timed

DIGITS = Path(__file__).resolve().parents[1] / "examples/digits"
ROUNDS = 7


def seconds(action: Callable[[], object]) -> float:
    return timed(action)[1]


def call_cost(calls: int = 2000) -> None:
    """`model.run` against the same runs in a loop in C."""
    model, image = tosart.load(DIGITS / "model.tosa"), np.load(DIGITS / "image.npy")
    program, _ = model._bind([image], {})
    context = program.new_context()
    stacks = [np.stack([array] * calls) for array in (image, *model.run(image))]

    def from_python() -> None:
        for _ in range(calls):
            model.run(image)

    pairs = [(seconds(from_python), seconds(lambda: context.run_stacks(stacks, calls))) for _ in range(ROUNDS)]
    python, c = (statistics.median(times) / calls * 1e6 for times in zip(*pairs, strict=True))
    print(f"digits: {c:.1f} us in C, {python:.1f} us through model.run, which adds {python - c:.1f} us")


def map_scaling(path: Path, sample: Array, round_seconds: float) -> None:
    one, two = (tosart.load(path, threads=threads) for threads in (1, 2))
    one.run(sample), two.run(sample)
    count = max(8, int(round_seconds / min(seconds(lambda: one.run(sample)) for _ in range(3))))

    def rate(model: tosart.Model) -> float:
        return count / seconds(lambda: sum(1 for _ in model.map(itertools.repeat((sample,), count))))

    def one_core_rate() -> float:
        """The better of `map` and a loop over `run`."""
        cpus = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cpus)})
        best = max(rate(one), count / seconds(lambda: sum(1 for _ in range(count) if one.run(sample))))
        os.sched_setaffinity(0, cpus)
        return best

    rates = [(one_core_rate(), rate(two)) for _ in range(ROUNDS)]
    single, double = map(statistics.median, zip(*rates, strict=True))
    ratio = statistics.median(b / a for a, b in rates)
    print(f"{path.parent.name}: {single:.0f} samples/s on one core, {double:.0f} with map on two: {ratio:.2f}x")


def map_memory(path: Path, sample: Array, count: int) -> None:
    results = tosart.load(path).map((sample.copy(),) for _ in range(count))
    sizes = [memory("VmRSS") / 1e6 for index, _ in enumerate(results, 1) if index % (count // 10) == 0]
    print(f"{path.parent.name}: resident MB after each tenth of {count} samples:", *(f"{size:.1f}" for size in sizes))


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.python_api", description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path, help="folders with model.tosa and input-0.npy, for `map`")
    parser.add_argument("--seconds", type=float, default=0.5, help="of each round")
    parser.add_argument("--samples", type=int, default=50_000, help="for the memory of `map`, on the first case")
    arguments = parser.parse_args()
    models = [(case / "model.tosa", np.load(case / "input-0.npy")) for case in arguments.cases]
    models = models or [(DIGITS / "model.tosa", np.load(DIGITS / "image.npy"))]
    call_cost()
    for path, sample in models:
        map_scaling(path, sample, arguments.seconds)
    map_memory(*models[0], arguments.samples)


if __name__ == "__main__":
    main()
