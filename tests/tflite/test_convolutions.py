"""Convolutions, matrix products and pools against their oracles."""

import numpy as np
import pytest
from tflite_cases import Case, agrees, check, choice, quantization, values
from tflite_layers import FORMS, LITERT, SAME, VALID, Layer, between, output_size
from tflite_writer import Subgraph, Tensor


def window(rng, axes="HW", dilates=True):
    """The options of a sliding window, and its input's, kernel's and output's sizes."""
    options = {"padding": choice(rng, SAME, VALID)}
    sizes = []
    for axis in axes:
        kernel, stride, dilation = between(rng, 1, 4), between(rng, 1, 3), choice(rng, 1, 1, 2, 3) if dilates else 1
        size = between(rng, 1, 8) + (kernel - 1) * dilation * options["padding"]
        options[f"stride{axis}"] = stride
        if dilates:
            options[f"dilation{axis}Factor"] = dilation
        sizes.append((size, kernel, output_size(options["padding"], size, kernel, stride, dilation)))
    return options, *zip(*sizes, strict=True)


@pytest.mark.parametrize("form", FORMS)
@agrees
def test_conv_2d(rng, form):
    options, image, kernel, result = window(rng)
    groups = 1 if form in ("hybrid", "hybrid-uint8") else choice(rng, 1, 1, 2, 3)
    batch, depth, channels = between(rng, 1, 2), between(rng, 1, 20), groups * between(rng, 2, 20)
    layer = Layer(rng, form, [batch, *image, groups * depth])
    weights = layer.weights([channels, *kernel, depth], constant=rng.random() < 0.8)
    output = layer.output([batch, *result, channels], np.prod(kernel) * depth)
    inputs = [layer.input, weights, layer.bias(channels, constant=rng.random() < 0.8)]
    if layer.form.oracles != LITERT and rng.random() < 0.3:
        inputs.pop()
    options["quantizedBiasType"] = Tensor(layer.form.bias, []).type_code()
    layer.graph.op("CONV_2D", inputs, output, "Conv2DOptions", fusedActivationFunction=layer.activation(), **options)
    return layer.case(output)


# The oracles refuse these, or misread their weights or bias.
NO_DEPTHWISE = ("hybrid", "hybrid-uint8", "hybrid-int4", "int16-int4", "int16-int32-bias")


@pytest.mark.parametrize("form", [form for form in FORMS if form not in NO_DEPTHWISE])
@agrees
def test_depthwise_conv_2d(rng, form):
    options, image, kernel, result = window(rng)
    batch, depth, multiplier = between(rng, 1, 2), choice(rng, 1, between(rng, 2, 40)), choice(rng, 1, 1, 2, 3)
    layer = Layer(rng, form, [batch, *image, depth])
    weights = layer.weights([1, *kernel, depth * multiplier], axis=3, constant=rng.random() < 0.8)
    output = layer.output([batch, *result, depth * multiplier], np.prod(kernel))
    options.update(depthMultiplier=multiplier, fusedActivationFunction=layer.activation())
    inputs = [layer.input, weights, layer.bias(depth * multiplier)]
    layer.graph.op("DEPTHWISE_CONV_2D", inputs, output, "DepthwiseConv2DOptions", **options)
    return layer.case(output)


@agrees
def test_conv_3d(rng):
    options, image, kernel, result = window(rng, "DHW")
    batch, depth, channels = between(rng, 1, 2), between(rng, 1, 6), between(rng, 1, 20)
    layer = Layer(rng, "float32", [batch, *image, depth])
    inputs = [layer.input, layer.weights([*kernel, depth, channels]), choice(rng, None, layer.bias(channels))]
    output = layer.output([batch, *result, channels], 1)
    layer.graph.op("CONV_3D", inputs, output, "Conv3DOptions", fusedActivationFunction=layer.activation(), **options)
    return Case(layer.graph.finish(output), [layer.graph.arrays], atol=1e-4)


@pytest.mark.parametrize(
    "form", ["float32", "int8", "int8-per-channel", "uint8", "int16", "int16-int32-bias", "hybrid-per-channel"]
)
@agrees
def test_transpose_conv(rng, form):
    options, result, kernel, image = window(rng, dilates=False)
    batch, depth, channels = between(rng, 1, 2), between(rng, 1, 20), between(rng, 1, 20)
    layer = Layer(rng, form, [batch, *image, depth])
    shape = [batch, *result, channels]
    inputs = [np.int32(shape), layer.weights([channels, *kernel, depth], constant=rng.random() < 0.8), layer.input]
    inputs += choice(rng, [], [layer.bias(channels)])
    output = layer.output(shape, depth * 2)
    # TFLite Micro reads a float layer's activation from the wrong field.
    options["fusedActivationFunction"] = 0 if form == "float32" else layer.activation()
    options["quantizedBiasType"] = Tensor(layer.form.bias, []).type_code()
    layer.graph.op("TRANSPOSE_CONV", inputs, output, "TransposeConvOptions", **options)
    case = layer.case(output)
    if form == "int16-int32-bias" and len(inputs) == 4:
        case.oracles = LITERT  # TFLite Micro reads this bias as int64
    return case


@pytest.mark.parametrize("form", FORMS)
@agrees
def test_fully_connected(rng, form):
    rows, depth, channels = [between(rng, 1, 3), between(rng, 1, 4)], between(rng, 1, 80), between(rng, 1, 40)
    keeps = rng.random() < 0.5
    layer = Layer(rng, form, [*rows, depth] if keeps else choice(rng, [*rows, depth], [rows[0], rows[1] * depth]))
    inputs = [layer.input, layer.weights([channels, depth], constant=rng.random() < 0.8)]
    inputs.append(None if rng.random() < 0.3 else layer.bias(channels))
    output = layer.output([*rows, channels] if keeps else [rows[0] * rows[1], channels], depth)
    options = {
        "fusedActivationFunction": layer.activation(),
        "keepNumDims": keeps,
        "asymmetricQuantizeInputs": rng.random() < 0.5,
        "quantizedBiasType": Tensor(layer.form.bias, []).type_code(),
    }
    layer.graph.op("FULLY_CONNECTED", inputs, output, "FullyConnectedOptions", **options)
    return layer.case(output)


@pytest.mark.parametrize("form", FORMS)
@agrees
def test_fully_connected_to_one_number(rng, form):
    depth = between(rng, 32, 100) * choice(rng, 8, 32)
    layer = Layer(rng, form, [1, depth])
    inputs, output = [layer.input, layer.weights([1, depth]), layer.bias(1)], layer.output([1, 1], depth)
    options = {"quantizedBiasType": Tensor(layer.form.bias, []).type_code()}
    layer.graph.op("FULLY_CONNECTED", inputs, output, "FullyConnectedOptions", **options)
    return layer.case(output)


@pytest.mark.parametrize("form", ["int8", "uint8", "int16"])
@agrees
def test_depthwise_conv_2d_down_the_height(rng, form):
    height, taps, channels = between(rng, 1, 12), between(rng, 1, 9), between(rng, 1, 150)
    layer = Layer(rng, form, [1, height, 1, channels])
    inputs = [layer.input, layer.weights([1, taps, 1, channels], axis=3), layer.bias(channels)]
    output = layer.output([1, height, 1, channels], taps)
    options = {"padding": SAME, "strideH": 1, "strideW": 1, "depthMultiplier": 1}
    layer.graph.op("DEPTHWISE_CONV_2D", inputs, output, "DepthwiseConv2DOptions", **options)
    return layer.case(output)


@pytest.mark.parametrize("form", ["float32", "int8", "int16", "hybrid", "hybrid-per-channel"])
@agrees
def test_batch_matmul(rng, form):
    rows, depth, columns = (between(rng, 1, 30) for _ in range(3))
    hybrid = form.startswith("hybrid")
    # With several batch axes, LiteRT's hybrid kernel takes the scales of the wrong rows.
    batch = rng.integers(1, 4, between(rng, 0, 1 if hybrid else 3)).tolist()
    left_batch = [choice(rng, size, size, 1) for size in batch]
    right_batch = [] if hybrid else [choice(rng, size, size, 1) for size in batch][between(rng, 0, 1) :]
    adjoints = {"adjX": rng.random() < 0.3, "adjY": rng.random() < 0.5}
    layer = Layer(rng, form, left_batch + ([depth, rows] if adjoints["adjX"] else [rows, depth]))
    right_shape = right_batch + ([columns, depth] if adjoints["adjY"] else [depth, columns])
    if hybrid:
        right = layer.weights(right_shape, axis=0 if adjoints["adjY"] else 1)
    else:
        add = choice(rng, layer.graph.input, layer.graph.const)
        right = add(values(rng, form, right_shape), *quantization(rng, form, 1, 2))
    output = layer.output([*np.broadcast_shapes(left_batch, right_batch), rows, columns], depth)
    options = {"asymmetricQuantizeInputs": rng.random() < 0.5, **adjoints}
    layer.graph.op("BATCH_MATMUL", [layer.input, right], output, "BatchMatMulOptions", **options)
    return layer.case(output)


POOLS = [
    (name, dtype) for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D") for dtype in ("float32", "int8", "uint8", "int16")
]


@pytest.mark.parametrize(("name", "dtype"), [*POOLS, ("L2_POOL_2D", "float32")])
@agrees
def test_pool(rng, name, dtype):
    options, image, kernel, result = window(rng, dilates=False)
    batch, channels = between(rng, 1, 2), between(rng, 1, 40)
    graph = Subgraph()
    x = graph.input(values(rng, dtype, [batch, *image, channels]), *quantization(rng, dtype))
    output = Tensor(dtype, [batch, *result, channels], x.scale, x.zero_point)
    options.update(filterHeight=kernel[0], filterWidth=kernel[1], fusedActivationFunction=between(rng, 0, 3))
    return Case(graph.finish(graph.op(name, [x], output, "Pool2DOptions", **options)), [graph.arrays])


SWEPT = {
    "CONV_2D": ("Conv2DOptions", {"strideW": 1, "strideH": 1}),
    "DEPTHWISE_CONV_2D": ("DepthwiseConv2DOptions", {"strideW": 1, "strideH": 1, "depthMultiplier": 2000}),
    "TRANSPOSE_CONV": ("TransposeConvOptions", {"strideW": 1, "strideH": 1}),
    "FULLY_CONNECTED": ("FullyConnectedOptions", {}),
}


@pytest.mark.parametrize("form", ["int8", "int8-per-channel", "uint8"])
@pytest.mark.parametrize("name", SWEPT)
@agrees
def test_every_sum(rng, name, form):
    """Each sum of the output's range occurs once, which shows a multiplier that is wrong in its 24th bit."""
    dtype, channels, graph = FORMS[form].input, 2000, Subgraph()
    levels = np.arange(256).astype(dtype)
    x = graph.input(levels.reshape(1, 16, 16, 1), np.float32(rng.uniform(0.01, 0.02)), int(levels.min()))
    scale = np.full(channels if FORMS[form].per_channel else 1, rng.uniform(0.01, 0.02), np.float32)
    shape = {"DEPTHWISE_CONV_2D": [1, 1, 1, channels], "FULLY_CONNECTED": [channels, 1]}.get(name, [channels, 1, 1, 1])
    weights = graph.const(np.ones(shape, dtype), scale, axis=shape.index(channels))
    bias = graph.const(np.arange(channels, dtype="int32") * 256, x.scale * scale)
    dims = [256, channels] if name == "FULLY_CONNECTED" else [1, 16, 16, channels]
    output = Tensor(dtype, dims, np.float32(x.scale * scale[0] * channels * rng.uniform(1, 1.1)), x.zero_point)
    inputs = [np.int32(dims), weights, x, bias] if name == "TRANSPOSE_CONV" else [x, weights, bias]
    table, options = SWEPT[name]
    graph.op(name, inputs, output, table, **options)
    return Case(graph.finish(output), [graph.arrays], FORMS[form].oracles, converted=False)


def test_a_scale_that_31_bits_do_not_hold():
    """LiteRT scales uint8 sums by a double. With these scales, the nearest multiplier rounds one sum otherwise."""
    scales, total = (0.013, 0.007, 10.03), 15926757
    graph = Subgraph()
    x = graph.input(np.uint8([[0]]), scales[0])
    bias = graph.const(np.int32([total - 1, total, total + 1]), np.float32(scales[0] * scales[1]))
    inputs = [x, graph.const(np.ones([3, 1], "uint8"), scales[1]), bias]
    y = graph.op("FULLY_CONNECTED", inputs, Tensor("uint8", [1, 3], scales[2]), "FullyConnectedOptions")
    check(Case(graph.finish(y), [graph.arrays], ("litert",)))


@pytest.mark.parametrize("sign", [1, -1])
def test_average_of_a_large_window(sign):
    """The average lies just short of a half, where a product with a reciprocal would pass it."""
    image = np.full([1, 249, 249, 1], 32000, "int16")
    image.ravel()[: image.size // 2] += 1
    graph = Subgraph()
    options = {"padding": VALID, "strideW": 1, "strideH": 1, "filterWidth": 249, "filterHeight": 249}
    x = graph.input(image * np.int16(sign), 0.01)
    y = graph.op("AVERAGE_POOL_2D", [x], Tensor("int16", [1, 1, 1, 1], 0.01), "Pool2DOptions", **options)
    check(Case(graph.finish(y), [graph.arrays]))
