"""Times the engines on one model, in turns, so that a change in the machine's speed touches all alike."""

from __future__ import annotations

import json
import os
import platform
import re
import statistics
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .engines import ENGINES
from .programs import compiled
from .worker import Failure, Worker

Row = dict[str, Any]

MOST_ROUNDS, FEWEST_ROUNDS = 8, 3
RUNS_PER_TURN = 4


@dataclass(frozen=True)
class Settings:
    engines: Sequence[str]
    threads: Sequence[int]
    device: str
    seconds: float  # for each engine, model and thread count
    build: Path


def measure(case: Path, settings: Settings) -> list[Row]:
    """One row for each engine and thread count; one that could not run has a `failure` instead of `seconds`."""
    with ExitStack() as stack:
        players = []
        for threads in settings.threads:
            for name in settings.engines:
                file = ENGINES[name].file(case)
                if file and not (ENGINES[name].only_one_thread and threads > 1):
                    worker = stack.enter_context(closing(Worker(name, file, threads, settings.device, settings.build)))
                    players.append((worker, {"model": case.name, "engine": name, "threads": threads}))
        _play(players, settings.seconds)
    return [row for _, row in players]


def _play(players: Sequence[tuple[Worker, Row]], seconds: float) -> None:
    def each(action: Callable[[Worker, Row], object]) -> None:
        for worker, row in players:
            try:
                if "failure" not in row:
                    action(worker, row)
            except Failure as failure:
                row["failure"] = str(failure)

    def turn(worker: Worker, row: Row) -> None:
        times = row.setdefault("times", [])
        if row["engine"] == "arm" and row["first_seconds"] > seconds:
            times.append(row["first_seconds"])  # it keeps nothing between calls, and one can take many seconds
        else:
            times += worker.ask("time", max(seconds / rounds, 1.5 * min(times, default=0)))

    def finish(worker: Worker, row: Row) -> None:
        row.update(worker.ask("report"), seconds=statistics.median(row.pop("times")))

    each(lambda worker, _: worker.wait())
    each(lambda worker, row: row.update(worker.ask("start", seconds)))
    typical = statistics.median([row["first_seconds"] for _, row in players if "failure" not in row] or [seconds])
    rounds = max(FEWEST_ROUNDS, min(MOST_ROUNDS, int(seconds / (RUNS_PER_TURN * typical))))
    for _ in range(rounds):
        each(turn)
    each(finish)


def machine(build: Path, threads: Sequence[int]) -> dict[str, Any]:
    """The processor, and its peak operations a second for each thread count and element type."""
    program = compiled("peak", build, "-march=native")
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peaks = {}
    for count in threads:
        copies = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in range(count)]
        reports = [json.loads(copy.communicate()[0]) for copy in copies]
        peaks[str(count)] = {name: sum(report["peak"][name] for report in reports) for name in reports[0]["peak"]}
    return {
        "processor": names[0] if names else platform.machine(),
        "cpus": len(os.sched_getaffinity(0)),
        "instructions": reports[0]["instructions"],
        "peaks": peaks,
    }
