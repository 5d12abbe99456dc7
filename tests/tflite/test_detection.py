"""TFLite_Detection_PostProcess and TOPK_V2 against their oracles."""

import numpy as np
import pytest
import tflite_oracles
import tosart
from flatbuffers import flexbuffers
from tflite_cases import Case, agrees, choice, quantization, shape, values
from tflite_layers import between
from tflite_writer import Subgraph, Tensor


def detector(rng, dtype, boxes, classes, declares=True, **options):
    graph = Subgraph()

    def tensor(add, reals, scale, zero_point):
        if dtype == "float32":
            return add(np.float32(reals))
        return add(np.uint8(np.round(reals / scale) + zero_point), scale, zero_point)

    # Scores tie among boxes. They do not within a box, where LiteRT leaves the order of several classes open.
    columns = classes + between(rng, 0, 1)
    scores = np.array([[rng.permutation(50)[:columns] / 50 for _ in range(boxes)]])
    anchors = np.hstack([rng.uniform(0, 1, [boxes, 2]), rng.uniform(0.2, 0.6, [boxes, 2])])
    inputs = [
        tensor(graph.input, rng.uniform(-2, 2, [1, boxes, choice(rng, 4, 6)]), 0.02, 130),
        tensor(graph.input, scores, 1 / 256, 0),
        tensor(graph.const, anchors, 0.004, 0),
    ]
    options |= {"num_classes": classes, "y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    count = options["max_detections"] * options["max_classes_per_detection"]
    outputs = [Tensor("float32", dims if declares else []) for dims in ([1, count, 4], [1, count], [1, count], [1])]
    custom = {"customOptions": list(flexbuffers.Dumps(options))}
    graph.op("TFLite_Detection_PostProcess", inputs, outputs, operator=custom)
    return graph.finish(*outputs), graph.arrays


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@agrees
def test_regular_suppression(rng, dtype):
    options = {
        "use_regular_nms": True,
        "max_detections": between(rng, 1, 20),
        "max_classes_per_detection": 1,
        "detections_per_class": between(rng, 1, 8),
        "nms_score_threshold": rng.uniform(0, 0.9),
        "nms_iou_threshold": rng.uniform(0.05, 0.7),
    }
    data, arrays = detector(rng, dtype, between(rng, 1, 80), between(rng, 1, 6), **options)
    return Case(data, [arrays])


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@agrees
def test_fast_suppression(rng, dtype):
    """There are enough boxes to fill the results, since the oracles leave the rest unwritten."""
    options = {
        "max_detections": between(rng, 1, 6),
        "max_classes_per_detection": choice(rng, 1, 1, 2, 3),
        "nms_score_threshold": rng.uniform(0, 0.3),
        "nms_iou_threshold": rng.uniform(0.2, 0.7),
    }
    data, arrays = detector(rng, dtype, between(rng, 60, 200), between(rng, 3, 20), declares=False, **options)
    return Case(data, [arrays], ("litert",))


def test_unused_results_are_zeros():
    options = {"max_detections": 30, "max_classes_per_detection": 1, "nms_score_threshold": 0.8}
    data, arrays = detector(np.random.default_rng(0), "float32", 20, 3, nms_iou_threshold=0.3, **options)
    (truths,) = tflite_oracles.run("micro", data, [arrays])
    *lists, (count,) = tosart.load(data).run(*arrays)
    assert 0 < count == truths[3][0] < 30
    for result, truth in zip(lists, truths, strict=False):
        np.testing.assert_allclose(result[0, : int(count)], truth[0, : int(count)], atol=1e-6)
        assert not result[0, int(count) :].any()


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int32"])
@agrees
def test_top_k(rng, dtype):
    dims = [*shape(rng)[:-1], choice(rng, between(rng, 1, 40), between(rng, 65, 200))]
    pool = np.append(values(rng, dtype, [10]), np.float32([-np.inf, np.inf]) if dtype == "float32" else []).astype(
        dtype
    )
    count = choice(rng, 1, dims[-1], between(rng, 1, dims[-1]))
    graph = Subgraph()
    x = graph.input(rng.choice(pool, dims), *quantization(rng, dtype))
    outputs = [Tensor(dtype, [*dims[:-1], count], x.scale, x.zero_point), Tensor("int32", [*dims[:-1], count])]
    return Case(graph.finish(*graph.op("TOPK_V2", [x, np.int32(count)], outputs)), [graph.arrays])
