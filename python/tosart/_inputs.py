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
        self._names = list(names)
        self.places = {name: place for place, name in enumerate(names)}

    def arrange(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """The inputs in the model's order."""
        if len(arrays) == 1 and isinstance(arrays[0], dict | Mapping):
            named, arrays = {**self._members(arrays[0]), **named}, ()
        try:
            if len(arrays) + len(named) == len(self._names):
                return [*arrays, *map(named.__getitem__, self._names[len(arrays) :])]
        except KeyError:
            pass
        raise InvalidArgumentError(self._mistake(arrays, named))

    def is_left_for_keyword(self, name: str, arrays: Sequence[Any]) -> bool:
        """Whether the model has such an input, and the call's other arguments do not give it."""
        if len(arrays) == 1 and isinstance(arrays[0], Mapping):
            return name in self.places and name not in arrays[0]
        return self.places.get(name, -1) >= len(arrays)

    def _members(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """People save labels and the like beside the inputs in a .npz file, and often give no names at all."""
        if not isinstance(given, NpzFile):
            return given
        unnamed = {name: f"arr_{place}" for name, place in self.places.items()}
        members = {name: name if name in given else unnamed[name] for name in self._names}
        missing = [name for name, member in members.items() if member not in given]
        if len(missing) == len(self._names) == len(given) == 1:
            return {missing[0]: given[given.files[0]]}
        return {name: given[member] for name, member in members.items() if member in given}

    def _mistake(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> str:
        names = _short.repr(self._names)
        for name in named:
            if name not in self.places:
                return f"the model has no input {name!r}; it has {names}"
            if self.places[name] < len(arrays):
                return f"input {name!r} is given twice, by position and by name"
        plural = "" if len(self._names) == 1 else "s"
        return f"expected {len(self._names)} input{plural} {names}, given {len(arrays) + len(named)}"
