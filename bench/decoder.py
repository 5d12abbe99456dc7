"""Times two layers of a language model in each type, on one thread, beside ONNX Runtime in fp32."""

from __future__ import annotations

import argparse
import functools
import importlib
import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import cases, report
from .measure import Row, Settings, machine, measure
from .worker import timed

ENGINES = ("tosart", "onnxruntime")
FIRST_CACHE = 3  # among the inputs; the outputs start with the caches
LENGTHS = range(512, 612)
TURNS = 11
# A case, the one that its time is divided by, and whether both have their cache in place.
COMPARISONS = {
    "token-bf16": ("token-fp32", False),
    "token-mxfp4": ("token-fp32", False),
    "prefill-mxfp8": ("prefill-a16w8", False),
    "token-4096-fp32": ("token-fp32", True),
}
STREAMED_BYTES = 1 << 30  # far more than any cache


def read_bandwidth() -> float:
    """In bytes a second, for one thread."""
    data = np.ones(STREAMED_BYTES // 4, np.int32)
    return STREAMED_BYTES / min(timed(data.max)[1] for _ in range(5))


def sizes(case: Path, build: Path) -> Row:
    file = case / "model.tosa"
    command: list[Path | str] = [
        build / "tosart",
        "bench",
        "--json",
        "--runs=1",
        "--threads=1",
        file,
        *sorted(case.glob("input-*.npy")),
    ]
    if cases.FLOAT_TOLERANCES[cases.element_type(case.name)] == np.inf:
        command.append("--check")
    printed = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {"weight_bytes": printed["weight_bytes"], "file_bytes": file.stat().st_size}


def median_seconds(run: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds or len(times) < 3:
        times.append(timed(run)[1])
    return statistics.median(times)


def runner(tosart: Any, case: Path, in_place: bool = False) -> Callable[[], object]:
    """`in_place` passes the caches again as the outputs."""
    model, inputs = tosart.load(case / "model.tosa", threads=1), cases.arrays(case, "input")
    outputs = model.run(*inputs)
    return functools.partial(model.run, *inputs, out=[*inputs[FIRST_CACHE:], outputs[-1]] if in_place else outputs)


def ratio_in_turns(run: Callable[[], object], other: Callable[[], object], seconds: float) -> float:
    """A turn is long enough to fill the caches, and short enough that the machine's speed is the same for both."""
    turn = seconds / TURNS
    return statistics.median(median_seconds(run, turn) / median_seconds(other, turn) for _ in range(TURNS))


def new_length_cost(tosart: Any, case: Path) -> float:
    """The first token at each length, over a second one."""
    from .grow_cache import grow_cache  # it imports tosart, which is only now on the path

    model = tosart.load(grow_cache(tosart.load(case / "model.tosa")).to_bytes(), threads=1)
    inputs, ratios = cases.arrays(case, "input"), []
    for length in LENGTHS:
        caches = [np.zeros((*c.shape[:2], length, c.shape[3]), c.dtype) for c in inputs[FIRST_CACHE:]]
        mask = np.zeros((1, length + 1), np.float32)
        run = functools.partial(model.run, *inputs[: FIRST_CACHE - 1], mask, *caches)
        ratios.append(timed(run)[1] / timed(run)[1])
    return statistics.median(ratios)


def collect(arguments: argparse.Namespace) -> report.Results:
    settings = Settings(ENGINES, [1], "cpu", arguments.seconds, arguments.build.resolve())
    sys.path.insert(0, str(settings.build / "python"))
    tosart = importlib.import_module("tosart")
    facts = {**machine(settings.build, [1]), "device": "cpu", "bandwidth": read_bandwidth()}
    rows = []
    for case in cases.find([arguments.folder], arguments.models):
        print(case.name, file=sys.stderr)
        if case.name == "token-fp32":
            facts["new_length_cost"] = new_length_cost(tosart, case)
        measured = measure(case, settings)
        ours = measured[0]
        if "seconds" in ours:
            ours |= sizes(case, settings.build)
            if case.name.startswith("token") and cases.element_type(case.name) == "fp32":
                ours["in_place_seconds"] = median_seconds(runner(tosart, case, True), arguments.seconds)
            other, in_place = COMPARISONS.get(case.name, (None, False))
            if other and (case.parent / other).exists():
                run, other_run = (runner(tosart, each, in_place) for each in (case, case.parent / other))
                ours["time_ratio"] = ratio_in_turns(run, other_run, arguments.seconds)
        rows += measured
    return report.Results(facts, rows)


def ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def figure(results: report.Results, model: str, name: str = "seconds") -> Any:
    return results.get(model, "tosart", 1, name)


def packed_share(results: report.Results, model: str) -> float | None:
    return ratio(figure(results, model, "weight_bytes"), figure(results, model, "file_bytes"))


def goals(results: report.Results) -> str:
    def compared(model: str) -> Any:
        return figure(results, model, "time_ratio")

    shares = [share for model in results.models if (share := packed_share(results, model))]
    lines: Sequence[tuple[str, str, float | None]] = [
        ("A token in fp32: ONNX Runtime / tosart", "1.2 or more", results.against("onnxruntime", 1).get("token-fp32")),
        ("A token: bf16 / fp32", "0.65 or less", compared("token-bf16")),
        ("A token: MXFP4 / fp32", "0.65 or less", compared("token-mxfp4")),
        ("A prefill: MXFP8 / a16w8", "3 or less", compared("prefill-mxfp8")),
        (
            "A token with its cache in place: 4,096 slots / 1,024",
            "attention's growth",
            compared("token-4096-fp32"),
        ),
        ("A token: at a new length / at a known one", "1.5 or less", results.machine.get("new_length_cost")),
        ("Packed weights / file, at most", "1.05 or less", max(shares, default=None)),
    ]
    cells = [(name, goal, report.number(value)) for name, goal, value in lines]
    on_reference = sum(figure(results, model, "reference_steps") or 0 for model in results.models)
    cells.append(("Steps on `reference`", "0", str(on_reference)))
    return report.table("Goals", dict(zip(("Measure", "Goal", "Measured"), zip(*cells, strict=True), strict=True)), 2)


def markdown(results: report.Results) -> str:
    models, bandwidth = results.models, results.machine["bandwidth"]
    rates = [ratio(figure(results, model, "weight_bytes"), figure(results, model)) for model in models]
    columns = {
        "Case": models,
        "tosart, ms": [report.number(figure(results, m), 1e3) for m in models],
        "Cache in place, ms": [report.number(figure(results, m, "in_place_seconds"), 1e3) for m in models],
        "ONNX Runtime, ms": [report.number(results.get(m, "onnxruntime", 1), 1e3) for m in models],
        "Packed weights, MB": [report.number(figure(results, m, "weight_bytes"), 1e-6) for m in models],
        "Packed / file": [report.number(packed_share(results, m)) for m in models],
        "Share of bandwidth": [f"{rate / bandwidth:.0%}" if rate else "" for rate in rates],
    }
    note = (
        f"One thread reads memory at {report.number(bandwidth, 1e-9)} GB/s. The share counts only the packed weights,"
        " and may pass 100% where a cache holds them."
    )
    return "\n".join([goals(results), report.table("Each case", columns), report.bullets([note, *results.problems()])])


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.decoder", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=["*"], help="names or patterns, such as 'token-*' (default: all)")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--folder", type=Path, help="the cases that tools/export_decoder.py made")
    source.add_argument("--load", type=Path, metavar="JSON", help="measure nothing; report on these earlier results")
    add("--seconds", type=float, default=1, help="of timing for each case and engine (default: 1)")
    add("--build", type=Path, default=cases.ROOT / "build", help="the build folder")
    add("--json", type=Path, help="write every measurement here")
    add("--markdown", type=Path, help="put the tables in this page, between its marks for 'decoder'")
    arguments = parser.parse_args()
    results = report.Results.load([arguments.load]) if arguments.load else collect(arguments)
    return report.publish(results, markdown(results), results.problems(), arguments.json, arguments.markdown, "decoder")


if __name__ == "__main__":
    sys.exit(main())
