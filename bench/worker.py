"""One engine with one model, in a process of its own that is stopped between its turns.

Stopping takes the engine's idle threads off the cores, however long they would have gone on spinning.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.metadata
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import cases
from .engines import ENGINES, Loaded, inputs_for
from .programs import compiled

PR_SET_PDEATHSIG = 1
WARM_UP_SHARE = 0.15


class Failure(Exception):
    """The engine cannot run the model."""


class Worker:
    """The parent's end. Each request resumes the process and waits until it has stopped itself again."""

    def __init__(self, engine: str, file: Path, threads: int, device: str, build: Path) -> None:
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (see close)
        self._reply = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        search_path = os.pathsep.join([str(build / "python"), str(Path(__file__).parents[1])])
        environment = {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1", **ENGINES[engine].environment}
        if ENGINES[engine].hides_avx512:
            environment["LD_PRELOAD"] = str(compiled("hide_avx512", build, "-shared", "-fPIC"))
        self._process = subprocess.Popen(
            [sys.executable, "-m", "bench.worker", engine, file, str(threads), device, self._reply.name],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            env={**os.environ, **environment},
        )

    def wait(self) -> None:
        state = os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if state is None or state.si_code != os.CLD_STOPPED:
            self._log.seek(0)
            lines = self._log.read().strip().splitlines()
            raise Failure(f"exit {self._process.wait()}: {lines[-1] if lines else 'no message'}")

    def ask(self, request: str, seconds: float = 0) -> Any:
        os.write(self._process.stdin.fileno(), f"{request} {seconds}\n".encode())  # type: ignore[union-attr]
        self._process.send_signal(signal.SIGCONT)
        self.wait()
        return json.loads(Path(self._reply.name).read_text())

    def close(self) -> None:
        with self._process, self._log, self._reply:
            self._process.kill()


def memory(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024


def timed(action: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def timed_runs(loaded: Loaded, seconds: float) -> list[float]:
    """The first runs refill the caches and wake the threads; they count only if there is time for no others."""
    run, clock = loaded.run, time.perf_counter
    times: list[float] = []
    start = before = clock()
    while before - start < seconds or not times:
        run()
        after = clock()
        times.append(after - before)
        before = after
    return times[int(len(times) * WARM_UP_SHARE) + 1 :] or times


class Player:
    """The child's end. Its methods are the requests."""

    def __init__(self, name: str, file: Path, threads: int, device: str) -> None:
        self._engine, self._file = ENGINES[name], file
        module = importlib.import_module(self._engine.module)
        self._load = functools.partial(self._engine.load, module, file, inputs_for(file), threads, device)

    def start(self, seconds: float) -> dict[str, Any]:
        """Peak memory is what loading and two runs add to the process; some engines plan their memory in the second."""
        with self._file.open("rb") as file:
            while file.read(1 << 16):  # every engine finds its file in the page cache
                pass
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak of the imports
        resident = memory("VmRSS")
        self._loaded, load_seconds = timed(self._load)
        _, first_seconds = timed(self._loaded.run)
        reply: dict[str, Any] = {"load_seconds": load_seconds, "first_seconds": first_seconds}
        if self._loaded.outputs:
            reply["integer_digest"] = cases.integer_digest(self._loaded.outputs())
        if first_seconds < seconds:
            self._loaded.run()
        return {**reply, "peak_bytes": memory("VmHWM") - resident}

    def time(self, seconds: float) -> list[float]:
        return timed_runs(self._loaded, seconds)

    def report(self, _seconds: float) -> dict[str, Any]:
        reply: dict[str, Any] = self._loaded.facts()
        if self._engine.package:
            reply["version"] = importlib.metadata.version(self._engine.package)
        if self._engine.hides_avx512:
            reply["saw_avx512"] = bool(ctypes.CDLL(None).cpuid_shows_avx512())
        if self._loaded.outputs and cases.arrays(self._file.parent, "expected"):
            reply["mismatch"] = cases.mismatch(self._file.parent, self._loaded.outputs())
        return reply


def serve(player: Player, reply_file: Path) -> None:
    while True:
        os.kill(os.getpid(), signal.SIGSTOP)
        request, seconds = input().split()
        reply_file.write_text(json.dumps(getattr(player, request)(float(seconds))))


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # a stopped process would outlive its parent for ever
    serve(Player(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4]), Path(sys.argv[5]))
