"""What goes into a run and comes out of it: names, .npz files, out=, unsigned values, statistics and comparison."""

import ml_dtypes
import numpy as np
import pytest
import small_models
import tosart

A = np.arange(6, dtype=np.int32).reshape(2, 3) * 7
B = np.int32([[1, -2, 3], [40, 50, -60]])


def adder(*names):
    b = tosart.Builder()
    b.output(b.op("ADD", [b.input(name, "int32", [2, 3]) for name in names], "int32", [2, 3]))
    return b.build()


@pytest.mark.parametrize("make", [np.zeros_like, lambda a: np.zeros_like(a, order="F")], ids=["row-major", "fortran"])
def test_out_is_filled_and_returned(make):
    model = tosart.load(small_models.binary())
    for as_list in (False, True, False):
        target = make(A)
        (y,) = model.run(A, B, out=[target] if as_list else target)
        assert y is target and (y == A - B).all()


def test_out_may_be_an_input():
    b = tosart.Builder()
    b.output(b.op("REVERSE", [b.input("x", "int32", [999])], "int32", [999], axis=0))
    model, x = b.build(), np.arange(1000, dtype=np.int32)
    for source, target in ((x[1:], x[1:]), (x[1:], x[:-1]), (x[:-1], x[1:])):
        expected = source[::-1].tolist()
        assert model.run(source, out=target)[0].tolist() == expected


@pytest.mark.parametrize(
    "out, message",
    [
        ([], "expected 1 arrays, given 0"),
        (np.zeros((1, 2)), r"is float32 \[1, 2\], but the array is float64"),
        (np.zeros(2, np.float32), r"the array is float32 \[2\]"),
        (np.frombuffer(bytes(8), np.float32).reshape(1, 2), "writable"),
        ([[0.0, 0.0]], "writable NumPy array"),
    ],
)
def test_a_wrong_out_is_refused_before_the_run(out, message):
    model, x = tosart.load(small_models.accumulator()), np.float32([[1, 2]])
    model.run(x)
    with pytest.raises(tosart.InvalidArgumentError, match=message):
        model.run(x, out=out)
    assert model.variables["total"].tolist() == [[11, 22]]


def test_inputs_may_have_the_names_of_options():
    model, target = adder("real", "out"), np.zeros_like(A)
    np.testing.assert_array_equal(model.run(real=A, out=B), [A + B])
    np.testing.assert_array_equal(model.run(A, out=B), [A + B])
    assert model.run(A, B, out=target)[0] is target and (target == A + B).all()
    np.testing.assert_array_equal(model.trace("real", real=A, out=B)["real"], A)


def test_many_named_inputs():
    b = tosart.Builder()
    b.output(*(b.input(f"x{i}", "int32", [1]) for i in range(3000)))
    outputs = b.build().run({f"x{i}": np.int32([i]) for i in reversed(range(3000))})
    assert np.concatenate(outputs).tolist() == list(range(3000))


def test_npz_files(tmp_path):
    def saved(*arrays, **named):
        np.savez(tmp_path / "saved.npz", *arrays, **named)
        return np.load(tmp_path / "saved.npz")

    model = tosart.load(small_models.binary())
    np.testing.assert_array_equal(model.run(saved(**{"b/0": B, "a": A, "notes": np.array([{}])})), [A - B])
    np.testing.assert_array_equal(model.run(saved(A, B)), [A - B])
    assert tosart.load(small_models.add_constant(1)).run(saved(image=[1, 2, 3]))[0].tolist() == [2, 3, 4]
    with pytest.raises(tosart.InvalidArgumentError, match=r"nothing for input 'b/0'; it has \['a', 'b'\]"):
        model.run(saved(a=A, b=B))


def test_float32_for_bf16_is_taken_where_it_is_exact():
    (y,) = tosart.load(small_models.identity("bf16", [2])).run(np.float32([1.5, -256]))
    assert y.dtype == ml_dtypes.bfloat16 and y.tolist() == [1.5, -256]


def test_a_size_of_0_is_refused_by_its_cause():
    with pytest.raises(tosart.InvalidArgumentError, match="axis 0 has size 0"):
        tosart.load(small_models.identity("int8", [-1, 2])).run(np.zeros((0, 2), np.int8))


def test_a_dark_uint8_picture_is_refused_too(digits):
    with pytest.raises(tosart.InvalidArgumentError, match="zero point"):
        tosart.load(digits / "model.tosa").run(np.zeros((1, 8, 8, 1), np.uint8))


def test_unsigned_inputs_and_outputs():
    b = tosart.Builder()
    scaling = [b.constant([1 << 30], "int32"), b.constant([30], "int8"), b.constant([0], "int8")]
    flags = {"scale32": True, "rounding_mode": "SINGLE_ROUND"}
    zero = b.constant([0], "int16")
    wide = b.op("RESCALE", [b.input("x", "int8", [2]), *scaling, zero], "int16", [2], input_unsigned=True, **flags)
    operands = [wide, *scaling[:2], zero, scaling[2]]
    b.output(wide, b.op("RESCALE", operands, "int8", [2], "y", output_unsigned=True, **flags))
    model, x = b.build(), np.uint8([3, 200])
    assert [info.is_unsigned for info in model.inputs + model.outputs] == [True, False, True]
    assert "'y': uint8[2]" in repr(model)
    assert [y.tolist() for y in model.run(x)] == [[3, 200], [3, -56]]
    for y in (
        model.run(x, unsigned=True)[1],
        next(model.map([x], unsigned=True))[1],
        model.trace("y", x, unsigned=True)["y"],
    ):
        np.testing.assert_array_equal(y, x, strict=True)
    with pytest.raises(tosart.InvalidArgumentError, match="no scale for 'y'|no scale for '%"):
        model.run(x, real=True)


def test_stats():
    samples = np.int32([[1, 5, 9, -2], [100, 0, 0, 0]])
    model = tosart.load(small_models.chain())
    found = model.stats(samples, histograms=True)
    assert list(found) == ["x", "layer/moved", "layer/size[0]", "y"]
    y, values = found["y"], abs(samples - 5) + samples
    assert (y.producer, y.count, y.min, y.max, y.mean, y.headroom_bits) == ("ADD", 8, 5, 195, values.mean(), 23)
    assert y.histogram.counts.tolist() == np.histogram(values, y.histogram.edges)[0].tolist()
    assert model.stats(samples[0], "x")["x"].max == 9


def test_stats_carry_variables_and_then_put_them_back():
    model = tosart.load(small_models.accumulator())
    model.prepare([1, 2])
    found = model.stats([np.float32([[1, 2]]), np.float32([[np.nan, 2]])], "y")["y"]
    assert (found.min, found.max, found.nans) == (11, 24, 1)
    assert model.variables["total"].tolist() == [[10, 20]]


def test_compare():
    a, b = np.float32([[1, 2], [3, 4]]), np.float32([[1, 2.25], [3.5, 4]])
    found = tosart.compare(a, np.asfortranarray(b))
    assert (found.matches, found.differing, found.first_at, found.first_values) == (False, 2, (0, 1), (2, 2.25))
    assert (found.largest_error, found.largest_at) == (0.5, (1, 0))
    assert found.sqnr == pytest.approx(10 * np.log10((a**2).sum() / ((a - b) ** 2).sum()))
    assert tosart.compare(a, b, tolerance=0.125).matches
    with pytest.raises(tosart.InvalidArgumentError, match="tolerance"):
        tosart.compare(a, b, tolerance=float("nan"))
    assert tosart.compare(a, np.int8([[3, 5], [7, 9]]), scale=0.5, zero_point=1).matches
    assert tosart.compare(a, a.astype(ml_dtypes.bfloat16)).matches
    assert tosart.compare([2**60], [2**60 + 1]).first_values == (2**60, 2**60 + 1)
    with pytest.raises(tosart.InvalidArgumentError, match="shapes"):
        tosart.compare(a, a.ravel())
