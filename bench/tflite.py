"""Times tosart beside LiteRT's default and TFLite Micro, all from the same .tflite files, on one thread."""

from __future__ import annotations

import argparse
import fnmatch
import importlib
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import report
from .cases import ROOT, SHARED, Array
from .measure import Row, Settings, machine, measure

ENGINES = ("tosart-tflite", "litert", "tflite-micro", "tosart-python", "litert-python", "tosart")
CONVOLUTIONAL_FROM_OPERATIONS = 2e6
LOADS = 5


def find(patterns: Sequence[str], folder: Path | None) -> dict[str, Path]:
    files = {path.stem: path for path in sorted((folder or SHARED / "tflite").glob("*.tflite"))}
    if not folder:
        files |= {path.parent.name: path for path in sorted(SHARED.glob("models/*/peer.tflite"))}
    return {name: path for name, path in files.items() if any(fnmatch.fnmatch(name, each) for each in patterns)}


def random_input(random: np.random.Generator, info: Any) -> Array:
    """Wide integers are indices or counts, so they are small."""
    dtype, shape = np.dtype(info.dtype), [max(size, 1) for size in info.shape]
    if dtype.kind == "f":
        return random.uniform(-1, 1, shape).astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" or dtype.itemsize > 2 else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(random.integers(low, high, shape, endpoint=True), dtype)


def make_case(tosart: Any, file: Path, case: Path) -> None:
    """A folder with the file, the same model as .tosa, and random inputs."""
    model, random = tosart.load(file), np.random.default_rng(0)
    inputs = [random_input(random, info) for info in model.inputs]
    model.run(*inputs)
    case.mkdir()
    (case / "peer.tflite").symlink_to(file.resolve())
    model.save(case / "model.tosa", shapes=[array.shape for array in inputs])
    for index, array in enumerate(inputs):
        np.save(case / f"input-{index}.npy", array)


def differences(results: report.Results) -> list[str]:
    def digests(model: str) -> set[str]:
        return {results.get(model, engine, 1, "integer_digest") for engine in ("tosart-tflite", "tflite-micro")} - {
            None
        }

    return [f"{model}: integers differ from TFLite Micro's" for model in results.models if len(digests(model)) > 1]


def markdown(results: report.Results) -> str:
    models = results.models
    micro = results.against("tflite-micro", 1, "tosart-tflite")
    convolutional = {
        model: ratio
        for model, ratio in micro.items()
        if results.get(model, "tosart-tflite", 1, "convolution_operations") >= CONVOLUTIONAL_FROM_OPERATIONS
    }
    ratios = {
        "LiteRT / tosart": results.against("litert", 1, "tosart-tflite"),
        "The same, with arrays in and out": results.against("litert-python", 1, "tosart-python"),
        "TFLite Micro / tosart": micro,
        "Load as .tflite / as .tosa": results.against("tosart-tflite", 1, "tosart", "load_seconds"),
    }
    summary = report.Summary()
    for measure_name, by_model in ratios.items():
        summary.add(measure_name, 1, by_model, max if measure_name.startswith("Load") else min)
    summary.add("TFLite Micro / tosart, convolutional models", 1, convolutional)
    columns = {"Model": models, "tosart, ms": [report.number(results.get(m, "tosart-tflite", 1), 1e3) for m in models]}
    columns |= {heading: [report.number(by_model.get(m)) for m in models] for heading, by_model in ratios.items()}
    notes = [*report.notes(results, quiet={"tflite-micro", "litert-python"}), *differences(results)]
    return "\n".join([summary.table(), report.table("Each model", columns), report.bullets(notes)])


def measure_loads(case: Path, settings: Settings, rows: Sequence[Row]) -> None:
    """One load of a small file is mostly noise, so each gets the median of several, each in a new process."""
    only_ours = Settings(["tosart-tflite", "tosart"], [1], settings.device, 0.001, settings.build)
    repeats = [row for _ in range(LOADS) for row in measure(case, only_ours) if "load_seconds" in row]
    for row in rows:
        if times := [repeat["load_seconds"] for repeat in repeats if repeat["engine"] == row["engine"]]:
            row["load_seconds"] = statistics.median(times)


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.tflite", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=["*"], help="names or patterns, such as 'mww-*' (default: all)")
    add("--folder", type=Path, help="a folder of .tflite files (default: ../shared's)")
    add("--seconds", type=float, default=0.5, help="of timing for each model and engine (default: 0.5)")
    add("--build", type=Path, default=ROOT / "build", help="the build folder that holds tosart's Python package")
    add("--load", type=Path, metavar="JSON", help="measure nothing; report on these earlier results")
    add("--json", type=Path, help="write every measurement here")
    add("--markdown", type=Path, help="put the tables in this page, between its marks for 'tflite'")
    arguments = parser.parse_args()
    results = report.Results.load([arguments.load]) if arguments.load else collect(arguments)
    if not results.rows:
        print("No .tflite file was timed: name a folder of them with --folder.")
        return 0
    problems = results.problems() + differences(results)
    return report.publish(results, markdown(results), problems, arguments.json, arguments.markdown, "tflite")


def collect(arguments: argparse.Namespace) -> report.Results:
    settings = Settings(ENGINES, [1], "cpu", arguments.seconds, arguments.build.resolve())
    sys.path.insert(0, str(settings.build / "python"))
    tosart = importlib.import_module("tosart")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, file in find(arguments.models, arguments.folder).items():
            print(name, file=sys.stderr)
            case = Path(scratch) / name
            try:
                make_case(tosart, file, case)
            except tosart.UnsupportedError as refusal:
                print(f"left out: {refusal}", file=sys.stderr)
                continue
            measured = measure(case, settings)
            measure_loads(case, settings, measured)
            rows += measured
    return report.Results({**machine(settings.build, [1]), "device": "cpu"}, rows)


if __name__ == "__main__":
    sys.exit(main())
