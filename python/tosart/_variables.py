"""The values of a model's variables. They stay inside the context that ran last, so that a run need not copy them."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from ._native import Context
from ._program import Program
from .errors import InvalidArgumentError
from .tensors import Array, storage


class Variables:
    """Threads take turns. A run that fails changes nothing."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._saved: dict[str, Array] = {}  # by name; a variable that is missing has its initial value
        self._holder: tuple[Program, Context] | None = None  # has newer values of the program's variables
        _all_variables.add(self)

    def try_run(self, inputs: Sequence[Any], out: Sequence[Any] | None) -> list[Array] | None:
        """Like `Program.try_run`, for the program that ran last."""
        with self._lock:
            return self._holder[1].run(inputs, out) if self._holder else None

    def run(self, program: Program, inputs: Sequence[Array], out: Sequence[Array] | None = None) -> list[Array]:
        with self._lock:
            if not self._holder or self._holder[0] is not program:
                self._save()
                values = self.values_for(program)
                context = program.take_context()
                context.set_variables(values)
                self._holder = program, context
            outputs = self._holder[1].run(inputs, out)
        assert outputs is not None
        return outputs

    def values(self) -> dict[str, Array]:
        """Nobody may write to the arrays."""
        with self._lock:
            return self._saved | (self._holder[0].read_variables(self._holder[1]) if self._holder else {})

    def values_for(self, program: Program) -> list[Array | None]:
        values = self.values() if program.variables else {}
        for info in program.variables:
            if info.name in values and values[info.name].shape != storage(info)[0]:
                raise InvalidArgumentError(
                    f"variable {info.name!r} has shape {list(values[info.name].shape)}, but these inputs need "
                    f"{list(info.shape or ())}; call reset_variables() first"
                )
        return [values.get(info.name) for info in program.variables]

    def update(self, values: dict[str, Array]) -> None:
        """It keeps the arrays."""
        with self._lock:
            self._save()
            self._saved.update(values)

    def reset(self, names: Iterable[str] | None = None) -> None:
        """Gives these variables, by default all, their initial values."""
        with self._lock:
            self._save()
            for name in list(self._saved) if names is None else names:
                self._saved.pop(name, None)

    def _save(self) -> None:
        if self._holder:
            self._saved = self.values()
            (program, context), self._holder = self._holder, None
            program.give_back(context)

    def _adopt_in_child(self) -> None:
        self._lock = threading.RLock()
        if self._holder:
            self._holder[1].abandon_run()


def _adopt_all() -> None:
    """Another thread may have been in the middle of a run during fork()."""
    for variables in list(_all_variables):
        variables._adopt_in_child()


_all_variables: weakref.WeakSet[Variables] = weakref.WeakSet()
os.register_at_fork(after_in_child=_adopt_all)
