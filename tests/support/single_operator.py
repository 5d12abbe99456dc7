"""Models of one operator, from NumPy arrays."""

from dataclasses import dataclass, field

import numpy as np
from described_case import Case
from tosa_writer import Graph

TYPES = {"float32": "fp32", "float16": "fp16", "int64": "int48"}


@dataclass
class Operator:
    """Operands are arrays, or tuples for shapes. The first `data` are the model's inputs, and the rest constants."""

    op: str
    operands: list
    dtype: str
    shape: list
    data: int = 1
    fields: dict = field(default_factory=dict)
    results: int = 1

    def case(self, folder, data=None):
        graph, inputs, names = Graph(), {}, []
        for index, operand in enumerate(self.operands):
            dtype = "shape" if isinstance(operand, tuple) else TYPES.get(operand.dtype.name, operand.dtype.name)
            if index < (self.data if data is None else data) and dtype != "shape":
                inputs[f"x{index}"] = operand
                names.append(graph.input(f"x{index}", dtype, operand.shape))
            else:
                names.append(graph.const(dtype, np.asarray(operand), f"x{index}"))
        outputs = [graph.tensor(f"y{index}", self.dtype, self.shape) for index in range(self.results)]
        graph.node(self.op, names, outputs, **self.fields)
        return Case(folder, graph, outputs, inputs)
