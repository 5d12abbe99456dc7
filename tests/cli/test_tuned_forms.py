"""Forms that real models end in, or loop over: each must give NumPy's values without a slow or needless step."""

import json

import numpy as np
import pytest
from tosa_writer import Graph

RANDOM = np.random.default_rng(0)


@pytest.fixture
def run(tosart, outputs, save):
    """Runs a graph, and gives its outputs and its steps' kernels, none of which may be slow."""

    def run_graph(graph, results, *inputs):
        model = graph.save(save("model.tosa", b""), results)
        files = [save(f"x{index}.npy", array) for index, array in enumerate(inputs)]
        profile = json.loads(tosart("bench", model, *files, "--runs=1", "--profile", "--json").stdout)
        kernels = [step["kernel"] for step in profile["profile"]]
        assert not [kernel for kernel in kernels if kernel in ("reference", "guard") or "scalar" in kernel]
        return outputs(model, *files), kernels

    return run_graph


def integers(dtype, shape):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@pytest.mark.parametrize("length", [2, 21, 70])
def test_argmax_to_int64(run, length):
    x = integers("int8", (37, length)) // 16
    graph = Graph("1.1")
    index = graph.op("ARGMAX", [graph.input("x", "int8", x.shape)], "int64", [37], axis=1, nan_mode="PROPAGATE")
    (found,), _ = run(graph, [index], x)
    np.testing.assert_array_equal(found, x.argmax(1), strict=True)


@pytest.mark.parametrize(("source", "target"), [("int64", "int32"), ("int32", "int64")])
def test_casts_of_int64(run, source, target):
    x = integers(source, 2051)
    graph = Graph("1.1")
    (cast,), _ = run(graph, [graph.op("CAST", [graph.input("x", source, x.shape)], target, x.shape)], x)
    np.testing.assert_array_equal(cast, x.astype(target), strict=True)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_a_column_sum_reads_narrow_elements(run, dtype):
    x = integers(dtype, (2, 50, 77))
    graph = Graph()
    wide = graph.op("CAST", [graph.input("x", dtype, x.shape)], "int32", x.shape)
    (sums,), kernels = run(graph, [graph.op("REDUCE_SUM", [wide], "int32", [2, 1, 77], axis=1)], x)
    np.testing.assert_array_equal(sums, x.sum(1, keepdims=True))
    assert kernels == ["reduce_columns"]


def test_a_column_sum_takes_off_the_zero_point(run):
    x = integers("int8", (50, 77))
    graph = Graph()
    parameters = [("int32", [2**30]), ("int8", [30]), ("int8", [-7]), ("int32", [0])]
    operands = [graph.input("x", "int8", x.shape), *(graph.const(t, np.array(v, t)) for t, v in parameters)]
    flags = dict.fromkeys(["per_channel", "input_unsigned", "output_unsigned"], False)
    wide = graph.op("RESCALE", operands, "int32", x.shape, scale32=True, rounding_mode="SINGLE_ROUND", **flags)
    (sums,), kernels = run(graph, [graph.op("REDUCE_SUM", [wide], "int32", [1, 77], axis=0)], x)
    np.testing.assert_array_equal(sums, (x.astype(int) + 7).sum(0, keepdims=True))
    assert kernels == ["reduce_columns"]


@pytest.mark.parametrize(("shape", "dtype"), [((100, 3), "int8"), ((3, 100), "int8"), ((3, 100), "int32")])
def test_a_reversed_last_axis(run, shape, dtype):
    x = integers(dtype, shape)
    graph = Graph()
    (flipped,), _ = run(graph, [graph.op("REVERSE", [graph.input("x", dtype, shape)], dtype, shape, axis=1)], x)
    np.testing.assert_array_equal(flipped, x[:, ::-1])


@pytest.mark.parametrize("rows", [5, 8, 15])
def test_a_transposition_to_short_rows(run, rows):
    x = integers("int8", (rows, 300))
    graph = Graph()
    result = graph.op("TRANSPOSE", [graph.input("x", "int8", x.shape)], "int8", [300, rows], perms=[1, 0])
    np.testing.assert_array_equal(run(graph, [result], x)[0][0], x.T)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_a_concatenation_of_single_channels(run, count):
    parts = [integers("int32", (5, 9, 1)) for _ in range(count)]
    graph = Graph()
    names = [graph.input(f"x{index}", "int32", part.shape) for index, part in enumerate(parts)]
    (joined,), _ = run(graph, [graph.op("CONCAT", names, "int32", [5, 9, count], axis=2)], *parts)
    np.testing.assert_array_equal(joined, np.concatenate(parts, axis=2))


@pytest.mark.parametrize("rows", [1, 3])
def test_a_row_gather(run, rows):
    table, indices = integers("int8", (2, 9, 8)), np.int32([[0, 6, 2], [5, 5, 1]])
    graph = Graph("1.1")
    operands = [graph.input("table", "int8", table.shape), graph.input("indices", "int32", indices.shape)]
    result = graph.op("ROW_GATHER", [*operands, graph.const("int32", np.int32([rows]))], "int8", [2, 3 * rows, 8])
    each = (indices[..., None] + np.arange(rows)).reshape(2, -1, 1)
    np.testing.assert_array_equal(run(graph, [result], table, indices)[0][0], np.take_along_axis(table, each, 1))


@pytest.mark.parametrize("shape", [(1, 1, 1), (11, 1, 512), (3, 8, 16), (2, 32, 2)])
@pytest.mark.parametrize("form", ["real", "forward", "inverse"])
def test_fourier_transforms(run, tosart, save, tmp_path, shape, form):
    parts = RANDOM.normal(size=(1 if form == "real" else 2, *shape)).astype(np.float32)
    graph = Graph()
    inputs = [graph.input(f"x{index}", "fp32", shape) for index in range(len(parts))]
    if form == "real":
        expected, fields = np.fft.rfft2(parts[0]), {}
    else:
        values, fields = parts[0] + 1j * parts[1], {"inverse": form == "inverse"}
        expected = np.fft.ifft2(values, norm="forward") if form == "inverse" else np.fft.fft2(values)
    results = [graph.tensor(name, "fp32", expected.shape) for name in ("real", "imaginary")]
    graph.node("RFFT2D" if form == "real" else "FFT2D", inputs, results, local_bound=False, **fields)
    (real, imaginary), _ = run(graph, results, *parts)
    np.testing.assert_allclose(real + 1j * imaginary, expected, atol=1e-4)
    for special in (0, np.inf):
        parts[-1].flat[-1] = special
        tosart("run", tmp_path / "model.tosa", *(save(f"x{i}.npy", part) for i, part in enumerate(parts)), "--check")


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_scatter_copies_its_table_only_if_that_is_still_needed(run, is_kept):
    table, update = integers("int8", (1, 9, 8)), integers("int8", (1, 1, 8))
    graph = Graph()
    given = graph.input("table", "int8", table.shape)
    operands = [given, graph.const("int32", np.int32([[4]])), graph.input("update", "int8", update.shape)]
    result = graph.op("SCATTER", operands, "int8", table.shape)
    arrays, kernels = run(graph, [result, given] if is_kept else [result], table, update)
    np.testing.assert_array_equal(arrays[0], np.concatenate([table[:, :4], update, table[:, 5:]], axis=1))
    assert kernels == (["copy", "scatter_rows"] if is_kept else ["scatter_rows"])
    if is_kept:
        np.testing.assert_array_equal(arrays[1], table)


def test_bilinear_int16_is_one_vector_step(tosart, outputs, shared):
    case = shared / "data/reports/int16-resize"
    arguments = [case / "model.tosa", case / "input-0.npy"]
    np.testing.assert_array_equal(outputs(*arguments)[0], np.load(case / "expected-0.npy"))
    shown = tosart("bench", *arguments, "--runs=1", "--profile").stdout
    assert "RESIZE+RESCALE" in shown
    assert "scalar" not in shown
