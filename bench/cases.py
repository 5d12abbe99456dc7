"""A case is a folder: model.tosa, input-N.npy, expected-N.npy, and the same network in a form that peers read."""

from __future__ import annotations

import fnmatch
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared/data"
FOLDERS = [SHARED / "models", Path(os.environ.get("TOSART_MODELS") or Path.home() / ".cache/tosart-models")]

FLOAT_TOLERANCES = {"fp32": 1e-4, "fp16": 2e-2, "bf16": 1e-1}
# Between quantized layers, a float's last bit can change a code.
FLOAT_TOLERANCES |= {"a16w8": 1e-2, "a8w4": 5e-2, "mxfp8": 5e-2}
# The exporter's version of Arm's model chooses other scales (docs/reference-model.md), so decoder.py uses --check.
FLOAT_TOLERANCES["mxfp4"] = np.inf
# Its expected values are LiteRT's, because Arm's model refuses its CUSTOM operator.
LOOSER_TOLERANCES = {"selfie-segmentation-fp32": 1e-3}


def find(folders: Sequence[Path], patterns: Sequence[str]) -> list[Path]:
    found = [path.parent for folder in folders for path in sorted(folder.glob("*/expected-0.npy"))]
    for pattern in patterns:
        if not any(fnmatch.fnmatch(case.name, pattern) for case in found):
            raise SystemExit(f"no model matches {pattern!r}; there are: {' '.join(case.name for case in found)}")
    return [case for case in found if any(fnmatch.fnmatch(case.name, pattern) for pattern in patterns)]


def element_type(name: str) -> str:
    return name.rpartition("-")[2]


def arrays(case: Path, stem: str) -> list[Array]:
    count = len(list(case.glob(f"{stem}-*.npy")))
    return [np.load(case / f"{stem}-{index}.npy") for index in range(count)]


def mismatch(case: Path, outputs: Sequence[Array]) -> str | None:
    """Integers must match bit for bit, floats within a share of the output's largest value."""
    for index, (output, expected) in enumerate(zip(outputs, arrays(case, "expected"), strict=True)):
        if output.shape != expected.shape:
            return f"output {index} has shape {output.shape}, not {expected.shape}"
        if expected.dtype.kind in "iub":
            if wrong := np.count_nonzero(output != expected):
                return f"output {index} differs in {wrong} of {expected.size} values"
            continue
        wanted = expected.view(output.dtype).astype(np.float64)  # a .npy file holds bf16 as plain bytes
        error = np.abs(output.astype(np.float64) - wanted).max() / np.abs(wanted).max()
        if not error <= LOOSER_TOLERANCES.get(case.name, FLOAT_TOLERANCES[element_type(case.name)]):
            return f"output {index} is off by {error:.2g} of its largest value"
    return None


def integer_digest(outputs: Sequence[Array]) -> str:
    """Tells whether two engines' integers agree, across their processes."""
    return hashlib.sha256(b"".join(output.tobytes() for output in outputs if output.dtype.kind in "iub")).hexdigest()
