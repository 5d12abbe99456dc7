"""CUSTOM operators: plug-ins, and MediaPipe's transposed convolution."""

import struct
import subprocess

import numpy as np
import pytest
from described_case import Case, assert_same
from tosa_writer import Graph

X = np.float32([[-8, -1, 0], [1, 2, -4]])
SAME, VALID = 1, 2


def custom(graph, domain, name, attributes, operands, shape):
    fields = {"domain_name": domain, "operator_name": name, "implementation_attrs": list(attributes)}
    return graph.op("CUSTOM", operands, "fp32", shape, **fields)


def leaky_case(folder, attributes=b"\x00\x00\x80\x3e", domain="example"):
    """The default slope is 0.25. The operand is a view, and the result feeds another operator."""
    graph = Graph()
    turned = graph.op("TRANSPOSE", [graph.input("x", "fp32", [2, 3])], "fp32", [3, 2], perms=[1, 0])
    y = custom(graph, domain, "LeakyRelu", attributes, [turned], [3, 2])
    return Case(folder, graph, [graph.op("ADD", [y, turned], "fp32", [3, 2])], {"x": X})


@pytest.fixture
def plugin(build):
    return f"--plugin={build}/leaky_relu_plugin.so"


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_the_example_plugin(tosart, plugin, tmp_path, device):
    case = leaky_case(tmp_path)
    tosart("reference-model", case.flag, plugin, "--device", device)
    assert_same(case.take_outputs(), [(np.where(X < 0, X / 4, X) + X).T])


def test_a_bare_name_is_in_the_current_folder(tosart, build, tmp_path):
    case = leaky_case(tmp_path)
    tosart("run", case.model, tmp_path / "input-0.npy", "--check", "--plugin", "leaky_relu_plugin.so", cwd=build)


def test_an_unregistered_operator_is_named(tosart, plugin, tmp_path):
    case = leaky_case(tmp_path, domain="acme")
    errors = tosart("reference-model", case.flag, plugin, code=2).stderr
    assert "operator 'LeakyRelu' of domain 'acme': it is not registered" in errors
    assert "Graph result: ERROR." in errors


def test_a_plugins_refusal_is_passed_on(tosart, plugin, tmp_path):
    errors = tosart("reference-model", leaky_case(tmp_path, b"\x01").flag, plugin, code=2).stderr
    assert "'LeakyRelu' of domain 'example': implementation_attrs must be one fp32 slope" in errors


def test_precise_mode_refuses_a_plugins_operator(tosart, plugin, tmp_path):
    assert "precise mode" in tosart("reference-model", leaky_case(tmp_path).flag, plugin, "-p1", code=2).stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "cannot load the plug-in"),
        ("int other;", "lacks tosart_plugin_exports"),
        ("const unsigned tosart_plugin_exports[8] = {2};", "interface version 2"),
    ],
)
def test_a_library_that_is_no_plugin(tosart, tmp_path, source, message):
    library = tmp_path / "library.so"
    if source:
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", library], input=source, text=True, check=True)
    errors = tosart("reference-model", leaky_case(tmp_path).flag, "--plugin", library, code=2).stderr
    assert message in errors
    assert str(library) in errors


def transposed_case(folder, size, kernel, attributes, output_size):
    random = np.random.default_rng(1)
    x, weights, bias = (np.float32(random.integers(-4, 5, shape)) for shape in ((2, *size, 3), (5, *kernel, 3), 5))
    graph = Graph()
    operands = [graph.input("x", "fp32", x.shape), graph.const("fp32", weights), graph.const("fp32", bias)]
    y = custom(graph, "TFL", "Convolution2DTransposeBias", attributes, operands, [2, *output_size, 5])
    return Case(folder, graph, [y], {"x": x}), x, weights, bias


@pytest.mark.parametrize(
    ("padding", "size", "kernel", "stride", "output_size", "crop"),
    [
        (SAME, (4, 6), (2, 2), (2, 2), (8, 12), (0, 0)),
        (SAME, (4, 5), (4, 3), (2, 1), (8, 5), (1, 1)),
        (VALID, (3, 2), (3, 4), (2, 3), (7, 7), (0, 0)),
    ],
)
def test_the_transposed_convolution(tosart, tmp_path, padding, size, kernel, stride, output_size, crop):
    attributes = struct.pack("<3i", padding, stride[1], stride[0])
    case, x, weights, bias = transposed_case(tmp_path, size, kernel, attributes, output_size)
    full = np.zeros((2, 32, 32, 5), np.float32)
    for row, column in np.ndindex(size):
        patch = full[:, row * stride[0] :, column * stride[1] :][:, : kernel[0], : kernel[1]]
        patch += np.einsum("nc,mhwc->nhwm", x[:, row, column], weights)
    assert "Kernel=reference" not in tosart("reference-model", case.flag, "-dGT", "-lINFO").stderr
    assert_same(case.take_outputs(), [full[:, crop[0] :, crop[1] :][:, : output_size[0], : output_size[1]] + bias])


@pytest.mark.parametrize(
    ("fields", "message"),
    [((SAME, 2), "needs 12 bytes"), ((SAME, 0, 2), "strides of 1 or more"), ((VALID, 3, 2), "gives 11 along axis 2")],
)
def test_a_wrong_transposed_convolution(tosart, tmp_path, fields, message):
    case, *_ = transposed_case(tmp_path, (4, 4), (2, 2), np.int32(fields).tobytes(), (8, 8))
    assert message in tosart("reference-model", case.flag, code=2).stderr


def test_selfie_segmentation(tosart, shared, tmp_path):
    folder = shared / "data/models/selfie-segmentation-fp32"
    tosart("reference-model", "--test_desc", folder / "desc.json", "--output_dir", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "output-0.npy"), np.load(folder / "expected-0.npy"), 0, 1e-3)
