"""Judge a command with Arm's TOSA test generator and verifier (tosa-tools==2026.11.0).

    conformance.py "build/tosart reference-model" --seed 1 2 --dims 2,24 1,70 --isa all --ops conv2d rescale

Cases are generated once into --cache and replayed from there. One that Arm's own model fails is left out and counted
apart. Exits 0 only if every other case passes.
"""

import argparse
import itertools
import os
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path

from conformance_cases import EXTENSIONS, ArmError, CaseSet, operators, prepare
from conformance_replay import Subject, replay

ROOT = Path(__file__).resolve().parent.parent
ISA_LEVELS = ["generic", "avx2", "avxvnni", "avx512bw", "avx512", "avx512bf16", "amx", "neon", "neondot", "neoni8mm"]
FAILURES_SHOWN = 3  # for each operator


def available_levels(command: list[str]) -> list[str]:
    """The command refuses to run a model at a level that the processor lacks."""
    probe = [*command, f"--flatbuffer_dir={ROOT}/examples/digits", "--test_desc=none", "--tosa_file=model.tosa"]
    probe += ["--ifm_name=image", "--ifm_file=image.npy", "--output_tensors=0"]
    return [
        level
        for level in ISA_LEVELS
        if not subprocess.run(probe, env={**os.environ, "TOSART_ISA": level}, capture_output=True).returncode
    ]


def judge_operator(cases: CaseSet, subjects: list[Subject], every: int, op: str) -> list[Counter[str]]:
    verdicts = prepare(cases, op)
    fair = [case for case, passed in verdicts.items() if passed]
    tallies = []
    for subject in subjects:
        tally = Counter(left_out=len(verdicts) - len(fair))
        for case in fair[::every]:
            outcome = replay(subject, case)
            tally["failed" if outcome.failure else "passed"] += 1
            tally["valid"] += outcome.valid
            tally["tuned"] += outcome.tuned
            if outcome.failure and tally["failed"] <= FAILURES_SHOWN:
                print(f"FAILED {subject.isa} {case}\n    {outcome.failure}", flush=True)
        tallies.append(tally)
    return tallies


def summary(tally: Counter[str]) -> str:
    share = f"{tally['tuned']} of {tally['valid']} valid cases ({tally['tuned'] / max(tally['valid'], 1):.1%})"
    return f"{tally['passed']} passed, {tally['failed']} failed, {tally['left_out']} left out; {share} on tuned kernels"


def judge_set(pool: Executor, cases: CaseSet, subjects: list[Subject], args: argparse.Namespace) -> Counter[str]:
    cases.folder.mkdir(parents=True, exist_ok=True)
    ops = [op for op in operators(cases) if not args.ops or op in args.ops]
    results = list(pool.map(partial(judge_operator, cases, subjects, args.every), ops))
    total: Counter[str] = Counter()
    for index, subject in enumerate(subjects):
        label = f"{cases.version}, seed {cases.seed}, dims {cases.dims}" + (f", {subject.isa}" if subject.isa else "")
        for op, tallies in zip(ops, results, strict=True):
            if args.verbose or tallies[index]["failed"]:
                print(f"  {op}: {summary(tallies[index])}")
        tally = sum((tallies[index] for tallies in results), Counter[str]())
        print(f"{label}: {summary(tally)}", flush=True)
        total += tally
    return total


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command")
    parser.add_argument("--ops", nargs="+", help="default: every operator")
    parser.add_argument("--version", nargs="+", default=["1.0.2"], choices=EXTENSIONS)
    parser.add_argument("--extensions", nargs="+", default=[], help="default: all that the version has")
    parser.add_argument("--seed", nargs="+", type=int, default=[1])
    parser.add_argument("--dims", nargs="+", default=["2,24"], help="smallest and largest dimension")
    parser.add_argument("--per-type", type=int, default=2, help="cases per rank and type")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="replay only every Nth case")
    parser.add_argument("--isa", nargs="+", default=[""], choices=[*ISA_LEVELS, "all"], help="default: the best")
    parser.add_argument("--precise", action="store_true", help="judge --precise_mode and its bounds files")
    parser.add_argument("--cache", type=Path, default=ROOT / "build/conformance")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--verbose", action="store_true", help="give a line for every operator")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    command = shlex.split(args.command)
    levels = available_levels(command) if "all" in args.isa else args.isa
    subjects = [Subject(command, level, args.precise) for level in levels]
    total: Counter[str] = Counter()
    with ProcessPoolExecutor(args.jobs) as pool:
        for version, seed, dims in itertools.product(args.version, args.seed, args.dims):
            cases = CaseSet(args.cache.resolve(), version, seed, dims, args.per_type, tuple(args.extensions))
            total += judge_set(pool, cases, subjects, args)
    print(f"In all: {summary(total)}")
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ArmError, OSError) as error:
        sys.exit(str(error))
