"""Makes conformance cases with Arm's generator, and records which of them Arm's own model passes."""

import fcntl
import json
import multiprocessing
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import tosa_tools
from tosa_tools.generator import tosa_verif_build_tests
from tosa_tools.runner import tosa_verif_run_tests

ARM = Path(tosa_tools.__path__[0])
GENERATOR_LIBRARY = ["--generate-lib-path", str(ARM / "tosa_reference_model/libtosa_reference_generate_lib.so")]
RUNNER_FLAGS = [
    *GENERATOR_LIBRARY,
    f"--ref-model-path={ARM}/bin/tosa_reference_model",
    f"--verify-path={ARM}/bin/tosa_verify",
    f"--schema-path={ARM}/bin/tosa.fbs",
    f"--flatc-path={ARM}/bin/flatc",
]
ARM_RUNNER = "tosa_tools.runner.tosa_refmodel_sut_run"
ARM_PRECISE_RUNNER = "tosa_tools.runner.tosa_refmodel_compliance_sut_run"
RELEASED_EXTENSIONS = "bf16 controlflow doubleround dynamic fft fp8e4m3 fp8e5m2 inexactround int16 int4 variable"
EXTENSIONS = {"1.0.2": [f"tosa-ext-{name}" for name in RELEASED_EXTENSIONS.split()], "1.1.0-draft": ["all"]}
# Operators for which the generator makes few or no cases unless it is given shapes.
SHAPES = {op: ["--target-shape", "2,8,16", "1,32,4"] for op in ("fft2d", "rfft2d")}


class ArmError(Exception):
    """One of Arm's tools failed."""


@dataclass(frozen=True)
class CaseSet:
    """What determines the cases, and the folder that holds every set."""

    cache: Path
    version: str
    seed: int
    dims: str
    per_type: int
    extensions: tuple[str, ...]

    @property
    def folder(self) -> Path:
        parts = [self.version, f"seed{self.seed}", f"dims{self.dims.replace(',', 'to')}", f"x{self.per_type}"]
        return self.cache / "_".join([*parts, *self.extensions])


def call(main: Callable[[Sequence[str]], int], flags: Sequence[str], log: Path) -> None:
    """Runs one of Arm's scripts in a fork: they keep global state, and importing them anew takes a second."""

    def child() -> None:
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.environ["PATH"] = ""  # Arm's model starts gdb, if it finds it, on every failed check
        os.environ["OMP_NUM_THREADS"] = "1"  # the processors are busy with other operators
        sys.exit(main(flags))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    if process.exitcode:
        raise ArmError(f"{main.__module__} failed: {log.read_text(errors='replace')[-500:]}")


def generate(cases: CaseSet, flags: Sequence[str], log: Path) -> None:
    call(tosa_verif_build_tests.main, [*GENERATOR_LIBRARY, "--tosa-version", cases.version, *flags], log)


def operators(cases: CaseSet) -> list[str]:
    """The generator lists 1.1's operators under every version; 1.0's end at CONST_SHAPE in the schema."""
    log = cases.folder / f"operators-{os.getpid()}.log"
    generate(cases, ["--list-operators"], log)
    listed = log.read_text().split()
    log.unlink()
    if cases.version != "1.0.2":
        return listed
    released = (ARM / "bin/tosa.fbs").read_text().partition("enum Op")[2].partition("CONST_SHAPE")[0]
    return [op for op in listed if op.upper() in [*re.findall(r"\w+", released), "CONST_SHAPE"]]


def generate_operator(cases: CaseSet, op: str, folder: Path) -> None:
    flags = [
        *("-o", str(folder), "--seed", str(cases.seed), "--filter", rf"^{op}(_\d.*|_const|_binary)?$"),
        *("--tensor-dim-range", cases.dims, "--test-selection-criteria", "default"),
        *("--maximum-tests", str(cases.per_type), "--extension", *(cases.extensions or EXTENSIONS[cases.version])),
        *([] if op == "while_loop" else ["--random-const-inputs"]),  # that pair crashes the generator
    ]
    generate(cases, [*flags, "--test-type", "positive", *SHAPES.get(op, [])], folder / "positive.log")
    try:
        generate(cases, [*flags, "--test-type", "negative"], folder / "negative.log")
    except ArmError:
        if "Invalid block size found" not in (folder / "negative.log").read_text(errors="replace"):
            raise
        print(f"{op}: Arm's generator crashed on a block-scaled error case, and made no later ones", flush=True)


def run_arm(folder: Path) -> dict[str, bool]:
    """Leaves Arm's results beside each case."""
    verdicts = {str(desc.parent.relative_to(folder)): False for desc in sorted(folder.rglob("desc.json"))}
    if not verdicts:
        return verdicts
    report = folder / "report.xml"
    flags = [*RUNNER_FLAGS, "-r", "-t", *(str(folder / case) for case in verdicts), "--xunit-file", str(report)]
    call(tosa_verif_run_tests.main, [*flags, "--sut-module", ARM_RUNNER], folder / "runner.log")
    for case in ElementTree.parse(report).findall(f".//testsuite[@name='{ARM_RUNNER}']/testcase"):
        passed = case.find("failure") is None and case.find("skipped") is None
        verdicts[str(Path(case.attrib["name"]).relative_to(folder))] = passed
    return verdicts


def prepare(cases: CaseSet, op: str) -> dict[Path, bool]:
    """Each case of an operator, and whether Arm's model passes it. They are made only if the cache lacks them."""
    folder = cases.folder / op
    record = folder / "verdicts.json"
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not record.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            generate_operator(cases, op, folder)
            draft = record.with_suffix(".tmp")
            draft.write_text(json.dumps(run_arm(folder), indent=0))
            draft.replace(record)
    return {folder / case: passed for case, passed in json.loads(record.read_text()).items()}
