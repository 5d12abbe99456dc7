"""Writes .tflite files without TensorFlow.

graph = Subgraph()
x = graph.input(np.int8([[1, 2]]), scale=0.5, zero_point=3)
y = graph.op("ADD", [x, graph.const(np.int8([7]), 0.1)], Tensor("int8", [1, 2], 0.25), "AddOptions")
data = graph.finish(y)
"""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def table(kind, **fields):
    """A table of the schema, as in `table("AddOptions", fusedActivationFunction=1)`."""
    value = getattr(schema, kind + "T")()
    assert set(fields) <= set(vars(value)), f"{kind} has only {list(vars(value))}"
    vars(value).update(fields)
    return value


@dataclass(eq=False)
class Tensor:
    """`type` is a NumPy type or the schema's name for one. A list of scales is one for each index of `axis`."""

    type: object
    shape: object
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    name: str | None = None
    data: bytes | None = None
    fields: dict = field(default_factory=dict)  # more of the schema's, such as isVariable or shapeSignature

    def quantization(self):
        if self.scale is None:
            return None
        scales = np.atleast_1d(self.scale)
        zero_points = np.broadcast_to(self.zero_point, scales.shape)
        return table(
            "QuantizationParameters",
            scale=scales.tolist(),
            zeroPoint=zero_points.tolist(),
            quantizedDimension=self.axis,
        )

    def type_code(self):
        name = self.type if isinstance(self.type, str) else np.dtype(self.type).name
        return getattr(schema.TensorType, name.upper())


class Subgraph:
    """`arrays` are the values that were given to `input`, in order."""

    def __init__(self, name="main"):
        self.name = name
        self.tensors, self.operators, self.inputs, self.outputs, self.arrays = [], [], [], [], []

    def input(self, array, scale=None, zero_point=0, **more):
        array = np.asarray(array)
        self.arrays.append(array)
        self.inputs.append(Tensor(array.dtype, array.shape, scale, zero_point, **more))
        self.index(self.inputs[-1])
        return self.inputs[-1]

    def const(self, array, scale=None, zero_point=0, **more):
        array = np.asarray(array)
        return Tensor(array.dtype, array.shape, scale, zero_point, data=array.tobytes(), **more)

    def op(self, name, inputs, outputs, options=None, *, operator=None, version=1, **fields):
        """Adds an operator and returns `outputs`, a tensor or a list.

        An input is a tensor, None where it is absent, or an array for a constant. `options` names the table that
        holds `fields`. A `name` that is no builtin's is a custom operator's. `operator` has more fields of the
        schema's Operator, such as customOptions, or intermediates as tensors.
        """
        given = [value if value is None or isinstance(value, Tensor) else self.const(value) for value in inputs]
        results = outputs if isinstance(outputs, list) else [outputs]
        more = dict(operator or {})
        if "intermediates" in more:
            more["intermediates"] = self.indices(more["intermediates"])
        if options:
            union = "" if hasattr(schema.BuiltinOptions, options) else "2"
            more[f"builtinOptions{union}Type"] = getattr(getattr(schema, f"BuiltinOptions{union}"), options)
            more[f"builtinOptions{union}"] = table(options, **fields)
        described = table("Operator", inputs=self.indices(given), outputs=self.indices(results), **more)
        self.operators.append(((name, version), described))
        return outputs

    def output(self, *tensors):
        self.outputs += tensors
        return self

    def finish(self, *outputs, subgraphs=(), **fields):
        """The file, with `subgraphs` numbered from 1. `fields` are more of the schema's Model."""
        return pack(model([self.output(*outputs), *subgraphs], **fields))

    def index(self, tensor):
        if tensor not in self.tensors:
            self.tensors.append(tensor)
        return self.tensors.index(tensor)

    def indices(self, tensors):
        return [-1 if tensor is None else self.index(tensor) for tensor in tensors]

    def describe(self, buffers, codes):
        """The schema's SubGraph. It adds what it needs to the model's two lists."""
        inputs, outputs = self.indices(self.inputs), self.indices(self.outputs)
        for code, operator in self.operators:
            if code not in codes:
                codes.append(code)
            operator.opcodeIndex = codes.index(code)
        tensors = []
        for index, tensor in enumerate(self.tensors):
            buffers.append(AlignedBuffer(tensor.data))
            tensors.append(
                table(
                    "Tensor",
                    name=tensor.name or f"{self.name}{index}",
                    type=tensor.type_code(),
                    shape=[int(size) for size in tensor.shape],
                    quantization=tensor.quantization(),
                    buffer=len(buffers) - 1,
                    **tensor.fields,
                )
            )
        operators = [operator for _, operator in self.operators]
        return table("SubGraph", name=self.name, tensors=tensors, inputs=inputs, outputs=outputs, operators=operators)


class AlignedBuffer(schema.BufferT):
    """The schema asks for data on a 16-byte boundary, which its Python code does not arrange."""

    def __init__(self, data=None):
        super().__init__()
        self.data = np.frombuffer(data, np.uint8) if data else None

    def Pack(self, builder):
        if self.data is not None:
            builder.Prep(16, len(self.data))
        return super().Pack(builder)


def operator_code(name, version):
    builtins = schema.BuiltinOperator
    code = getattr(builtins, name, builtins.CUSTOM)
    return table(
        "OperatorCode",
        builtinCode=code,
        deprecatedBuiltinCode=min(code, builtins.PLACEHOLDER_FOR_GREATER_OP_CODES),
        customCode=name if code == builtins.CUSTOM else None,
        version=version,
    )


def model(subgraphs, **fields):
    """The schema's Model, which a test may change before it calls `pack`."""
    buffers, codes = [AlignedBuffer()], []
    described = [subgraph.describe(buffers, codes) for subgraph in subgraphs]
    operator_codes = [operator_code(*code) for code in codes]
    return table("Model", version=3, operatorCodes=operator_codes, subgraphs=described, buffers=buffers, **fields)


def pack(described):
    builder = flatbuffers.Builder()
    builder.Finish(described.Pack(builder), b"TFL3")
    return bytes(builder.Output())
