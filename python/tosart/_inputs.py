"""Matches a call's arguments with a model's inputs."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.lib.npyio import NpzFile

from .errors import InvalidArgumentError

_short = reprlib.Repr()
_short.maxlist, _short.maxstring = 20, 200


class InputNames:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self._places = {name: place for place, name in enumerate(names)}

    def arrange(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """The inputs in the model's order."""
        if len(arrays) == 1 and isinstance(arrays[0], Mapping):
            named, arrays = {**self._members(arrays[0], named), **named}, ()
        rest = self.names[len(arrays) :]
        if len(arrays) + len(named) != len(self.names) or any(name not in named for name in rest):
            raise InvalidArgumentError(self._mistake(arrays, named))
        return (*arrays, *(named[name] for name in rest))

    def is_left_for_keyword(self, name: str, arrays: Sequence[Any]) -> bool:
        """Whether the model has such an input, and the call's other arguments do not give it."""
        if len(arrays) == 1 and isinstance(arrays[0], Mapping):
            return name in self._places and name not in arrays[0]
        return self._places.get(name, -1) >= len(arrays)

    def _members(self, given: Mapping[str, Any], named: Mapping[str, Any]) -> Mapping[str, Any]:
        """People save labels and the like beside the inputs in a .npz file, and often give no names at all."""
        if not isinstance(given, NpzFile):
            return given
        files = set(given.files)
        if len(files) == len(self.names) == 1:
            return {self.names[0]: given[files.pop()]}
        members = {}
        for place, name in enumerate(self.names):
            member = name if name in files else f"arr_{place}"
            if member in files:
                members[name] = given[member]
            elif name not in named:
                found = _short.repr(given.files)
                raise InvalidArgumentError(f"the .npz file has nothing for input {name!r}; it has {found}")
        return members

    def _mistake(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> str:
        names = _short.repr(list(self.names))
        for name in named:
            if name not in self._places:
                return f"the model has no input {name!r}; it has {names}"
            if self._places[name] < len(arrays):
                return f"input {name!r} is given twice, by position and by name"
        plural = "" if len(self.names) == 1 else "s"
        return f"expected {len(self.names)} input{plural} {names}, given {len(arrays) + len(named)}"
