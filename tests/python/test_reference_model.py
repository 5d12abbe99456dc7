"""The drop-in is compared with Arm's own module."""

import ctypes
import inspect
import re

import numpy as np
import pytest
import small_models
from tosa_tools import tosa_reference_model as arm_model
from tosart import reference_model

ONES = np.ones((2, 3), np.int32)
BITS = np.arange(1, 7).reshape(2, 3)


def outcome(module, data, inputs, **options):
    try:
        outputs, status = module.run(data, inputs, **options)
    except ValueError as error:
        return re.match("[^.:]*", str(error))[0]
    return status.name, int(status), [(array.dtype, array.shape, array.tobytes()) for array in outputs]


def test_has_the_same_arguments():
    theirs = re.findall(r"(\w+): [^,=]+(?:= ([^,)]+))?", arm_model.run.__doc__.splitlines()[0])
    ours = inspect.signature(reference_model.run).parameters
    assert list(ours) == [name for name, _ in theirs]
    assert [repr(ours[name].default) for name, default in theirs if default] == [d for _, d in theirs if d]


@pytest.mark.parametrize(
    "data, inputs, options",
    [
        (small_models.binary(), [BITS.astype(np.int32), ONES], {"initialize_variable_tensor_from_numpy": True}),
        (small_models.binary(), [np.asfortranarray(BITS, np.int32), ONES.ravel()], {"tosa_level": "EIGHTK"}),
        (small_models.binary(), [ONES * -(2**31), ONES], {}),
        (small_models.binary(), [ONES], {}),
        (small_models.binary(), [ONES, ONES[0]], {}),
        (small_models.binary(), [ONES, ONES], {"tosa_level": "8k"}),
        (small_models.binary(result_shape=(2, 4)), [ONES, ONES], {}),
        (small_models.binary(shape=[1] * 7), [ONES[0, :1]] * 2, {"tosa_level": "EIGHTK"}),
        (b"not a model" * 9, [], {}),
        (small_models.identity("bool", [2, 3]), [BITS > 2], {}),
        (small_models.identity("int8", [2, 3]), [(BITS * 40).astype(np.uint8)], {}),
        (small_models.identity("fp32", []), [np.float32([2.5])], {}),
        (small_models.binary("ADD", "bf16"), [(BITS + 0x3F80).astype(np.uint16)] * 2, {}),
        (small_models.identity("fp8e4m3", [2, 3]), [BITS.astype(np.uint8)], {}),
        (small_models.identity("fp8e5m2", [2, 3]), [BITS.astype(np.uint8)], {}),
    ],
    ids=lambda value: "",
)
def test_gives_what_arms_module_gives(monkeypatch, data, inputs, options):
    monkeypatch.setenv("PATH", "")  # Arm's model would start gdb
    assert outcome(reference_model, data, inputs, **options) == outcome(arm_model, data, inputs, **options)


def test_a_trained_model(digits):
    data, inputs = (digits / "model.tosa").read_bytes(), [np.load(digits / "image.npy")]
    assert outcome(reference_model, data, inputs) == outcome(arm_model, data, inputs)


def test_uint8_arrays(shared):
    folder = shared / "data/reports/uint8-input"
    data, inputs = (folder / "model.tosa").read_bytes(), [np.load(folder / "input-0.npy")]
    assert outcome(reference_model, data, inputs) == outcome(arm_model, data, inputs)
    (y,), _ = reference_model.run(small_models.identity("int8", [-1]), [np.uint8([3, 200])])
    assert y.tolist() == [3, -56]


def test_variables_of_a_wake_word_model(shared):
    folder = shared / "data/reports/variable-names"
    data, inputs = (folder / "model.tosa").read_bytes(), [np.load(folder / "input-0.npy")]
    assert outcome(reference_model, data, inputs) == outcome(arm_model, data, inputs)


@pytest.mark.parametrize("order", ["ours.install(); import {0}", "import {0}; ours.install()"])
def test_executorch_needs_no_program_to_infer_shapes(python, tmp_path, order):
    """A mock of the module. tests/installed runs the real one."""
    folder = tmp_path / "executorch/backends/arm/test"
    folder.mkdir(parents=True)
    (folder / "runner_utils.py").write_text("class TosaReferenceModelDispatch: _run_infer_shapes = lambda *_: 'theirs'")
    script = f"""
        import sys, tosart.reference_model as ours
        sys.path.insert(0, sys.argv[1])
        {order.format("executorch.backends.arm.test.runner_utils as utils")}
        print(utils.TosaReferenceModelDispatch()._run_infer_shapes("model", [], (), "."))
        ours.uninstall()
        print(utils.TosaReferenceModelDispatch()._run_infer_shapes("model", [], (), "."))
    """
    assert python(script, tmp_path).split() == ["model", "theirs"]


def test_precise_mode():
    a, b = np.float32([1]), np.float32([2**-40])
    (y,), _ = reference_model.run(small_models.binary("ADD", "fp32", [1]), [a, b], precise_mode=1)
    assert y.dtype == np.float64 and y[0] == 1 + 2**-40


@pytest.mark.parametrize("from_numpy", [0, 1])
def test_variables_start_from_their_initial_values(from_numpy):
    for _ in range(2):
        data, inputs = small_models.accumulator(), [np.float32([[1, 2]])]
        (y,), _ = reference_model.run(data, inputs, initialize_variable_tensor_from_numpy=from_numpy)
        assert y.tolist() == [[11, 22]]


def test_the_cache_is_bounded_and_never_serves_another_model():
    buffer = bytearray(small_models.add_constant(0))
    for value in [*range(40), 0, 39]:
        buffer[:] = small_models.add_constant(value)  # the same object, address and length
        assert reference_model.run(buffer, [np.int32([0, 1, 2])])[0][0].tolist() == [value, value + 1, value + 2]
    kept = list(reference_model._cache.models)
    assert len(kept) == reference_model.KEPT_MODELS
    reference_model.run(small_models.add_constant(39), [np.int32([0, 1, 2])])
    assert reference_model._cache.models == kept


@pytest.mark.parametrize("before", ["", "import tosa_tools.tosa_reference_model", "hide_arms_tools()"])
def test_install(python, before):
    script = f"""
        import sys, tosart.reference_model as ours
        def hide_arms_tools():
            sys.path[:] = [folder for folder in sys.path if "site-packages" not in folder]
        {before}
        ours.install()
        ours.install()
        import tosa_reference_model, tosa_tools.tosa_reference_model as new_name
        from tosa_tools import tosa_reference_model as from_package
        assert tosa_reference_model is new_name is from_package is ours
        if {"hide" not in before}:
            import tosa_tools.tosa_serializer
            ours.uninstall()
            from tosa_tools import tosa_reference_model as theirs
            assert theirs is not ours and theirs.run
    """
    python(script)


@pytest.fixture(autouse=True)
def flush_what_arms_module_prints():
    """Otherwise it appears after pytest's summary, errors and all."""
    yield
    ctypes.CDLL(None).fflush(None)


@pytest.mark.parametrize("length", [2, -1])
def test_an_array_of_the_other_byte_order(length):
    data = small_models.binary(dtype="fp32", shape=(length,))
    [difference], _ = reference_model.run(data, [np.array([1, -2], ">f4"), np.float32([3, 4])])
    assert difference.tolist() == [-2, -6]


def test_integers_are_not_the_bits_of_a_dynamic_float_input():
    with pytest.raises(ValueError, match="int32"):
        reference_model.run(small_models.binary(dtype="fp32", shape=(-1,)), [np.int32([1, -2]), np.float32([3, 4])])
