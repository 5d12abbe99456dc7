"""These tests take the package from the wheel in dist/, which `make test-wheel` builds."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def run():
    """Runs a command and returns what it printed."""

    def run_command(*command, code=0, **options):
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=3600, **options)
        assert result.returncode == code, result.stdout + result.stderr
        return result.stderr if code else result.stdout

    return run_command


@pytest.fixture(scope="session")
def wheel(root):
    (path,) = root.glob("dist/*.whl")
    return path


@pytest.fixture(scope="session")
def with_wheel(run, wheel, tmp_path_factory):
    """An environment in which any Python imports the wheel's package, and the shell finds its command."""
    folder = tmp_path_factory.mktemp("package")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, wheel)
    path = [str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    return {**os.environ, "PYTHONPATH": str(folder), "PATH": os.pathsep.join(path), "ORT_DISABLE_TELEMETRY": "1"}
