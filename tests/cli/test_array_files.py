"""Arrays as NumPy really saves them, read by a model that passes them on."""

import io
import subprocess

import ml_dtypes
import numpy as np
import pytest
import small_models
from numpy.testing import assert_array_equal

VALUES = np.arange(-11, 13).reshape(2, 3, 4)
NUMPY_TYPES = {"bool": "?", "int8": "i1", "int16": "i2", "int32": "i4", "fp16": "f2", "fp32": "f4"}


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.fixture
def identity(save):
    return lambda dtype, shape=VALUES.shape: save("m.tosa", small_models.identity(dtype, shape))


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
def test_formats_and_orders(outputs, identity, save, dtype):
    model, expected = identity(dtype), VALUES.astype(NUMPY_TYPES[dtype])
    for version, byte_order, order in [(1, "<", "F"), (1, ">", "C"), (2, "<", "C"), (3, ">", "F")]:
        array = expected.astype(expected.dtype.newbyteorder(byte_order), order=order)
        assert_array_equal(outputs(model, save("x.npy", npy_bytes(array, (version, 0))))[0], expected, strict=True)


@pytest.mark.parametrize("stored", ["<i2", ">i4", "<i8", "<u2", ">u4", "<u8"])
def test_other_integers_are_taken_where_they_fit(tosart, outputs, identity, save, stored):
    model = identity("int8", [2])
    assert_array_equal(outputs(model, save("x.npy", np.array([0, 127], stored)))[0], np.int8([0, 127]), strict=True)
    message = tosart("run", model, save("x.npy", np.array([0, 128], stored)), code=2).stderr
    assert "'x' expects int8, but element 1 of the" in message and "array is 128, which does not fit" in message


def test_scalars(outputs, identity, save):
    for shape in ([], [1]):
        [y] = outputs(identity("fp32", shape), save("x.npy", np.float32(2.5)))
        assert_array_equal(y, np.full(shape, 2.5, np.float32), strict=True)


def test_bfloat16_comes_as_itself_or_as_exact_float32(tosart, outputs, identity, save):
    model, values = identity("bf16", [2]), np.array([1.5, -3], ml_dtypes.bfloat16)
    for array in (values, values.view(np.uint16), values.astype(np.float32)):
        assert outputs(model, save("x.npy", array))[0].tobytes() == values.tobytes()
    assert "does not fit" in tosart("run", model, save("x.npy", np.float32([1, 0.1])), code=2).stderr


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
def test_npz(tosart, outputs, save, tmp_path, savez):
    model, path = save("m.tosa", small_models.binary()), tmp_path / "my inputs.npz"
    a, b = np.int32(VALUES[:, :, 0]), np.asfortranarray(VALUES[:, :, 1] * 3)
    for positional, named in [([a, b], {}), ([], {"b/0": b, "a": a}), ([b], {"a": a})]:
        savez(path, *positional, **named)
        assert_array_equal(outputs(model, path)[0], a - b)
    savez(path, a=a, labels=b)
    message = tosart("run", model, path, code=2).stderr
    assert "[labels] is left out" in message and "expects 2 inputs, but 1 was given" in message


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_never_misread(tosart, identity, save, savez):
    file = io.BytesIO()
    savez(file, np.int32(VALUES))
    whole, model = file.getvalue(), identity("int32")
    expected = tosart("run", model, save("x.npz", whole)).stdout
    for at in range(0, len(whole), 7):
        flipped = whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :]
        result = tosart("run", model, save("x.npz", flipped), code=None)
        assert result.stdout == expected or (result.returncode == 2 and "x.npz" in result.stderr), result.stderr
    assert "cut short" in tosart("run", model, save("x.npz", whole[:-30]), code=2).stderr


def test_an_array_may_come_through_a_pipe(outputs, identity, save):
    array = np.arange(50_000, dtype=np.int32)
    with subprocess.Popen(["cat", save("x.npy", array)], stdout=subprocess.PIPE) as writer:
        assert_array_equal(outputs(identity("int32", array.shape), "/dev/stdin", stdin=writer.stdout)[0], array)


def test_a_batch_in_fortran_order(outputs, identity, save):
    array = np.asfortranarray(VALUES.astype(">i4"))
    assert_array_equal(outputs(identity("int32", [3, 4]), save("x.npy", array), "--batch")[0], VALUES)


GOOD = npy_bytes(np.float32(VALUES))
REFUSED = {
    "expects fp32, but the array is float64; convert it with array.astype(numpy.float32)": np.float64(VALUES),
    "expects fp32, but the array is int64": VALUES,
    "holds '<c8', and a tensor needs plain numbers": np.complex64(VALUES),
    "holds '<U3'": np.array(["cat"]),
    "holds '|O'": np.array([None]),
    "holds 'records'": np.zeros(2, [("a", "f4")]),
    "not a .npy file: it is empty": b"",
    "not a .npy file; numpy.save writes one": b"1.0, 2.0, 3.0\r\n4.0, 5.0, 6.0\r\n",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "cut short within its .npy header": GOOD[:40],
    "cut short: 95 bytes of data are too few for float32 [2, 3, 4]": GOOD[:-1],
    "too few for float32 [4611686018427387904, 4]": GOOD.replace(
        b"(2, 3, 4), }" + b" " * 15, b"(4611686018427387904, 4), }"
    ),
    "header is damaged": GOOD.replace(b"shape", b"shope"),
    "format 4.0 is not one of 1.0 to 3.0": GOOD.replace(b"NUMPY\x01", b"NUMPY\x04"),
}


@pytest.mark.parametrize("expected", REFUSED)
def test_refusals_name_the_file_and_the_cause(tosart, identity, save, expected):
    message = tosart("run", identity("fp32"), save("x.npy", REFUSED[expected]), code=2).stderr
    assert "x.npy: " in message and expected in message
