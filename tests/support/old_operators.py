"""Every operator and attribute of the releases from 0.30 to 0.90, with results by each release's specification."""

import itertools
import math

import numpy as np
from old_graph import RELEASES, OldGraph


def windows(x, kernel, stride, dilation):
    """For each kernel position, the elements of a channels-last array that it meets."""
    sizes = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in zip(x.shape[1:], kernel, stride, dilation, strict=False)]
    for at in np.ndindex(*kernel):
        axes = zip(at, sizes, stride, dilation, strict=True)
        yield at, x[(slice(None), *(slice(k * d, k * d + (n - 1) * s + 1, s) for k, n, s, d in axes))]


def padded(x, pad, value=0):
    return np.pad(x, [(0, 0), *np.reshape(pad, (-1, 2)), (0, 0)], constant_values=value)


def scale(value, multiplier, shift, double_round=False):
    half = (1 << (shift - 1)) + np.where(value >= 0, 1 << 30, -(1 << 30)) * (double_round & (shift > 31))
    return (value * multiplier + half) >> shift


def products(g):
    """The input, weight and accumulator types, and the fields that go with them."""
    rows = [("INT8", "INT8", "INT32", -3, 5), ("INT8", "INT4", "INT32", 7, 0), ("FP32", "FP32", "FP32", 0, 0)]
    rows += [("INT16", "INT8", "INT48", 0, 0)] + [("FP16", "FP16", "FP32", 0, 0)] * (g.release >= "0.50")
    for *types, input_zp, weight_zp in rows:
        yield *types, {"input_zp": input_zp, "weight_zp": weight_zp} | accumulator(g, types[2])


def accumulator(g, type):
    return {"accum_dtype": type} if g.release == "0.50.0" else {}


def local_bound(g):
    return {"local_bound": True} if g.release >= "0.80.1" else {}


def operands(g, types, zero_points, x_shape, w_shape, channels):
    x, w, b = g.input(types[0], x_shape), g.weights(types[1], w_shape), g.weights(types[2], [channels])
    return [x, w, b], x.wide - zero_points["input_zp"], w.wide - zero_points["weight_zp"], b.wide


def convolutions(g):
    for *types, fields in products(g):
        for op, x_shape, w_shape, pad, stride, dilation in [
            ("CONV2D", [1, 4, 5, 2], [3, 2, 2, 2], [1, 0, 0, 2], [1, 2], [2, 2]),
            ("CONV3D", [1, 3, 2, 4, 1], [2, 2, 1, 2, 1], [1, 0, 0, 1, 0, 1], [2, 1, 1], [1, 1, 2]),
        ]:
            inputs, x, w, b = operands(g, types, fields, x_shape, w_shape, w_shape[0])
            taps = windows(padded(x, pad), w_shape[1:-1], stride, dilation)
            y = b + sum(part @ np.moveaxis(w, 0, -1)[at] for at, part in taps)
            g.check(
                op, inputs, types[2], y, "Conv", pad=pad, stride=stride, dilation=dilation, **fields, **local_bound(g)
            )


def depthwise(g):
    window = {"pad": [0, 1, 1, 0], "stride": [2, 1], "dilation": [1, 2]}
    for *types, fields in products(g):
        inputs, x, w, b = operands(g, types, fields, [1, 5, 4, 2], [2, 2, 2, 2], 4)
        taps = windows(padded(x, window["pad"]), [2, 2], window["stride"], window["dilation"])
        y = b + sum((part[..., None] * w[at]).reshape(*part.shape[:3], 4) for at, part in taps)
        g.check("DEPTHWISE_CONV2D", inputs, types[2], y, "Conv", **window, **fields, **local_bound(g))


def transposed(g):
    for *types, fields in products(g):
        inputs, x, w, b = operands(g, types, fields, [1, 2, 3, 2], [2, 3, 2, 2], 2)
        y = np.zeros((1, 5, 4, 2), x.dtype)
        for ky, kx in np.ndindex(3, 2):
            y[:, ky : ky + 3 : 2, kx : kx + 3] += x @ w[:, ky, kx].T
        # 0.30 subtracts out_pad from the output's size, and later releases add it.
        y, pad = (
            (y[:, 1:, :-2], [1, 0, 0, 2]) if g.release < "0.40" else (padded(y[:, 1:], [0, 0, 0, 2]), [-1, 0, 0, 2])
        )
        window = {"out_pad": pad, "stride": [2, 1], "output_shape": list(y.shape)}
        g.check("TRANSPOSE_CONV2D", inputs, types[2], y + b, "TransposeConv", **window, **fields, **local_bound(g))


def matrices(g):
    for *types, fields in products(g):
        inputs, x, w, b = operands(g, types, fields, [2, 5], [3, 5], 3)
        y = g.op("FULLY_CONNECTED", inputs, types[2], x @ w.T + b, "FullyConnected", **fields)
        g.output(rescale(g, y, "INT16", [20000, 17000, 31000], [22, 23, 24], scale32=False) if y.type == "INT48" else y)
    for type, wide, a_zp, b_zp in [("INT8", "INT32", 4, -9), ("INT16", "INT48", 0, 0), ("FP32", "FP32", 0, 0)]:
        a, b = g.input(type, [2, 2, 3]), g.input(type, [2, 3, 2])
        y = (a.wide - a_zp) @ (b.wide - b_zp)
        g.check("MATMUL", [a, b], wide, y, "MatMul", a_zp=a_zp, b_zp=b_zp, **accumulator(g, wide))
    if g.release >= "0.60":
        real, imaginary = g.input("FP32", [1, 2, 4]), g.input("FP32", [1, 2, 4])
        z = real.wide + 1j * imaginary.wide
        for op, inputs, y, attribute, fields in [
            ("FFT2D", [real, imaginary], np.fft.fft2(z), "FFT", {"inverse": False}),
            ("FFT2D", [real, imaginary], np.fft.ifft2(z) * 8, "FFT", {"inverse": True}),
            ("RFFT2D", [real], np.fft.rfft2(real.wide), "RFFT" if local_bound(g) else None, {}),
        ]:
            outputs = [g.declare("FP32", y.real), g.declare("FP32", y.imag)]
            g.operator(op, inputs, outputs, attribute, **fields, **local_bound(g))
            g.output(*outputs)


def pools(g):
    window = {"pad": [1, 0, 0, 1], "kernel": [2, 3], "stride": [1, 2]}

    def taps(x, value=0):
        return np.array([part for _, part in windows(padded(x, window["pad"], value), [2, 3], [1, 2], [1, 1])])

    for type, input_zp, output_zp in [("INT8", 11, -6), ("INT16", 0, 0), ("FP32", 0, 0)]:
        x = g.input(type, [1, 3, 4, 2])
        total, count = taps(x.wide - input_zp).sum(0), taps(np.ones(x.array.shape, np.int64)).sum(0)
        bits = np.ceil(np.log2(count)).astype(np.int64)
        y = total / count if type == "FP32" else scale(total, (((1 << 30) + 1) << bits) // count, 30 + bits) + output_zp
        fields = {"accum_dtype": "FP32" if type == "FP32" else "INT32"} if g.release >= "0.50" else {}
        y = y.clip(-128, 127) if type == "INT8" else y
        g.check("AVG_POOL2D", [x], type, y, "Pool", **window, input_zp=input_zp, output_zp=output_zp, **fields)
        g.check("MAX_POOL2D", [x], type, taps(x.wide, -99999).max(0), "Pool", **window)
        g.check("ARGMAX", [x], "INT32", x.array.argmax(2), "Axis", axis=2)


def reductions(g):
    bools, integers, reals = (g.input(type, [2, 3]) for type in ("BOOL", "INT32", "FP32"))
    for op, x, function in [
        ("ANY", bools, np.any),
        ("ALL", bools, np.all),
        ("MAX", integers, np.max),
        ("MIN", reals, np.min),
        ("PRODUCT", reals, np.prod),
        ("SUM", integers, np.sum),
    ]:
        for axis in (0, 1):
            g.check(f"REDUCE_{op}", [x], x.type, function(x.array, axis, keepdims=True), "Axis", axis=axis)


def binary(g):
    a, b, amount = g.input("INT32", [2, 3]), g.input("INT32", [1, 3], 100, 900), g.weights("INT32", [2, 1], 1, 9)
    p, q = g.input("BOOL", None, array=[0, 0, 1, 1]), g.constant("BOOL", [0, 1, 0, 1])
    u, v = g.input("FP32", [2, 3], 1, 4), g.input("FP32", [2, 3], 1, 3)
    for op, x, y, function in [
        ("ADD", a, b, np.add),
        ("SUB", u, v, np.subtract),
        ("BITWISE_AND", a, b, np.bitwise_and),
        ("BITWISE_OR", a, b, np.bitwise_or),
        ("BITWISE_XOR", a, b, np.bitwise_xor),
        ("INTDIV", a, b, lambda x, y: np.trunc(x / y)),
        ("LOGICAL_AND", p, q, np.logical_and),
        ("LOGICAL_OR", p, q, np.logical_or),
        ("LOGICAL_XOR", p, q, np.logical_xor),
        ("LOGICAL_LEFT_SHIFT", a, amount, np.left_shift),
        ("LOGICAL_RIGHT_SHIFT", a, amount, lambda x, y: x % 2**32 >> y),
        ("MAXIMUM", u, v, np.maximum),
        ("MINIMUM", a, b, np.minimum),
        ("POW", u, v, np.power),
    ]:
        g.check(op, [x, y], x.type, function(x.wide, y.wide))
    left, right = g.input("INT32", None, array=[1, 2, 3]), g.constant("INT32", [2])
    for op, function in [("EQUAL", np.equal), ("GREATER", np.greater), ("GREATER_EQUAL", np.greater_equal)]:
        g.check(op, [left, right], "BOOL", function(left.array, right.array))
    for rounds in (False, True):
        y = (a.wide >> amount.wide) + (a.wide >> (amount.wide - 1) & rounds)
        g.check("ARITHMETIC_RIGHT_SHIFT", [a, amount], "INT32", y, "ArithmeticRightShift", round=rounds)
    g.check("MUL", [a, b], "INT32", scale(a.wide, b.wide, 5), "Mul", shift=5)
    g.check("MUL", [u, v], "FP32", u.wide * v.wide, "Mul", shift=0)
    choice = g.input("BOOL", [2, 3])
    g.check("SELECT", [choice, a, b], "INT32", np.where(choice.array, a.array, b.array))


def unary(g):
    real, positive, integer = g.input("FP32", [5]), g.input("FP32", [5], 1, 9), g.input("INT32", [5])
    for op, x, function in [
        ("SIGMOID", real, lambda x: 1 / (1 + np.exp(-x))),
        ("TANH", real, np.tanh),
        ("ABS", integer, np.abs),
        ("BITWISE_NOT", integer, np.invert),
        ("CEIL", real, np.ceil),
        ("CLZ", integer, lambda x: [32 - int(n % 2**32).bit_length() for n in x]),
        ("EXP", real, np.exp),
        ("FLOOR", real, np.floor),
        ("LOG", positive, np.log),
        ("LOGICAL_NOT", g.input("BOOL", [5]), np.logical_not),
        ("RECIPROCAL", positive, np.reciprocal),
        ("RSQRT", positive, lambda x: x**-0.5),
        ("IDENTITY", integer, np.copy),
    ] + [("ERF", real, np.vectorize(math.erf))] * (g.release >= "0.80"):
        g.check(op, [x], x.type, function(x.wide))
    byte, word = g.input("INT8", [9]), g.input("INT16", [9])
    g.check("NEGATE", [byte], "INT8", (5 - byte.wide - 20).clip(-128, 127), "Negate", input1_zp=5, output_zp=-20)
    unused = {"min_fp": g.real(0), "max_fp": g.real(0)}
    g.check("CLAMP", [byte], "INT8", byte.wide.clip(-30, 41), "Clamp", min_int=-30, max_int=41, **unused)
    bounds = {"min_fp": g.real(-1.5), "max_fp": g.real(0.75)}
    g.check("CLAMP", [real], "FP32", real.wide.clip(-1.5, 0.75), "Clamp", **bounds)
    g.check("CAST", [real], "INT8", np.rint(real.wide))
    g.check("CAST", [word], "INT8", word.array)
    g.check("CAST", [byte], "FP32", byte.array)
    for type in ("FP16", "BF16") * (g.release >= "0.50"):
        x, offset = g.op("CAST", [byte], type, byte.array), g.weights(type, [9], -1, 1)
        x = g.op("CLAMP", [x], type, x.wide.clip(-1.5, 0.75), "Clamp", **bounds)
        x = g.op("ADD", [x, offset], type, x.wide + offset.wide)
        x = pad(g, x, [[1, 0]], -2.5)
        y = g.op("MUL", [x, g.constant(type, [8])], type, x.wide * 8, "Mul", shift=0)
        g.check("CAST", [y], "INT16", y.array)


def tables(g):
    byte, word = g.input("INT8", [9]), g.input("INT16", [9])
    table = g.draw("INT8", [256])
    g.check("TABLE", [byte], "INT8", table[byte.wide + 128], "Table", table=table.tolist())
    table, index = g.draw("INT16", [513], -9000, 9000), (word.wide + 32768) >> 7
    y = table[index] * 128 + (table[index + 1] - table[index]) * (word.wide & 127)
    g.check("TABLE", [word], "INT32", y, "Table", table=table.tolist())


def rescale(g, x, type, multiplier, shift, input_zp=0, output_zp=0, scale32=True, double_round=False):
    limits = np.iinfo(type.lower())
    y = scale(x.wide - input_zp, np.int64(multiplier), np.int64(shift), double_round) + output_zp
    fields = {"multiplier": multiplier, "shift": shift, "input_zp": input_zp, "output_zp": output_zp}
    fields |= {"scale32": scale32, "double_round": double_round, "per_channel": len(shift) > 1}
    if g.release >= "0.80":
        fields |= {"input_unsigned": x.type[0] == "U", "output_unsigned": type[0] == "U"}
    return g.op("RESCALE", [x], type, y.clip(limits.min, limits.max), "Rescale", **fields)


def rescales(g):
    # Rounding once and twice differ on these.
    x = g.input("INT32", None, array=[[1, 3, -2], [-6, 5, 7]])
    g.output(*(rescale(g, x, "INT8", [1 << 30], [32], output_zp=9, double_round=twice) for twice in (False, True)))
    byte, word = g.input("INT8", [2, 3]), g.input("INT16", [2, 3])
    g.output(rescale(g, byte, "INT16", [2000000000, 1500000000, 1100000000], [25, 26, 27], input_zp=-7))
    g.output(rescale(g, word, "INT32", [30000], [12], scale32=False))
    g.output(rescale(g, byte, "UINT8", [1 << 30], [30], input_zp=-100, output_zp=131))
    g.output(rescale(g, g.input("UINT8", [6]), "INT8", [1 << 30], [30], input_zp=200, output_zp=3))
    g.output(rescale(g, word, "UINT16", [1 << 30], [30], output_zp=32768))
    g.output(rescale(g, g.input("UINT16", [6]), "INT16", [1 << 30], [30], input_zp=32768))


def shaped(g, op, x, y, **lists):
    """0.90 moved these lists from the attribute to operands."""
    if g.release < "0.90":
        return g.op(op, [x], x.type, y, op.title(), **lists)
    return g.op(op, [x, *(g.constant("SHAPE", values) for values in lists.values())], x.type, y, op.title(), **lists)


def pad(g, x, padding, value):
    is_real, amounts = x.array.dtype.kind == "f", np.ravel(padding).tolist()
    fields = {"pad_const_int": 0 if is_real else value, "pad_const_fp": g.real(value if is_real else 0)}
    inputs = [x] if g.release < "0.90" else [x, g.constant("SHAPE", amounts)]
    return g.op(
        "PAD", inputs, x.type, np.pad(x.array, padding, constant_values=value), "Pad", padding=amounts, **fields
    )


def layout(g):
    x, other, real = g.input("INT8", [2, 3, 4]), g.input("INT8", [2, 1, 4]), g.input("FP32", [1, 1])
    g.check("CONCAT", [x, other, x], "INT8", np.concatenate([x.array, other.array, x.array], 1), "Axis", axis=1)
    g.check("REVERSE", [x], "INT8", x.array[:, :, ::-1], "Axis", axis=2)
    g.check("TRANSPOSE", [x], "INT8", x.array.transpose(2, 0, 1), "Transpose", perms=[2, 0, 1])
    g.output(pad(g, x, [[0, 1], [2, 0], [0, 0]], -77), pad(g, real, [[1, 0], [0, 2]], 2.5))
    g.output(pad(g, g.input("BOOL", [2]), [[1, 1]], 1))
    g.output(shaped(g, "RESHAPE", x, x.array.reshape(4, 6), new_shape=[4, -1]))
    g.output(shaped(g, "SLICE", x, x.array[1:, :2, 1:], start=[1, 0, 1], size=[1, 2, 3]))
    g.output(shaped(g, "TILE", other, np.tile(other.array, [1, 3, 2]), multiples=[1, 3, 2]))
    indices, rows = g.constant("INT32", [[2], [0]]), np.arange(2)[:, None]
    g.check("GATHER", [x, indices], "INT8", x.array[rows, indices.array])
    y = x.array.copy()
    y[rows, indices.array] = other.array
    g.check("SCATTER", [x, indices, other], "INT8", y)


def resample(x, positions, unit, mode):
    """`positions` has those of the output's rows and of its columns, in the input's pixels times `unit`."""
    for axis, at in enumerate(positions, 1):
        before, fraction = (at // unit).astype(int), np.expand_dims(at % unit, tuple(range(1, 4 - axis)))
        first, second = (x.take(index.clip(0, x.shape[axis] - 1), axis) for index in (before, before + 1))
        nearest = np.where(2 * fraction >= unit, second, first)
        x = nearest if mode == "NEAREST" else first * (unit - fraction) + second * fraction
    return x


def resizes(g):
    for (type, wide), mode in itertools.product(
        [("INT8", "INT32"), ("INT16", "INT48"), ("FP32", "FP32")], ["NEAREST", "BILINEAR"]
    ):
        x, result = g.input(type, [1, 3, 4, 2]), wide if mode == "BILINEAR" else type
        sizes, strides, offsets = [6, 3], [4, 10], [-2, 1]  # in eighths
        y = resample(x.wide, [np.arange(n) * d + o for n, d, o in zip(sizes, strides, offsets, strict=True)], 8, mode)
        y = y / 64 if (type, mode) == ("FP32", "BILINEAR") else y
        if g.release >= "0.40":
            fields = {"scale": [8, 4, 8, 10], "offset": offsets, "border": [2, -3]}
        elif type == "FP32":
            fields = {"output_size": sizes, "stride_fp": [0.5, 1.25], "offset_fp": [-0.25, 0.125]}
        else:
            fields = {"output_size": sizes, "stride": strides, "offset": offsets, "shift": 3}
        g.check("RESIZE", [x], result, y, "Resize", mode=mode, **fields)
        if g.release < "0.40" and type == "FP32":  # strides that are no small fraction
            strides, offsets = np.float32([0.41234567, 1.3010203]), np.float32([0.0123456, -0.3000707])
            y = resample(
                x.wide, [np.arange(n) * d + o for n, d, o in zip(sizes, strides, offsets, strict=True)], 1, mode
            )
            fields = {"output_size": sizes, "stride_fp": strides.tolist(), "offset_fp": offsets.tolist()}
            g.check("RESIZE", [x], result, y, "Resize", mode=mode, **fields)


def control(g):
    x, limit = g.input("INT32", [3], -99, 99), g.input("INT32", None, array=4)
    for truth in (True, False):
        inputs = [g.input("BOOL", None, array=truth), x]
        y = x.wide + 7 if truth else x.wide - 7
        g.check("COND_IF", inputs, "INT32", y, "CondIf", then_branch="add", else_branch="sub")
    results = [g.declare("INT32", 0), g.declare("INT32", x.wide * 16)]
    g.operator("WHILE_LOOP", [limit, x], results, "WhileLoop", cond_branch="test", body_branch="double")
    g.output(*results)
    for op in ("ADD", "SUB"):
        g.begin_block(op.lower())
        g.check(op, [g.argument("INT32", x.array), g.constant("INT32", [7])], "INT32", x.array)
    g.begin_block("test")
    turns, _ = g.argument("INT32", 0), g.argument("INT32", x.array)
    g.check("GREATER", [turns, g.constant("INT32", 0)], "BOOL", False)
    g.begin_block("double")
    turns, value = g.argument("INT32", 0), g.argument("INT32", x.array)
    g.check("SUB", [turns, g.constant("INT32", 1)], "INT32", 0)
    g.check("ADD", [value, value], "INT32", x.array)


def variables(g):
    x = g.input("FP32", [2])
    named = {"variable_name": "total"} if g.release >= "0.80.1" else {}
    total = g.declare("FP32", [10, 20], has_data=True, variable=True, **named)
    y = g.op("ADD", [g.op("IDENTITY", [total], "FP32", total.array), x], "FP32", total.wide + x.wide)
    g.operator("IDENTITY", [y], [total])
    unranked = g.declare("FP32", 0, is_unranked=True)
    g.operator("ABS", [y], [unranked])
    g.check("FLOOR", [unranked], "FP32", np.floor(y.wide))


def shapes(g):
    x = g.input("INT8", [2, 3, 4])
    width = g.op("DIM", [x], "SHAPE", 4 if g.release < "0.90" else [4], "Axis", axis=2)
    if g.release < "0.90":
        g.output(width, g.constant("SHAPE", [-5, 1 << 40]))
        for op, number, result in [("ADD", 5, 9), ("MUL", 3, 27), ("SUB", 2, 25), ("INTDIV", 2, 12)]:
            width = g.op(op, [width, g.constant("SHAPE", number)], "SHAPE", result)
        return g.check("CONCAT", [g.constant("SHAPE", [2]), width], "SHAPE", [2, 12], "Axis", axis=0)
    for op, number, result in [("ADD", 5, 9), ("MUL", 3, 27), ("SUB", 2, 25), ("DIV", 2, 12)]:
        width = g.op(f"{op}_SHAPE", [width, g.constant("SHAPE", [number])], "SHAPE", [result])
    shape = g.op("CONCAT_SHAPE", [g.constant("SHAPE", [2]), width], "SHAPE", [2, 12])
    return g.check("RESHAPE", [x, shape], "INT8", x.array.reshape(2, 12))


def custom(g):
    """Nothing implements it, so it is only read."""
    names = ["identifier", "config"] if g.release < "0.80.1" else ["operator_name", "domain_name"]
    fields = {names[0]: "frobnicate", names[1]: "example", "implementation_attrs": [1, 0, 255]}
    g.check("CUSTOM", [g.input("INT8", [2])], "INT8", [0, 0], "Custom" if g.release >= "0.60" else None, **fields)


def ambiguous(g):
    """With no version number and no output shape, nothing says whether out_pad crops or pads."""
    x, w, b = g.input("FP32", [1, 2, 2, 1]), g.constant("FP32", np.ones([1, 2, 2, 1])), g.constant("FP32", [0])
    y = x.wide.repeat(2, 1).repeat(2, 2)
    y = y[:, 1:] if g.release < "0.40" else padded(y, [1, 0, 0, 0])
    g.check("TRANSPOSE_CONV2D", [x, w, b], "FP32", y, "TransposeConv", out_pad=[1, 0, 0, 0], stride=[2, 2])
    g.block["tensors"][-1]["shape"] = [1, -1, -1, 1]


RUNNABLE = [convolutions, depthwise, transposed, matrices, pools, reductions, binary, unary, tables, rescales]
RUNNABLE += [layout, resizes, control]
CASES = [(release, group) for release in RELEASES for group in RUNNABLE + [variables, shapes] * (release >= "0.80")]
OTHER_CASES = [(release, custom) for release in RELEASES] + [(release, ambiguous) for release in RELEASES[:2]]


def make(release, group):
    graph = OldGraph(release)
    group(graph)
    return graph
