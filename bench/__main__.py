"""Times tosart beside ONNX Runtime, OpenVINO, LiteRT and Arm's reference model, and checks its outputs."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from . import cases, chart, report
from .engines import ENGINES, FOR_TFLITE, PEERS
from .measure import Settings, machine, measure


def engine_list(text: str) -> list[str]:
    names = [name for word in text.split(",") for name in (PEERS if word == "peers" else [word])]
    for name in names:
        if name not in ENGINES:
            raise argparse.ArgumentTypeError(f"{name!r} is none of peers, {', '.join(ENGINES)}")
    return names


def thread_list(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=["*"], help="names or patterns, such as resnet-18-int8 or '*-fp32' (default: all)")
    add("--folder", type=Path, action="append", help="a folder of cases (default: ../shared's and $TOSART_MODELS)")
    add(
        "--engines",
        type=engine_list,
        default=[name for name in ENGINES if name not in FOR_TFLITE],
        help=f"a comma list of: peers, {', '.join(ENGINES)}",
    )
    add("--threads", type=thread_list, default=[1, 2], help="a comma list (default: 1,2)")
    add("--device", default="cpu", help="tosart's device; the peers stay on the CPU")
    add("--seconds", type=float, default=1.0, help="of timing for each model, engine and thread count (default: 1)")
    add("--build", type=Path, default=cases.ROOT / "build", help="the build folder that holds tosart's Python package")
    add("--load", type=Path, nargs="+", metavar="JSON", help="measure nothing; report on these earlier results")
    add("--json", type=Path, help="write every measurement here")
    add("--markdown", type=Path, help="put the tables in this page, between its marks for 'bench'")
    add("--svg", type=Path, help="draw the chart here")
    return parser.parse_args()


def collect(arguments: argparse.Namespace) -> report.Results:
    if arguments.load:
        return report.Results.load(arguments.load)
    chosen = cases.find(arguments.folder or cases.FOLDERS, arguments.models)
    build = arguments.build.resolve()
    settings = Settings(arguments.engines, arguments.threads, arguments.device, arguments.seconds, build)
    description = {**machine(build, arguments.threads), "device": arguments.device}
    rows = []
    for number, case in enumerate(chosen, 1):
        print(f"[{number}/{len(chosen)}] {case.name}", file=sys.stderr)
        rows += measure(case, settings)
    if not rows:
        raise SystemExit("none of these engines has a file for these models")
    return report.Results(description, rows)


def main() -> int:
    arguments = parse()
    results = collect(arguments)
    tables = report.markdown(results)
    code = report.publish(results, tables, results.problems(), arguments.json, arguments.markdown, "bench")
    if arguments.svg and code == 0:
        arguments.svg.write_text(chart.svg(results))
    return code


if __name__ == "__main__":
    sys.exit(main())
