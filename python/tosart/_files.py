"""Files that Python writes are replaced whole or not at all, as the library's are."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path


def replace_file(path: str | os.PathLike[str], data: bytes) -> None:
    destination = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as folder:
        whole = Path(folder) / destination.name
        whole.write_bytes(data)
        whole.replace(destination)
