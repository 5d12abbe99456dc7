"""Fixtures for the tests of the command and of the Python package."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TOSART_BUILD", ROOT / "build")).resolve()


class Program:
    """Runs a program and checks its exit code, unless `code` is None. `env` adds to the environment."""

    def __init__(self, path, environment=None, emulator=()):
        self.path = path
        self.emulator = emulator
        self.environment = environment or {}

    def __call__(self, *arguments, code=0, env=None, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "timeout": 600}
        # A command that gives up exits without freeing. A sanitizer's finding must not look like one of its exit codes.
        sanitizers = {"ASAN_OPTIONS": f"exitcode=99:detect_leaks={int(code == 0)}", "UBSAN_OPTIONS": "exitcode=99"}
        result = subprocess.run(
            [*self.emulator, self.path, *map(str, arguments)],
            env={**sanitizers, **os.environ, **self.environment, **(env or {})},
            check=False,
            **{**defaults, **options},
        )
        assert code is None or result.returncode == code, f"exit {result.returncode}\n{result.stdout}{result.stderr}"
        return result


@pytest.fixture(scope="session", autouse=True)
def pocl_cache(tmp_path_factory):
    """PoCL's own cache spares the tests from compiling a kernel twice, and must not outlive them."""
    os.environ["POCL_CACHE_DIR"] = str(tmp_path_factory.mktemp("pocl"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    """The build folder: TOSART_BUILD, or build/."""
    return BUILD


@pytest.fixture(scope="session")
def tosart(build, tmp_path_factory):
    """The built command, as in `tosart("run", model, code=2).stderr`. It keeps out of the user's cache."""
    note = build / "emulator.txt"
    emulator = note.read_text().split(";") if note.exists() and note.stat().st_size else ()
    return Program(build / "tosart", {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}, emulator)


@pytest.fixture(scope="session")
def shared():
    """Test files from other projects, which are kept beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the outside test files in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def arm_bin():
    """The folder of the programs in Arm's tosa-tools, which also holds tosa.fbs."""
    import tosa_tools

    return next(Path(folder) / "bin" for folder in tosa_tools.__path__ if (Path(folder) / "bin").is_dir())


@pytest.fixture(scope="session")
def arm(arm_bin):
    """Runs one of them, as in `arm("tosa_reference_model", "--test_desc", path)`."""
    # With gdb on the PATH, the reference model starts it at every failed check.
    return lambda name, *arguments, **options: Program(arm_bin / name, {"PATH": ""})(*arguments, **options)


@pytest.fixture(scope="session")
def digits():
    """The project's own trained int8 model, with its arrays."""
    return ROOT / "examples" / "digits"


@pytest.fixture(scope="session")
def installed():
    """A program on the PATH, as in `installed("dot")`. Without it the test skips, but never in CI."""

    def find(name):
        if not shutil.which(name) and not os.environ.get("CI"):
            pytest.skip(f"needs {name}: see packages/ci.txt")
        return Program(name)

    return find


@pytest.fixture
def python(build):
    """Runs a script in a new interpreter that can import the package, and returns what it printed."""

    def run(script, *arguments):
        command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
        environment = {**os.environ, "PYTHONPATH": str(build / "python")}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run
