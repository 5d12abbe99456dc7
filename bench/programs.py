"""The benchmark's own C files, compiled for this machine when they are first needed."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path


def compiled(name: str, build: Path, *options: str) -> Path:
    source, result = Path(__file__).with_name(f"{name}.c"), build.resolve() / f"bench-{name}"
    if not result.exists() or result.stat().st_mtime < source.stat().st_mtime:
        build.mkdir(parents=True, exist_ok=True)
        subprocess.run([os.environ.get("CC", "cc"), "-O2", *options, source, "-o", result], check=True)
    return result
