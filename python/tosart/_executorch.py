"""ExecuTorch has the program `infer_shapes` fix a model's shapes for Arm's model. tosart takes them from the inputs."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

_MODULE = "executorch.backends.arm.test.runner_utils"
_METHOD = "_run_infer_shapes"


def _leave_dynamic(_dispatch: object, tosa_buffer: bytes, *_arguments: Any, **_options: Any) -> bytes:
    return tosa_buffer


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _patch(module)


class _Finder(importlib.abc.MetaPathFinder):
    """Importing ExecuTorch takes seconds, so that is left to the user, and the method is replaced then."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path, target) if name == _MODULE else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


_finder = _Finder()
_originals: dict[type, Any] = {}


def _patch(module: ModuleType | None) -> None:
    dispatch = getattr(module, "TosaReferenceModelDispatch", None)
    if dispatch and hasattr(dispatch, _METHOD):
        _originals.setdefault(dispatch, getattr(dispatch, _METHOD))
        setattr(dispatch, _METHOD, _leave_dynamic)


def skip_shape_inference() -> None:
    _patch(sys.modules.get(_MODULE))
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def restore_shape_inference() -> None:
    sys.meta_path.remove(_finder)
    while _originals:
        dispatch, method = _originals.popitem()
        setattr(dispatch, _METHOD, method)
