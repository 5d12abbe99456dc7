"""What the default checks cost. The difference is far below this machine's drift, so the two take turns run by run."""

from __future__ import annotations

import statistics
import sys
import time
from pathlib import Path

import tosart

from . import cases, report

SECONDS, FEWEST_PAIRS = 1.0, 25


def cost(case: Path) -> float:
    inputs = cases.arrays(case, "input")
    models = [tosart.load(case / "model.tosa", threads=1, unchecked=unchecked) for unchecked in (False, True)]
    ratios: list[float] = []
    end = time.perf_counter() + SECONDS
    while len(ratios) < FEWEST_PAIRS or time.perf_counter() < end:
        times = []
        for model in models:
            start = time.perf_counter()
            model.run(*inputs)
            times.append(time.perf_counter() - start)
        ratios.append(times[0] / times[1])
    return statistics.median(ratios)


def main() -> None:
    summary = report.Summary()
    costs = {case.name: cost(case) for case in cases.find(cases.FOLDERS, sys.argv[1:] or ["*"])}
    summary.add("Time with the default checks / without", 1, costs, max)
    print(summary.table(), end="")


if __name__ == "__main__":
    main()
