"""The delegate TOSABackend, with which ExecuTorch's own runtime runs a program's TOSA partitions on tosart.

tosart.executorch.register()
method = executorch.runtime.Runtime.get().load_program("model.pte").load_method("forward")
"""

from __future__ import annotations

import ctypes
import functools
import hashlib
import importlib
import importlib.metadata
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from . import _native
from .errors import UnsupportedError

_SOURCE = Path(__file__).parent / "delegate/tosa_backend.cpp"


@functools.cache
def register() -> None:
    """Loads the delegate into this process. The first call on a machine compiles it, with $CXX or c++."""
    library = _build()
    # A program needs these kernels round a quantized partition, and the runtime does not load them by itself.
    importlib.import_module("executorch.extension.pybindings.portable_lib")
    importlib.import_module("executorch.kernels.quantized")
    ctypes.CDLL(str(library))


def _build() -> Path:
    """ExecuTorch's C++ interface changes between releases, so each one gets a build of its own."""
    try:
        wheel = importlib.metadata.distribution("executorch")
    except importlib.metadata.PackageNotFoundError:
        raise UnsupportedError("the delegate needs ExecuTorch: pip install 'tosart[torch]'") from None
    arguments = _compiler_arguments(Path(str(wheel.locate_file("executorch"))))
    key = hashlib.sha256(repr((wheel.version, _native.VERSION, arguments, _SOURCE.read_bytes())).encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tosart"
    library = cache / f"tosa_backend-{key.hexdigest()[:16]}.so"
    if not library.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache, prefix=".") as scratch:
            whole = Path(scratch) / library.name
            _compile([*arguments, "-o", str(whole)])
            whole.replace(library)
    return library


def _compiler_arguments(executorch: Path) -> list[str]:
    """The libraries are named by their paths, and the package's extension module is tosart's."""
    headers = executorch / "include"
    return [
        *("-std=c++17", "-O1", "-shared", "-fPIC", "-DC10_USING_CUSTOM_GENERATED_MACROS"),
        f"-I{headers}",
        f"-I{headers / 'executorch/runtime/core/portable_type/c10'}",
        f"-I{_SOURCE.parent / 'include'}",
        str(_SOURCE),
        str(executorch / "lib/libexecutorch.so"),
        _native.__file__,
    ]


def _compile(arguments: list[str]) -> None:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    try:
        result = subprocess.run([*compiler, *arguments], capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise UnsupportedError(f"the delegate needs a C++ compiler; install g++, or set CXX: {error}") from None
    if result.returncode:
        raise UnsupportedError(f"the delegate does not compile against this ExecuTorch:\n{result.stderr}")
