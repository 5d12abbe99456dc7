"""Graphs in the JSON form of the schemas from 0.30 to 0.90, each with the values that it should compute."""

from dataclasses import dataclass

import numpy as np

RELEASES = ["0.30.0", "0.40.0", "0.50.0", "0.60.0", "0.70.0", "0.80.0", "0.80.1", "0.90.0"]
STORAGE = {
    **{name: name.lower() for name in ("BOOL", "INT8", "INT16", "INT32", "UINT8", "UINT16")},
    **{"INT4": "int8", "INT48": "int64", "SHAPE": "int64", "FP32": "float32", "FP16": "float16", "BF16": "float32"},
}


@dataclass
class Value:
    name: str
    type: str
    array: np.ndarray

    @property
    def wide(self):
        return self.array.astype(np.float64 if self.array.dtype.kind == "f" else np.int64)


class OldGraph:
    def __init__(self, release):
        self.release = release
        self.random = np.random.RandomState(1)  # its stream is the same in every NumPy
        self.blocks, self.inputs, self.outputs = [], [], []
        self.count = 0
        self.begin_block("main")

    def begin_block(self, name):
        self.block = {"name": name, "operators": [], "tensors": [], "inputs": [], "outputs": []}
        self.blocks.append(self.block)

    def encode(self, type, array):
        if type == "INT4":
            nibbles = np.append(array.ravel() & 15, [0] * (array.size % 2)).astype(np.uint8)
            return (nibbles[::2] | nibbles[1::2] << 4).tolist()
        data = np.frombuffer(array.tobytes(), np.uint8)
        short = type == "INT48" or (type == "SHAPE" and self.release < "0.90")
        return (data.reshape(-1, 8)[:, :6].ravel() if short else data).tolist()

    def real(self, number):
        """A float attribute."""
        return number if self.release < "0.60" else list(np.float32(number).tobytes())

    def declare(self, type, array, hint="t", has_data=False, **fields):
        self.count += 1
        value = Value(f"{hint}_{self.count}", type, np.asarray(array).astype(STORAGE[type]))
        stated = "FLOAT" if type == "FP32" and self.release < "0.50" else type
        fields |= {"data": self.encode(type, value.array)} if has_data else {}
        self.block["tensors"].append({"name": value.name, "shape": list(value.array.shape), "type": stated, **fields})
        return value

    def draw(self, type, shape, low=None, high=None):
        if type in ("FP32", "FP16", "BF16"):  # in eighths, which all three hold exactly
            return self.random.randint(8 * (-4 if low is None else low), 8 * (high or 4), shape, np.int32) / 8
        limits = {"BOOL": (0, 1), "INT4": (-7, 7), "INT8": (-128, 127), "UINT8": (0, 255), "UINT16": (0, 65535)}
        least, most = limits.get(type, (-32768, 32767))
        return self.random.randint(least if low is None else low, (high or most) + 1, shape, np.int32)

    def argument(self, type, array):
        value = self.declare(type, array, "in")
        self.block["inputs"].append(value.name)
        return value

    def input(self, type, shape, low=None, high=None, array=None):
        self.inputs.append(self.argument(type, self.draw(type, shape, low, high) if array is None else array))
        return self.inputs[-1]

    def constant(self, type, array):
        value = self.declare(type, array, "const", has_data=True)
        self.operator("CONST_SHAPE" if type == "SHAPE" and self.release >= "0.90" else "CONST", [], [value])
        return value

    def weights(self, type, shape, low=None, high=None):
        return self.constant(type, self.draw(type, shape, low, high))

    def operator(self, op, inputs, outputs, attribute=None, **fields):
        names = {"inputs": [value.name for value in inputs], "outputs": [value.name for value in outputs]}
        attributes = {"attribute_type": f"{attribute}Attribute", "attribute": fields} if attribute else {}
        self.block["operators"].append({"op": op, **attributes, **names})

    def op(self, op, inputs, type, result, attribute=None, **fields):
        value = self.declare(type, result, op.lower())
        self.operator(op, inputs, [value], attribute, **fields)
        return value

    def output(self, *values):
        self.block["outputs"] += [value.name for value in values]
        self.outputs += values if self.block["name"] == "main" else []

    def check(self, *arguments, **fields):
        """An operator whose result is an output of the model."""
        self.output(self.op(*arguments, **fields))

    def as_json(self):
        major, minor, patch = map(int, self.release.split("."))
        version = {"_major": major, "_minor": minor, "_patch": patch, "_draft": False}
        if self.release < "0.60":
            return {"version": version, "blocks": self.blocks}
        if self.release < "0.80":
            return {"version": version, "regions": [{"name": "main", "blocks": self.blocks}]}
        return {"version": version, "regions": [{"name": block["name"], "blocks": [block]} for block in self.blocks]}
