"""The tests import the package from the build folder."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE_PATH = Path(os.environ.get("TOSART_BUILD", ROOT / "build")).resolve() / "python"
sys.path.insert(0, str(PACKAGE_PATH))
