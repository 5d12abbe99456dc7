"""A model's whole contents as plain objects. Whatever the file's version, operators are those of TOSA 1.0 and 1.1."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .tensors import TensorInfo


@dataclass
class Tensor:
    info: TensorInfo
    data: Any = None  # a constant's elements, or a variable's initial value
    is_variable: bool = False
    variable_name: str = ""


@dataclass
class Operator:
    """Attributes have the schema's names. Enumerations and blocks are given by name, such as "PROPAGATE"."""

    op: str  # such as "CONV2D"
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    location: str = ""


@dataclass
class Block:
    name: str
    tensors: list[Tensor] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


@dataclass
class Region:
    name: str
    blocks: list[Block]


@dataclass
class Graph:
    regions: list[Region]
    version: str | None = None  # to build: "1.0", "1.1", or None for the earlier one that can express the graph

    @property
    def main(self) -> Block:
        """The block where a run starts."""
        blocks = self.regions[0].blocks
        return next((block for block in blocks if block.name == "main"), blocks[0])
