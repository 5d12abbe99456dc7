"""`tosart blame` on networks with a planted fault. NumPy gives the expected values."""

import json

import numpy as np
import pytest
from faulty_networks import FAULTS, NETWORKS, make_pair
from tflite_writer import Subgraph, Tensor
from tosa_writer import Graph


@pytest.fixture
def files(save):
    def write(pair):
        return save("f.tflite", pair.float_model), save("q.tflite", pair.quantized_model), save("x.npy", pair.samples)

    return write


@pytest.fixture
def blame(tosart):
    return lambda *arguments: json.loads(tosart("blame", *arguments, "--batch", "--json", "--threads=1").stdout)


@pytest.fixture
def as_tosa(tosart):
    """The conversion drops the scales, and shows the steps inside each layer."""

    def convert(path):
        tosart("convert", path, "-o", path.with_suffix(".tosa"))
        return path.with_suffix(".tosa")

    return convert


def by_name(report):
    return {layer["name"]: layer for layer in report["layers"]}


def sqnr(exact, found):
    return 10 * np.log10(np.sum(np.square(exact, dtype=float)) / np.sum(np.square(found - exact, dtype=float)))


@pytest.mark.slow
@pytest.mark.parametrize("fault", [*FAULTS, None])
@pytest.mark.parametrize("network", NETWORKS)
def test_ten_seeds(blame, files, as_tosa, network, fault):
    for seed in range(10):
        pair = make_pair(network, fault, seed)
        floats, quantized, samples = files(pair)
        report = blame(floats, as_tosa(quantized) if seed % 2 else quantized, samples)
        assert report["blamed"] == ([pair.culprit] if fault else []), seed
        assert report["layers"][0]["cause"] == fault, seed
        assert not fault or report["layers"][0]["name"] == pair.culprit, seed


def test_the_figures(blame, files, tosart, tmp_path):
    pair = make_pair("cnn", "clipped_range", seed=1)
    floats, quantized, samples = files(pair)
    report = blame(floats, quantized, samples)
    layers = by_name(report)
    assert (report["samples"], report["unpaired"]) == (16, [])
    assert sorted(layers, key=lambda name: layers[name]["position"]) == list(pair.values)
    assert sum(layer["harm"] for layer in layers.values()) == pytest.approx(1)

    tosart("run", quantized, samples, "--batch", "--tensors=*", "-o", tmp_path / "run")
    real = {}
    for name, (scale, zero_point) in pair.scales.items():
        levels = np.load(tmp_path / "run" / f"tensor-{name}.npy").astype(int).reshape(pair.values[name].shape)
        real[name] = (levels - zero_point) * scale
        assert layers[name]["accumulated_sqnr_db"] == pytest.approx(sqnr(pair.values[name], real[name]), abs=0.01)
        assert layers[name]["levels"] == (np.ptp(levels.reshape(-1, levels.shape[-1]), axis=0) + 1).tolist()
    assert report["output_sqnr_db"] == pytest.approx(sqnr(pair.values["head"], real["head"]), abs=0.01)
    exact = np.maximum(real["block1.add"] + real["block2.conv2"], 0)
    assert layers["block2.add"]["own_sqnr_db"] == pytest.approx(sqnr(exact, real["block2.add"]), abs=0.01)
    assert layers[pair.culprit]["output_sqnr_db"] == pytest.approx(report["output_sqnr_db"], abs=0.2)

    scale, zero_point = pair.scales[pair.culprit]
    steps = pair.values[pair.culprit] / scale + zero_point
    assert layers[pair.culprit]["clipped"] == pytest.approx(np.mean((steps > 127.5) | (steps < -128.5)), abs=0.01)


@pytest.mark.parametrize("network", NETWORKS)
def test_scales_are_fitted_where_a_file_has_none(blame, files, as_tosa, network):
    pair = make_pair(network)
    floats, quantized, samples = files(pair)
    layers = {layer["tensor"]: layer for layer in blame(as_tosa(floats), as_tosa(quantized), samples)["layers"]}
    found = [name for name in pair.scales if name in layers and layers[name]["float_tensor"] == name]
    assert len(found) >= 11
    for name in found:
        scale, zero_point = pair.scales[name]
        assert layers[name]["scale_is_fitted"]
        assert (layers[name]["scale"], layers[name]["zero_point"]) == (pytest.approx(scale, rel=0.03), zero_point), name


def test_coarse_weights_do_not_bend_the_scales_after_them(blame, files, as_tosa):
    pair = make_pair("cnn", "coarse_weights", seed=0)
    floats, quantized, samples = files(pair)
    layers = by_name(blame(floats, as_tosa(quantized), samples))
    assert layers[pair.culprit]["scale"] == pytest.approx(pair.scales[pair.culprit][0], rel=0.03)


def test_a_given_input_scale(blame, files, as_tosa):
    floats, quantized, samples = files(make_pair("cnn"))
    found = by_name(blame(floats, as_tosa(quantized), samples, "--input-scale=0.03125"))["input"]
    assert (found["scale"], found["scale_is_fitted"]) == (0.03125, False)


def test_an_outlier_is_charged_to_the_layer_where_it_starts(blame, files):
    pair = make_pair("transformer", "outlier_channel", seed=4)
    layers = by_name(blame(*files(pair)))
    assert layers[pair.culprit.replace("value", "mix")]["charged_to"] == pair.culprit
    assert f"channel {pair.channel} is an outlier" in layers[pair.culprit]["advice"]


def doubling_pair(save, name="double"):
    """x + x, as floats in NCHW and as int8 in NHWC with half the range that it needs."""
    floats = Graph()
    x = floats.input("x", "fp32", [1, 3, 4, 5])
    y = floats.op("ADD", [x, x], "fp32", [1, 3, 4, 5], location=name)
    quantized = Subgraph()
    x = quantized.input(np.zeros((1, 4, 5, 3), np.int8), 1 / 127)
    data = quantized.finish(quantized.op("ADD", [x, x], Tensor("int8", [1, 4, 5, 3], 1 / 127), "AddOptions"))
    samples = np.float32(np.random.default_rng(0).uniform(-1, 1, (40, 1, 3, 4, 5)))
    samples[:, :, 2] /= 10
    return floats.save(save("f.tosa", b""), [y]), save("q.tflite", data), save("x.npy", samples)


def test_models_whose_axes_have_another_order(blame, save):
    report = blame(*doubling_pair(save))
    first = report["layers"][0]
    assert (report["samples"], first["name"], first["cause"]) == (40, "double", "clipped_range")
    assert first["levels"] == pytest.approx([256, 256, 53], abs=2)


def test_the_table(tosart, files):
    pair = make_pair("transformer", "coarse_weights")
    lines = tosart("blame", *files(pair), "--batch").stdout.splitlines()
    assert " ".join(lines[0].split()) == "layer operator harm output own accumulated clipped levels source"
    assert lines[1].startswith(pair.culprit) and f"and {len(pair.values) - 15} more, which --all shows" in lines
    assert lines[-1].startswith(f"{pair.culprit}: its weights are too coarse")
    lines = tosart("blame", *files(make_pair("transformer")), "--batch", "--all").stdout.splitlines()
    assert len(lines) == len(pair.values) + 4 and lines[-1] == "no layer is to blame"


def test_mistakes(tosart, files, save):
    pair = make_pair("cnn")
    floats, quantized, samples = files(pair)
    other = save("other.tflite", make_pair("transformer").quantized_model)
    pair.samples[5, 0, 0, 0, 0] = np.nan
    for arguments, message in [
        ((floats,), "a FLOAT and a QUANTIZED model are needed"),
        ((quantized, floats, samples), "the float model comes first"),
        ((floats, other, samples), "other.tflite: "),
        ((floats, quantized, save("nan.npy", pair.samples)), "sample 5: input 'input' holds NaN"),
        ((floats, quantized, samples, "--html", quantized), "q.tflite"),
        ((floats, quantized, samples, "--input-scale=0"), "--input-scale must be above 0"),
    ]:
        assert message in tosart("blame", *arguments, "--batch", code=2).stderr
    assert quantized.read_bytes() == pair.quantized_model


def test_a_quantized_model_with_float_ends_cannot_come_first(tosart, save):
    graph = Subgraph()
    x = graph.op("QUANTIZE", [graph.input(np.zeros((1, 4), np.float32))], Tensor("int8", [1, 4], 0.1))
    weights = graph.const(np.eye(4, dtype=np.int8), 1.0)
    y = graph.op("FULLY_CONNECTED", [x, weights, None], Tensor("int8", [1, 4], 0.1), "FullyConnectedOptions")
    model = save("q.tflite", graph.finish(graph.op("DEQUANTIZE", [y], Tensor("float32", [1, 4]))))
    assert "the float model comes first" in tosart("blame", model, model, save("x.npy", graph.arrays[0]), code=2).stderr


def test_unrelated_models_are_refused(tosart, save):
    _, quantized, samples = doubling_pair(save)
    graph = Graph()
    y = graph.op("ABS", [graph.input("x", "fp32", [1, 3, 4, 5])], "fp32", [1, 3, 4, 5])
    floats = graph.save(save("abs.tosa", b""), [y])
    assert "must be the same network" in tosart("blame", floats, quantized, samples, "--batch", code=2).stderr


@pytest.mark.slow
def test_memory_does_not_grow_with_the_samples(tosart, installed, save):
    if tosart.emulator:
        pytest.skip("measures the emulator")
    shape, models = (1, 128, 128, 4), []
    for dtype, scale in (("float32", None), ("int8", 0.05)):
        graph = Subgraph()
        x = graph.input(np.zeros(shape, dtype), scale)
        models.append(save(dtype, graph.finish(graph.op("ADD", [x, x], Tensor(dtype, shape, scale), "AddOptions"))))
    sample = np.random.default_rng(0).standard_normal(shape, np.float32)

    def peak_kb(count):
        arguments = "blame", *models, save("x.npy", np.stack([sample] * count)), "--batch", "--threads=1"
        no_quarantine = {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        return int(installed("time")("-f%M", tosart.path, *arguments, env=no_quarantine).stderr)

    assert peak_kb(160) - peak_kb(40) < 8000  # the further samples take 30,000


@pytest.mark.slow
def test_the_page_in_a_browser(tosart, browser, save, tmp_path):
    name = "<img src=x>&"
    tosart("blame", *doubling_pair(save, name), "--batch", "--html", tmp_path / "blame.html")
    page = browser(
        tmp_path / "blame.html",
        """
        const all = selector => [...document.querySelectorAll(selector)];
        const visible = () => all('tbody tr').filter(row => row.offsetHeight).map(row => row.cells[0].textContent);
        const height = element => element.getBoundingClientRect().height;
        const plot = document.querySelector('.plot svg'), filter = document.querySelector('input');
        const found = {
            verdict: document.querySelector('.verdict b').textContent,
            rows: visible(),
            plots: all('.plot').length,
            harm: height(plot.querySelector('.bad')) / height(plot),
            levels: all('td path').filter(height).length,
            links: [...plot.querySelectorAll('a')].map(a => document.querySelector(a.getAttribute('href')).rowIndex),
            outside: all('[src], link, object').length + performance.getEntriesByType('resource').length,
        };
        filter.value = 'add';
        filter.dispatchEvent(new Event('input'));
        return {...found, filtered: visible()};
        """,
    )
    assert page == {
        "verdict": name,
        "rows": [name, "x"],
        "plots": 3,
        "harm": pytest.approx(1, abs=0.03),
        "levels": 2,
        "links": [1, 2],
        "outside": 0,
        "filtered": [name],
    }
