"""`tosart.blame`, and the origins of tensors. tests/cli/test_blame.py tests the method."""

import json

import numpy as np
import pytest
import tosart
from faulty_networks import make_pair
from tosa_writer import Graph


@pytest.fixture(scope="module")
def pair():
    return make_pair("cnn", "outlier_channel", seed=2)


def test_a_planted_fault(pair, tmp_path):
    (tmp_path / "q.tflite").write_bytes(pair.quantized_model)
    samples = (sample for _ in range(3) for sample in pair.samples)
    report = tosart.blame(tosart.load(pair.float_model), tmp_path / "q.tflite", samples)
    (layer,) = report.blamed
    assert (report.sample_count, report.unpaired, report.layers[0]) == (48, [], layer)
    assert (layer.name, layer.cause, layer.op, layer.type) == (pair.culprit, "outlier_channel", "CONV2D", "int8")
    assert (layer.scale, layer.zero_point) == pair.scales[pair.culprit]
    assert np.argmax(layer.levels) == pair.channel
    assert str(report).splitlines()[-1].startswith(f"{pair.culprit}: channel {pair.channel} is an outlier")


def test_one_sample_of_a_sound_model():
    pair = make_pair("transformer")
    report = tosart.blame(pair.float_model, pair.quantized_model, pair.samples[0])
    assert (report.sample_count, report.blamed, len(report.layers)) == (1, [], len(pair.values))
    assert str(report).endswith("no layer is to blame")


@pytest.mark.parametrize("good", [1, 40])
def test_the_samples_own_exception_comes_through(pair, good):
    def samples():
        yield from [pair.samples[0]] * good
        raise KeyError("no such picture")

    with pytest.raises(KeyError, match="no such picture"):
        tosart.blame(pair.float_model, pair.quantized_model, samples())


def test_mistakes(pair):
    for samples, message in [([], "no samples"), ([pair.samples[0], pair.samples[0, :, :4]], r"\[1, ?4, ?8, ?3\]")]:
        with pytest.raises(tosart.InvalidArgumentError, match=message):
            tosart.blame(pair.float_model, pair.quantized_model, samples)


def test_origin(tmp_path):
    frame = 'File "/home/me/net.py", line 9, in forward'
    info = {"stack_trace": [frame], "nn_module_stack": {"a": ["stem.0", "Conv2d"]}, "torch_fn": ["conv2d_1", ""]}
    record = json.dumps({"torch_info": info})
    graph = Graph()
    y = graph.op("ABS", [graph.input("x", "fp32", [1])], "fp32", [1], "y", location=record)
    tensor = tosart.load(graph.save(tmp_path / "m.tosa", [y])).tensors["y"]
    assert (tensor.origin, tensor.location) == ("stem.0 (conv2d, net.py:9)", record)
