"""An int8 .tflite classifier for the digits, made without TensorFlow: one 8x8 convolution, fitted by least squares."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

INPUT_SCALE, OUTPUT_SCALE = 1 / 240, 1 / 64


def table(kind, **fields):
    value = getattr(schema, kind + "T")()
    vars(value).update(fields)
    return value


def tensor(name, element, shape, scale, zero_point=0, buffer=0):
    quantization = table("QuantizationParameters", scale=[scale], zeroPoint=[zero_point])
    return table("Tensor", name=name, type=element, shape=shape, quantization=quantization, buffer=buffer)


def classifier(images, labels):
    pixels = np.c_[(images.reshape(-1, 64) + 128.0) * INPUT_SCALE, np.ones(len(labels))]
    fitted = np.linalg.solve(pixels.T @ pixels + np.eye(65), pixels.T @ np.eye(10)[labels])
    scale = np.abs(fitted[:64]).max() / 127
    weights = np.round(fitted[:64].T / scale).astype(np.int8)
    bias = np.round(fitted[64] / (scale * INPUT_SCALE)).astype(np.int32)

    int8, int32 = schema.TensorType.INT8, schema.TensorType.INT32
    tensors = [
        tensor("image", int8, [1, 8, 8, 1], INPUT_SCALE, -128),
        tensor("weights", int8, [10, 8, 8, 1], scale, buffer=1),
        tensor("bias", int32, [10], scale * INPUT_SCALE, buffer=2),
        tensor("scores", int8, [1, 1, 1, 10], OUTPUT_SCALE, -30),
    ]
    options = table("Conv2DOptions", padding=schema.Padding.VALID, strideH=1, strideW=1)
    kind, code = schema.BuiltinOptions.Conv2DOptions, schema.BuiltinOperator.CONV_2D
    operator = table("Operator", inputs=[0, 1, 2], outputs=[3], builtinOptionsType=kind, builtinOptions=options)
    ports = [table("TensorMap", name=tensors[index].name, tensorIndex=index) for index in (0, 3)]
    model = table(
        "Model",
        version=3,
        operatorCodes=[table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code, version=3)],
        subgraphs=[table("SubGraph", name="main", tensors=tensors, inputs=[0], outputs=[3], operators=[operator])],
        buffers=[table("Buffer"), *(table("Buffer", data=list(array.tobytes())) for array in (weights, bias))],
        signatureDefs=[table("SignatureDef", signatureKey="main", inputs=ports[:1], outputs=ports[1:])],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
