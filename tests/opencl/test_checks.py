"""REQUIREs that the kernels test. `make test-opencl` tries every kind, in random graphs."""

import numpy as np
import pytest
from tosa_writer import Graph

UNTUNED = ("--device=opencl", "--tune=off")
MOST, LEAST = 2**31 - 1, -(2**31)
LENGTH = 21


def arithmetic(graph):
    """One kernel, in which a wrong sum would go on to break the division too."""
    a, b, c, d = (graph.input(name, "int32", [1, LENGTH]) for name in "abcd")
    total = graph.op("ADD", [a, b], "int32", [1, LENGTH], name="total")
    quotient = graph.op("INTDIV", [total, c], "int32", [1, LENGTH], name="quotient")
    shifted = graph.op("ARITHMETIC_RIGHT_SHIFT", [quotient, d], "int32", [1, LENGTH], name="shifted", round=False)
    return [graph.op("REDUCE_SUM", [shifted], "int32", [1, 1], name="row", axis=1)]


def rescale(graph, value, shape, multiplier, shift, input_type, **fields):
    parameters = [multiplier, graph.const("int8", [shift]), graph.const(input_type, [0]), graph.const("int32", [0])]
    return graph.op(
        "RESCALE",
        [value, *parameters],
        "int32",
        shape,
        name="scaled",
        rounding_mode="SINGLE_ROUND",
        per_channel=False,
        input_unsigned=False,
        output_unsigned=False,
        **fields,
    )


def scaling(graph):
    shape = [1, LENGTH]
    a, b, c, d = (graph.input(name, "int32", shape) for name in "abcd")
    difference = graph.op("SUB", [a, b], "int32", shape, name="difference")
    size = graph.op("ABS", [difference], "int32", shape, name="size")
    product = graph.op("MUL", [size, c, graph.const("int8", [1])], "int32", shape, name="product")
    larger = graph.op("MAXIMUM", [product, d], "int32", shape, nan_mode="PROPAGATE")
    return [rescale(graph, larger, shape, graph.const("int32", [2**30]), 28, "int32", scale32=True)]


def wide_sums(graph):
    zeros = [graph.const("int16", [0])] * 2
    operands = [graph.input("a", "int16", [1, 1, 2]), graph.const("int16", np.full([1, 2, 3], 30000)), *zeros]
    sums = graph.op("MATMUL", operands, "int48", [1, 1, 3])
    return [rescale(graph, sums, [1, 1, 3], graph.const("int16", [2**14]), 12, "int48", scale32=False)]


def indexed(graph):
    table = graph.const("int32", np.arange(8).reshape(1, 4, 2))
    rows = graph.op("GATHER", [table, graph.input("a", "int32", [1, 3])], "int32", [1, 3, 2], name="rows")
    return [graph.op("SCATTER", [table, graph.input("b", "int32", [1, 3]), rows], "int32", [1, 4, 2], name="updated")]


def rounding(graph):
    return [graph.op("CAST", [graph.input("a", "fp32", [3])], "int8", [3], name="whole")]


@pytest.fixture
def run(tosart, spy, tmp_path):
    def outcome(build, inputs, *flags, code=0):
        graph = Graph()
        model = graph.save(tmp_path / "model.tosa", build(graph))
        files = [tmp_path / f"{i}.npy" for i in range(len(inputs))]
        for file, values in zip(files, inputs, strict=True):
            np.save(file, values)
        said = tosart("run", model, *files, *UNTUNED, *flags, "-o", tmp_path / "out", code=code, env=spy).stderr
        return said, None if code else np.load(tmp_path / "out" / "output-0.npy")

    return outcome


def operands(**last):
    """Harmless ones, but for those given, which end in these values."""
    arrays = {name: np.full((1, LENGTH), value, np.int32) for name, value in zip("abcd", (0, 0, 1, 0), strict=True)}
    for name, values in last.items():
        arrays[name][0, -len(values) :] = values
    return list(arrays.values())


def test_values_at_the_edge_pass_and_the_host_waits_once(run):
    inputs = operands(a=[LEAST, MOST - 1, MOST], b=[0, 1, 0])
    assert run(arithmetic, inputs)[1] == MOST - 1
    assert run(arithmetic, inputs)[0].count("spy: clFinish") == 1


@pytest.mark.parametrize(
    ("model", "last", "words"),
    [
        (arithmetic, {"a": [MOST], "b": [1], "c": [-1]}, ["ADD 'total'", "2147483648"]),
        (arithmetic, {"c": [0]}, ["INTDIV 'quotient'", "0"]),
        (arithmetic, {"d": [32]}, ["ARITHMETIC_RIGHT_SHIFT 'shifted'", "32"]),
        (arithmetic, {"a": [LEAST, LEAST, -5]}, ["REDUCE_SUM 'row'", "-4294967301"]),
        (scaling, {"a": [LEAST], "b": [1]}, ["SUB 'difference'", "-2147483649"]),
        (scaling, {"a": [LEAST]}, ["ABS 'size'", "2147483648"]),
        (scaling, {"a": [2**20], "c": [2**12]}, ["MUL 'product'", "2147483648"]),
        (scaling, {"d": [2**29]}, ["RESCALE 'scaled'", "536870912"]),
    ],
)
def test_the_first_broken_requirement_is_named(run, model, last, words):
    said, _ = run(model, operands(**last), code=1)
    assert all(word in said for word in words), said


def test_a_rescale_of_wide_sums(run):
    np.testing.assert_array_equal(run(wide_sums, [np.int16([[[8000, 9000]]])])[1], np.full([1, 1, 3], 17000 * 120000))
    assert "RESCALE 'scaled'" in run(wide_sums, [np.int16([[[9000, 9000]]])], code=1)[0]


def test_wide_sums_with_two_readers_stay_on_the_device(run):
    def both(graph):
        zeros = [graph.const("int16", [0])] * 2
        operands = [graph.input("a", "int16", [1, 1, 2]), graph.const("int16", np.full([1, 2, 3], 30000)), *zeros]
        sums = graph.op("MATMUL", operands, "int48", [1, 1, 3])
        return [rescale(graph, sums, [1, 1, 3], graph.const("int16", [2**14]), 12, "int48", scale32=False), sums]

    said, scaled = run(both, [np.int16([[[-8000, -9000]]])])
    np.testing.assert_array_equal(scaled, np.full([1, 1, 3], -17000 * 120000))
    assert said.count("spy: clEnqueueNDRangeKernel") == 2 * 2  # in a trial, and in the run
    assert "RESCALE 'scaled'" in run(both, [np.int16([[[9000, 9000]]])], code=1)[0]


def test_a_batch_names_the_first_sample_that_fails(run):
    inputs = [np.stack([array] * 200) for array in operands()]
    inputs[2][[150, 131], 0, 0] = 0
    inputs[3][140, 0, 0] = 32
    said, _ = run(arithmetic, inputs, "--batch", code=1)
    assert "sample 131" in said and "INTDIV 'quotient'" in said


def test_each_sample_of_a_batch_has_its_own_indices(run):
    places = np.int32([np.random.default_rng(seed).permutation(4)[:3] for seed in range(70)])
    said, updated = run(indexed, [np.int32([[3, 0, 1]]), places], "--batch")
    expected = np.tile(np.arange(8).reshape(4, 2), (70, 1, 1))
    expected[np.arange(70)[:, None], places] = [[6, 7], [0, 1], [2, 3]]
    np.testing.assert_array_equal(updated[:, 0], expected)
    assert said.count("spy: clEnqueueNDRangeKernel") < 20


def test_indices(run):
    right = np.int32([[3, 0, 1]])
    np.testing.assert_array_equal(run(indexed, [right, right[:, ::-1]])[1], [[[0, 1], [6, 7], [4, 5], [2, 3]]])
    for inputs, words in [
        ([np.int32([[0, 1000, 1]]), right], ["GATHER 'rows'", "1000"]),
        ([right, np.int32([[0, 1, -7]])], ["SCATTER 'updated'", "-7"]),
        ([right, np.int32([[2, 1, 2]])], ["SCATTER 'updated'", "2"]),
    ]:
        said, _ = run(indexed, inputs, code=1)
        assert all(word in said for word in words), said


def test_a_nan_is_no_integer(run):
    np.testing.assert_array_equal(run(rounding, [np.float32([np.inf, 2.5, -1e9])])[1], [127, 2, -128])
    assert "CAST 'whole'" in run(rounding, [np.float32([1, np.nan, 2])], code=1)[0]


def test_a_fault_is_forgotten_and_the_callers_float_mode_is_ignored(python, tmp_path):
    graph = Graph()
    total = graph.op("ADD", [graph.input("x", "fp32", [3]), graph.const("fp32", [2**-30])], "fp32", [3])
    model = graph.save(tmp_path / "model.tosa", [total, graph.op("CAST", [total], "int8", [3])])
    script = """
        import ctypes, platform, sys
        import numpy as np
        import tosart

        good, bad = np.float32([1, 2, 3]), np.float32([1, np.nan, 3])
        upward = 0x800 if platform.machine() == "x86_64" else 0x400000
        assert ctypes.CDLL("libm.so.6").fesetround(upward) == 0
        model = tosart.load(sys.argv[1], "opencl", tune="off", cache="")
        try:
            model.run(bad)
        except tosart.UnpredictableError:
            print([output.tolist() for output in model.run(good)])
        try:
            list(model.map([good] * 70 + [bad, good, bad]))
        except tosart.UnpredictableError as error:
            print(str(error).split(":")[0])
    """
    assert python(script, model).splitlines() == ["[[1.0, 2.0, 3.0], [1, 2, 3]]", "sample 70"]


def test_outputs_may_replace_inputs(python, tmp_path):
    """A batch that fails runs again from its inputs, and a constant output must wait until they are read."""
    graph, size = Graph(), 1 << 16
    x = graph.input("x", "int32", [size])
    results = [graph.op("ADD", [x, graph.const("int32", [1])], "int32", [size]), graph.const("int32", np.full(size, 7))]
    script = f"""
        import sys, numpy as np, tosart
        model = tosart.load(sys.argv[1], "opencl", tune="off")
        for _ in range(200):
            x, y = np.zeros((2, {size}), np.int32)
            model.run(x, out=[y, x])
            assert (y == 1).all() and (x == 7).all()
        samples = np.zeros((3, {size}), np.int32)
        samples[1, 5] = {MOST}
        try:
            model._prepared(()).new_context(1).run_stacks([samples, samples, np.empty_like(samples)], 3)
        except tosart.UnpredictableError:
            print(samples[0, 0])
    """
    assert python(script, graph.save(tmp_path / "model.tosa", results)).split() == ["1"]
