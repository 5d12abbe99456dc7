"""Write the seeds of the .tosa fuzzer into a folder: the project's own test models."""

import sys
import zipfile
from pathlib import Path

import small_models

folder = Path(sys.argv[1])
with zipfile.ZipFile(Path(__file__).parent.parent / "formats" / "old_releases.zip") as archive:
    archive.extractall(folder)
for make in (small_models.chain, small_models.accumulator, small_models.custom, small_models.count_down):
    (folder / f"{make.__name__}.tosa").write_bytes(make())
