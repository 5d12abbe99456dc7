"""Writes ExecuTorch programs without PyTorch.

method = Method()
q = method.quantize(method.input("float32", [3]), 0.5, 3)
(y,) = method.partition(tosa_bytes, [q], [method.tensor("int8", [3])])
data = program(method.returning(method.dequantize(y, 0.5, 3)))
"""

import struct

import flatbuffers
import numpy as np

SCALAR_TYPES = {"uint8": 0, "int8": 1, "int16": 2, "int32": 3, "int64": 4, "float16": 5, "float32": 6, "float64": 7}
NONE, INT, DOUBLE, TENSOR = 1, 2, 4, 5
KERNEL_CALL, DELEGATE_CALL, JUMP = 1, 2, 4
HEADER_BYTES = 32


def encode(builder, value):
    """A dictionary is a table, by slot. A list is a vector of tables, and an array one of numbers."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        tables = [encode(builder, table) for table in value]
        builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()
    children = {slot: encode(builder, field) for slot, field in value.items() if not isinstance(field, np.number)}
    builder.StartObject(max(value, default=0) + 1)
    for slot, field in value.items():
        if slot in children:
            builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
        else:
            getattr(builder, f"Prepend{field.dtype.name.capitalize()}Slot")(slot, field.item(), None)
    return builder.EndObject()


def union(kind, table):
    return {0: np.uint8(kind), 1: table}


class Method:
    """Values are passed by number."""

    def __init__(self, name="forward"):
        self.name = name
        self.values, self.inputs, self.outputs, self.instructions, self.operators = [], [], [], [], []
        self.delegates, self.constants, self.forms = [], [], {}

    def value(self, kind, table):
        self.values.append(union(kind, table))
        return len(self.values) - 1

    def tensor(self, dtype, shape, order=None, is_dynamic=False, constant=0):
        axes = np.uint8(range(len(shape)) if order is None else order)
        table = {0: np.int8(SCALAR_TYPES[dtype]), 2: np.int32(shape), 3: axes, 5: np.uint32(constant)}
        number = self.value(TENSOR, {**table, 8: np.int8(is_dynamic)})
        self.forms[number] = (shape, order, is_dynamic)
        return number

    def input(self, *form, **more):
        self.inputs.append(self.tensor(*form, **more))
        return self.inputs[-1]

    def constant(self, array, order=None):
        self.constants.append(array.transpose(order or range(array.ndim)).tobytes())
        return self.tensor(array.dtype.name, array.shape, order, constant=len(self.constants))

    def call(self, name, arguments, overload="out"):
        self.instructions.append(union(KERNEL_CALL, {0: np.int32(len(self.operators)), 1: np.int32(arguments)}))
        self.operators.append({0: name, 1: overload})

    def quantize(self, x, scale, zero_point, dtype="int8", bounds=None):
        result = self.tensor(dtype, *self.forms[x])
        numbers = self.numbers(scale, zero_point, dtype, bounds)
        self.call("quantized_decomposed::quantize_per_tensor", [x, *numbers, result, result])
        return result

    def dequantize(self, q, scale, zero_point, dtype="int8", real="float32"):
        result = self.tensor(real, *self.forms[q])
        numbers = self.numbers(scale, zero_point, dtype)
        self.call("quantized_decomposed::dequantize_per_tensor", [q, *numbers, self.value(NONE, {}), result, result])
        return result

    def copy(self, x, dtype):
        result = self.tensor(dtype, *self.forms[x])
        self.call("dim_order_ops::_to_dim_order_copy", [x, self.value(NONE, {}), self.value(NONE, {}), result, result])
        return result

    def numbers(self, scale, zero_point, dtype, bounds=None):
        integers = [zero_point, *(bounds or (np.iinfo(dtype).min, np.iinfo(dtype).max)), SCALAR_TYPES[dtype]]
        return [self.value(DOUBLE, {0: np.float64(scale)}), *(self.value(INT, {0: np.int64(n)}) for n in integers)]

    def partition(self, data, inputs, outputs, backend="TOSABackend"):
        self.instructions.append(
            union(DELEGATE_CALL, {0: np.int32(len(self.delegates)), 1: np.int32(inputs + outputs)})
        )
        self.delegates.append((backend, data))
        return outputs

    def returning(self, *outputs):
        self.outputs = list(outputs)
        return self

    def table(self, blobs, in_segments):
        """Adds its partitions' bytes to `blobs`."""
        delegates = []
        for backend, data in self.delegates:
            delegates.append({0: backend, 1: {0: np.int8(in_segments), 1: np.uint32(len(blobs))}})
            blobs.append(data)
        ends = {3: np.int32(self.inputs), 4: np.int32(self.outputs)}
        return {0: self.name, 2: self.values, **ends, 5: [{2: self.instructions}], 6: self.operators, 7: delegates}


def finish(root):
    builder = flatbuffers.Builder()
    builder.Finish(encode(builder, root), b"ET12")
    return bytes(builder.Output())


def program(*methods, in_segments=True):
    """Only the first method may have constants."""
    blobs, constants = [], [b"", *methods[0].constants]
    root = {1: [method.table(blobs, in_segments) for method in methods]}
    if not in_segments:
        for slot, buffers in ((2, constants), (3, blobs)):
            root[slot] = [{0: np.frombuffer(data, np.uint8)} for data in buffers]
        return finish(root)

    def starts(parts):
        return np.cumsum([0, *map(len, parts[:-1])]).astype(np.uint64)

    root[5] = {0: np.uint32(len(blobs)), 1: starts(constants)}
    blobs.append(b"".join(constants))
    root[4] = [{0: start, 1: np.uint64(len(data))} for start, data in zip(starts(blobs), blobs, strict=True)]
    data, segments = finish(root), b"".join(blobs)
    size, root_at = len(data) + HEADER_BYTES, struct.unpack_from("<I", data)[0] + HEADER_BYTES
    return (
        struct.pack("<I4s4sIQQQ", root_at, b"ET12", b"eh00", HEADER_BYTES, size, size, len(segments))
        + data[8:]
        + segments
    )
