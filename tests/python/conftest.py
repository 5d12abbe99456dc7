"""The tests import the package from the build folder."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGE_PATH = Path(os.environ.get("TOSART_BUILD", ROOT / "build")).resolve() / "python"
sys.path.insert(0, str(PACKAGE_PATH))


@pytest.fixture
def python():
    """Runs a script in a new interpreter that can import the package, and returns what it printed."""

    def run(script, *arguments):
        command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
        environment = {**os.environ, "PYTHONPATH": str(PACKAGE_PATH)}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run
