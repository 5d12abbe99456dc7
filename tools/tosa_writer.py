"""Write small .tosa files with Arm's serializer, so that they owe nothing to tosart's own writer.

graph = Graph()
x = graph.input("x", "int32", [2, 3])
y = graph.op("ADD", [x, graph.const("int32", [[1, 2, 3]])], "int32", [2, 3], name="y")
graph.save("add.tosa", [y])
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from tosa_tools import tosa_serializer as ts

ATTRIBUTE_SETTERS = {name.lower(): name for name in dir(ts.TosaSerializerAttribute)}
ENUMS = {
    "acc_type": ts.DType,
    "nan_mode": ts.NanPropagationMode,
    "rounding_mode": ts.RoundingMode,
    "mode": ts.ResizeMode,
}


def make_attribute(op: str, values: dict[str, Any]) -> Any:
    """Fields have the schema's names; an enum may be given by name, such as nan_mode="PROPAGATE"."""
    for field, enum in ENUMS.items():
        if isinstance(values.get(field), str):
            values[field] = getattr(enum, values[field].upper())
    attribute = ts.TosaSerializerAttribute()
    getattr(attribute, ATTRIBUTE_SETTERS[op.replace("_", "").lower() + "attribute"])(**values)
    return attribute


class Graph:
    """Tensors are passed by name. Types are lower-case names such as "int8", "fp32" and "shape"."""

    def __init__(self, version: str = "1.0") -> None:
        minor = int(version.split(".")[1])
        self.serializer = ts.TosaSerializer("", targetMajor=1, targetMinor=minor, targetPatch=0, targetDraft=minor > 0)
        self.count = 0

    @property
    def block(self) -> Any:
        return self.serializer.currRegion.currBasicBlock

    def tensor(self, name: str | None, dtype: str, shape: Sequence[int], data: Any = None, **options: Any) -> str:
        """Declare a tensor. Options are the serializer's, such as variable=True."""
        self.count += 1
        name = f"t{self.count}" if name is None else name
        if dtype == "shape":
            self.block.addShape(name, shape[0], data)
        else:
            self.block.addTensor(name, list(shape), getattr(ts.DType, dtype.upper()), data, **options)
        return name

    def input(self, name: str, dtype: str, shape: Sequence[int]) -> str:
        self.block.addInput(self.tensor(name, dtype, shape))
        return name

    def const(self, dtype: str, values: npt.ArrayLike, name: str | None = None) -> str:
        array = np.asarray(values, {"fp32": np.float32, "fp16": np.float16}.get(dtype))
        name = self.tensor(name, dtype, array.shape, array.ravel())
        self.node("CONST_SHAPE" if dtype == "shape" else "CONST", [], [name])
        return name

    def node(self, op: str, inputs: Sequence[str], outputs: Sequence[str], location: str = "", **fields: Any) -> None:
        """Add an operator between tensors that are already declared."""
        place = ts.TosaOpLocation(location) if location else None
        self.block.addOperator(getattr(ts.Op, op), list(inputs), list(outputs), make_attribute(op, fields), place)

    def op(
        self, op: str, inputs: Sequence[str], dtype: str, shape: Sequence[int], name: str | None = None, **fields: Any
    ) -> str:
        """Add an operator with one new output."""
        name = self.tensor(name, dtype, shape)
        self.node(op, inputs, [name], **fields)
        return name

    def end_block(self, outputs: Sequence[str]) -> None:
        for name in outputs:
            self.block.addOutput(name)

    def start_region(self, name: str) -> None:
        """After end_block: begin a branch or a loop's condition or body."""
        self.serializer.startRegion(name)
        self.serializer.addBasicBlock(name)

    def save(self, path: Path | str, outputs: Sequence[str]) -> Path:
        """End the current block with these outputs, and write the file."""
        self.end_block(outputs)
        Path(path).write_bytes(self.serializer.serialize())
        return Path(path)
