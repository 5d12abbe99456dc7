"""Runs a command on one prepared conformance case, and judges the result as Arm's runner does."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from conformance_cases import ARM, ARM_PRECISE_RUNNER, ARM_RUNNER

TIMEOUT_SECONDS = 300
BOUNDS_TOLERANCE = 1e-9  # both are sums of magnitudes in FP64, in different orders

Locator = Callable[[str], Path]


@dataclass(frozen=True)
class Subject:
    """What is under test: a command that takes tosa_reference_model's flags."""

    command: Sequence[str]
    isa: str = ""
    precise: bool = False


@dataclass(frozen=True)
class Outcome:
    failure: str | None
    valid: bool = False
    tuned: bool = False  # it logged its steps, and none is left to the reference interpreter


def scale_file(name: str) -> str:
    return f"{Path(name).stem}_scale.npy"


def kept_by(runner: str, case: Path) -> Locator:
    """Arm's runner puts a module's name into the names of its result files."""
    return lambda name: (case / name).with_suffix(f".{runner}.npy")


def result_groups(desc: dict[str, Any], arm: Locator) -> Iterator[tuple[str, list[str]]]:
    """Each output's name and files. Block-scaled values go with their scales, which may be the next output."""
    outputs = iter(zip(desc["ofm_name"], desc["ofm_file"], strict=True))
    for name, file in outputs:
        if "scale_tensor_name" not in desc["meta"]["compliance"]["tensors"][name]:
            yield name, [file]
        else:
            yield name, [file, scale_file(file) if arm(scale_file(file)).exists() else next(outputs)[1]]


def verify(
    case: Path, name: str, files: list[str], bounded: bool, implementation: Locator, reference: Locator
) -> str | None:
    flags = {"imp_result_file": map(implementation, files), "ref_result_file": map(reference, files)}
    if bounded:
        flags["bnd_result_file"] = map(reference, [f"bounds_{file}" for file in files])
    command = [f"{ARM}/bin/tosa_verify", f"--test_desc={case}/desc.json", f"--ofm_name={name}"]
    command += [f"--{flag}={','.join(map(str, paths))}" for flag, paths in flags.items()]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env={"PATH": ""}, check=False)
    return f"{name}: {' '.join((done.stderr + done.stdout).split())[:400]}" if done.returncode else None


def same_bytes(ours: Path, theirs: Path) -> bool:
    return ours.read_bytes() == theirs.read_bytes()


def same_bounds(ours: Path, theirs: Path) -> bool:
    return bool(np.allclose(np.load(ours), np.load(theirs), rtol=BOUNDS_TOLERANCE, atol=0, equal_nan=True))


def check_results(case: Path, desc: dict[str, Any], ours: Locator, precise: bool) -> str | None:
    """In precise mode the roles swap: Arm's ordinary results must pass against the command's."""
    native, exact = kept_by(ARM_RUNNER, case), kept_by(ARM_PRECISE_RUNNER, case)
    bounded = desc.get("test_requirements", {}).get("bounds_file_required", False)
    for name, files in result_groups(desc, exact):
        bounds = [f"bounds_{file}" for file in files if bounded and precise]
        if missing := [file for file in files + bounds if not ours(file).exists()]:
            return f"{missing[0]} was not written"
        if differing := [file for file in bounds if not same_bounds(ours(file), exact(file))]:
            return f"{differing[0]} differs from Arm's"
        # A copy of files that have passed needs no verifier.
        if all(same_bytes(ours(file), (exact if precise else native)(file)) for file in files + bounds):
            continue
        if failure := verify(case, name, files, bounded, *((native, ours) if precise else (ours, exact))):
            return failure
    return None


def replay(subject: Subject, case: Path) -> Outcome:
    """Writes nothing in the case's folder, so several replays may share it."""
    desc = json.loads((case / "desc.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        command = [*subject.command, "--tosa_level=EIGHTK", f"--test_desc={case}/desc.json", f"--output_dir={scratch}"]
        command += ["--loglevel=INFO", "--debugmask=GT", f"--precise_mode={int(subject.precise)}"]
        environment = {**os.environ, "TOSART_ISA": subject.isa} if subject.isa else None
        try:
            done = subprocess.run(
                command, capture_output=True, errors="replace", env=environment, timeout=TIMEOUT_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            return Outcome(f"no result within {TIMEOUT_SECONDS} seconds")
        said = f"exit {done.returncode}: {' '.join(done.stderr.split())[-400:]}"
        if desc["expected_failure"]:
            refused = done.returncode == 2 and "Graph result: ERROR." in done.stderr
            return Outcome(None if refused else f"an error was expected, but {said}")
        failure = said if done.returncode else check_results(case, desc, Path(scratch).joinpath, subject.precise)
        return Outcome(failure, True, "Device: " in done.stderr and "Kernel=reference" not in done.stderr)
