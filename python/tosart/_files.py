"""Files that Python writes are replaced whole or not at all, as the library's are."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path


def replace_file(path: str | os.PathLike[str], data: bytes) -> None:
    destination = Path(path).resolve()
    if destination.exists() and not destination.is_file():
        destination.write_bytes(data)  # a pipe or a device
        return
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as folder:
        whole = Path(folder) / destination.name
        whole.write_bytes(data)
        if destination.exists():
            shutil.copymode(destination, whole)
        whole.replace(destination)
