"""The values of a model's variables. They stay inside the context that ran last, so that a run need not copy them."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Sequence

from ._native import Context
from ._program import Program
from .errors import InvalidArgumentError
from .tensors import Array, storage


class Variables:
    """Threads take turns. A run that fails changes nothing."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._saved: dict[str, Array] = {}  # by name; a variable that is missing has its initial value
        self.program: Program | None = None  # the one that ran last
        self.contexts: list[Context] = []  # with a program: its one context, which has newer values of its variables
        _all_variables.add(self)

    def run(self, program: Program, inputs: Sequence[Array], out: Sequence[Array] | None = None) -> list[Array]:
        with self.lock:
            if program is not self.program:
                self._save()
                values = self.values_for(program)
                context = program.take_context()
                context.set_variables(values)
                self.program, self.contexts[:] = program, [context]
            outputs = self.contexts[0].run(inputs, out)
        assert outputs is not None
        return outputs

    def values(self) -> dict[str, Array]:
        """Nobody may write to the arrays."""
        with self.lock:
            return self._saved | (self.program.read_variables(self.contexts[0]) if self.program else {})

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
        with self.lock:
            self._save()
            self._saved.update(values)

    def reset(self, names: Iterable[str] | None = None) -> None:
        """Gives these variables, by default all, their initial values."""
        with self.lock:
            self._save()
            for name in list(self._saved) if names is None else names:
                self._saved.pop(name, None)

    def _save(self) -> None:
        if program := self.program:
            self._saved = self.values()
            self.program = None
            program.give_back(self.contexts.pop())

    def _adopt_in_child(self) -> None:
        self.lock = threading.RLock()
        for context in self.contexts:
            context.abandon_run()


def _adopt_all() -> None:
    """Another thread may have been in the middle of a run during fork()."""
    for variables in list(_all_variables):
        variables._adopt_in_child()


_all_variables: weakref.WeakSet[Variables] = weakref.WeakSet()
os.register_at_fork(after_in_child=_adopt_all)
