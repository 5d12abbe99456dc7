"""Turns measured rows into ratios, and those into Markdown tables that also read well on a terminal."""

from __future__ import annotations

import json
import statistics
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from .cases import element_type
from .engines import ENGINES, PEERS
from .measure import Row

Ratios = dict[str, float]

SCALING_FROM_SECONDS = 0.002


class Results:
    def __init__(self, machine: Mapping[str, Any], rows: Sequence[Row]) -> None:
        self.machine, self.rows = machine, rows
        self.models = list(dict.fromkeys(row["model"] for row in rows))
        self.threads = sorted({row["threads"] for row in rows})
        self.engines = [name for name in ENGINES if any(row["engine"] == name for row in rows)]
        self._rows = {(row["model"], row["engine"], row["threads"]): row for row in rows if "seconds" in row}

    @staticmethod
    def load(paths: Sequence[Path]) -> Results:
        saved = [json.loads(path.read_text()) for path in paths]
        return Results(saved[0]["machine"], [row for part in saved for row in part["rows"]])

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"machine": self.machine, "rows": self.rows}, indent=1) + "\n")

    def get(self, model: str, engine: str, threads: int, figure: str = "seconds") -> Any:
        return self._rows.get((model, engine, threads), {}).get(figure)

    def best_peer(self, model: str, threads: int) -> str | None:
        ran = [peer for peer in PEERS if self.get(model, peer, threads)]
        return min(ran, key=lambda peer: self.get(model, peer, threads), default=None)

    def against_best(self, threads: int) -> Ratios:
        return _ratios(
            {
                m: (self.get(m, self.best_peer(m, threads) or "", threads), self.get(m, "tosart", threads))
                for m in self.models
            }
        )

    def against(self, peer: str, threads: int, ours: str = "tosart", figure: str = "seconds") -> Ratios:
        return _ratios(
            {m: (self.get(m, peer, threads, figure), self.get(m, ours, threads, figure)) for m in self.models}
        )

    def int16_cost(self, threads: int) -> Ratios:
        twins = {m: m.removesuffix("int16") + "int8" for m in self.models if element_type(m) == "int16"}
        return _ratios({m: (self.get(m, "tosart", threads), self.get(t, "tosart", threads)) for m, t in twins.items()})

    def scaling(self, threads: int, from_seconds: float = 0) -> Ratios:
        slow = [m for m in self.models if (self.get(m, "tosart", 1) or 0) > from_seconds]
        return _ratios({m: (self.get(m, "tosart", 1), self.get(m, "tosart", threads)) for m in slow})

    def share_of_peak(self, model: str, engine: str, threads: int) -> float | None:
        operations, seconds = self.get(model, "tosart", threads, "operations"), self.get(model, engine, threads)
        peak = self.machine["peaks"][str(threads)].get(element_type(model))
        return operations / seconds / peak if operations and seconds and peak else None

    def problems(self) -> list[str]:
        """What makes the run a failure: tosart could not run a model, or gave a wrong output."""
        ours = [row for row in self.rows if row["engine"].startswith("tosart")]
        return [f"{_label(row)}: {why}" for row in ours if (why := row.get("failure") or row.get("mismatch"))]


def _ratios(pairs: Mapping[str, tuple[Any, Any]]) -> Ratios:
    return {name: above / below for name, (above, below) in pairs.items() if above and below}


def _label(row: Row) -> str:
    return f"{row['model']}, {ENGINES[row['engine']].title}, {threads_text(row['threads'])}"


def threads_text(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


def number(value: float | None, scale: float = 1) -> str:
    if value is None:
        return ""
    value *= scale
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def table(title: str, columns: Mapping[str, Sequence[str]], text_columns: int = 1) -> str:
    """Columns with nothing in them, and then rows with nothing but a name, are left out."""
    kept = [[heading, *cells] for heading, cells in columns.items() if any(cells)]
    rows = [row for row in zip(*kept, strict=True) if any(row[1:])]
    if not rows:
        return ""
    widths = [max(4, *map(len, column)) for column in kept]
    rule = ["-" * (width - 1) + ("-" if index < text_columns else ":") for index, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (
            c.ljust(w) if i < text_columns else c.rjust(w) for i, (c, w) in enumerate(zip(cells, widths, strict=True))
        )
        return f"| {' | '.join(padded)} |\n"

    return f"### {title}\n\n" + "".join(map(line, [rows[0], rule, *rows[1:]]))


def _times(results: Results, threads: int) -> str:
    models = results.models
    columns = {"Model": models}
    for engine in results.engines:
        columns[ENGINES[engine].title] = [number(results.get(m, engine, threads), 1e3) for m in models]
    ratios = {
        "Best peer / tosart": results.against_best(threads),
        "Arm's / tosart": results.against("arm", threads),
        "Against 1 thread": results.scaling(threads) if threads > 1 else {},
    }
    for heading, by_model in ratios.items():
        columns[heading] = [number(by_model.get(m)) for m in models]
    columns["Of peak"] = [_percent(results.share_of_peak(m, "tosart", threads)) for m in models]
    columns["Best peer, of peak"] = [
        _percent(results.share_of_peak(m, results.best_peer(m, threads) or "", threads)) for m in models
    ]
    return table(f"Median time in ms, {threads_text(threads)}", columns)


def _start_up(results: Results) -> str:
    columns = {"Model": results.models}
    for figure, unit, scale in (("load_seconds", "ms", 1e3), ("peak_bytes", "MB", 1e-6)):
        for engine in ("tosart", "onnxruntime"):
            cells = [number(results.get(m, engine, results.threads[0], figure), scale) for m in results.models]
            columns[f"{ENGINES[engine].title}, {unit}"] = cells
    return table(f"Load and prepare time, and peak memory, {threads_text(results.threads[0])}", columns)


class Summary:
    """A row for each measure: its geometric mean over the models, and its worst."""

    HEADINGS = ("Measure", "Worst model", "Threads", "Models", "Geometric mean", "Worst")

    def __init__(self) -> None:
        self._rows: list[tuple[str, ...]] = []

    def add(self, measure: str, threads: int, ratios: Ratios, worst_of: Any = min) -> None:
        if ratios:
            worst = worst_of(ratios, key=ratios.get)
            mean = statistics.geometric_mean(ratios.values())
            self._rows.append((measure, worst, str(threads), str(len(ratios)), number(mean), number(ratios[worst])))

    def table(self) -> str:
        return table("Summary", {name: [row[i] for row in self._rows] for i, name in enumerate(self.HEADINGS)}, 2)


def _summary(results: Results) -> str:
    summary = Summary()
    add = summary.add
    for n in results.threads:
        add("Best peer's time / tosart's", n, results.against_best(n))
    for n in results.threads:
        add("Arm's model's time / tosart's", n, results.against("arm", n))
        add("OpenVINO's time / tosart's, fp32, both on AVX2", n, results.against("openvino-avx2", n, "tosart-avx2"))
        add("int16 time / int8 time", n, results.int16_cost(n), max)
        if n > 1:
            add("Speed against 1 thread, models over 2 ms", n, results.scaling(n, SCALING_FROM_SECONDS))
        add("ONNX Runtime's load time / tosart's", n, results.against("onnxruntime", n, figure="load_seconds"))
        add("ONNX Runtime's peak memory / tosart's", n, results.against("onnxruntime", n, figure="peak_bytes"))
    return summary.table()


def notes(results: Results, quiet: Collection[str] = ()) -> list[str]:
    """The models that a `quiet` engine could not run are left to the tables' gaps."""
    machine = results.machine
    versions = {ENGINES[r["engine"]].title.partition(",")[0]: r["version"] for r in results.rows if "version" in r}
    lines = [
        f"{machine['processor']}, {machine['cpus']} CPUs, {machine['instructions']}.",
        ", ".join(f"{title} {version}" for title, version in versions.items()) + ".",
    ]
    for threads, peaks in machine["peaks"].items():
        rates = ", ".join(f"{peak / 1e9:.0f} in {name}" for name, peak in peaks.items())
        lines.append(f"Measured peak on {threads_text(int(threads))}, in GOP/s: {rates}.")
    if machine["device"] != "cpu":
        lines.append(f"tosart ran on the device {machine['device']}.")
    for engine in results.engines:
        refused = dict.fromkeys(r["model"] for r in results.rows if r["engine"] == engine and "failure" in r)
        if refused and engine not in quiet:
            lines.append(f"{ENGINES[engine].title} could not run {', '.join(refused)}.")
        if any(row.get("saw_avx512") for row in results.rows if row["engine"] == engine):
            lines.append(f"{ENGINES[engine].title} may have used AVX-512, which this machine cannot hide.")
    for model in results.models:
        if count := results.get(model, "tosart", results.threads[0], "reference_steps"):
            lines.append(f"{model} left {count} steps to the reference interpreter.")
    return lines + [f"FAILED: {problem}" for problem in results.problems()]


def bullets(lines: Sequence[str]) -> str:
    return "".join(f"- {line}\n" for line in lines)


def markdown(results: Results) -> str:
    parts = [
        _summary(results),
        *(_times(results, n) for n in results.threads),
        _start_up(results),
        bullets(notes(results)),
    ]
    return "\n".join(filter(None, parts))


def _update_page(path: Path, mark: str, tables: str) -> None:
    begin, end = f"<!-- {mark}: begin -->\n", f"<!-- {mark}: end -->\n"
    before, _, rest = (path.read_text() if path.exists() else "").partition(begin)
    path.write_text(before + begin + tables + end + rest.partition(end)[2])


def publish(
    results: Results, tables: str, problems: Sequence[str], saved: Path | None, page: Path | None, mark: str
) -> int:
    """Gives the exit code. A run with problems is printed and saved, but never reaches the manual."""
    print(tables, end="")
    if saved:
        results.save(saved)
    if problems:
        return 1
    if page:
        _update_page(page, mark, tables)
    return 0
