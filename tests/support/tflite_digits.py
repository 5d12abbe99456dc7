"""An int8 .tflite classifier for the digits, made without TensorFlow: one 8x8 convolution, fitted by least squares."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_writer import Subgraph, Tensor, table

INPUT_SCALE, OUTPUT_SCALE = 1 / 240, 1 / 64


def classifier(images, labels):
    pixels = np.c_[(images.reshape(-1, 64) + 128.0) * INPUT_SCALE, np.ones(len(labels))]
    fitted = np.linalg.solve(pixels.T @ pixels + np.eye(65), pixels.T @ np.eye(10)[labels])
    scale = np.abs(fitted[:64]).max() / 127
    weights = np.round(fitted[:64].T / scale).astype(np.int8)
    bias = np.round(fitted[64] / (scale * INPUT_SCALE)).astype(np.int32)

    graph = Subgraph()
    image = graph.input(np.zeros([1, 8, 8, 1], np.int8), INPUT_SCALE, -128, name="image")
    operands = [image, graph.const(weights.reshape(10, 8, 8, 1), scale), graph.const(bias, scale * INPUT_SCALE)]
    scores = Tensor("int8", [1, 1, 1, 10], OUTPUT_SCALE, -30, name="scores")
    graph.op(
        "CONV_2D", operands, scores, "Conv2DOptions", version=3, padding=schema.Padding.VALID, strideH=1, strideW=1
    )
    ports = [table("TensorMap", name=port.name, tensorIndex=graph.index(port)) for port in (image, scores)]
    signature = table("SignatureDef", signatureKey="main", inputs=ports[:1], outputs=ports[1:])
    return graph.finish(scores, signatureDefs=[signature])
