"""A decoder's cache: shared by heads without a copy, and updated where it lies."""

import numpy as np
import pytest
import tosart
from small_decoder import Attention

SLOTS = 300


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-4)


def feed(attention, run):
    """Gives `run` tokens at scattered positions, and returns what the keys and values should then be."""
    random = np.random.default_rng(0)
    caches = np.zeros((2, 1, attention.heads, SLOTS, attention.size), np.float32)
    for positions in random.permutation(SLOTS)[: 5 * attention.tokens].astype(np.int32).reshape(5, 1, -1):
        query, key, value = attention.sample(random)
        caches[0][:, :, positions[0]], caches[1][:, :, positions[0]] = key, value
        assert_close(run(query, key, value, positions), attention.expected(query, *caches))
    return caches


def largest_copy(model, *inputs):
    moves = [step for step in model.profile(*inputs) if step.operations == 0 and step.operators != "SCATTER"]
    return max((np.prod(step.output.shape) for step in moves), default=0)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("sharing", "size", "tokens"), [(3, 16, 1), (1, 48, 1), (7, 32, 1), (2, 16, 2), (4, 5, 9)])
def test_a_cache_passed_again_as_the_output(tmp_path, threads, sharing, size, tokens):
    attention = Attention("inputs", SLOTS, sharing=sharing, size=size, tokens=tokens)
    model = tosart.load(attention.save(tmp_path / "model.tosa"), threads=threads)
    keys, values = np.zeros((2, 1, attention.heads, SLOTS, size), np.float32)

    def run(*token):
        before = keys.copy()
        apart = model.run(*token, keys, values)
        np.testing.assert_array_equal(keys, before)
        model.check(*token, keys, values)
        assert largest_copy(model, *token, keys, values) < keys.size
        result = model.run(*token, keys, values, out=[np.empty_like(token[0]), keys, values])
        for one, other in zip(result, apart, strict=True):
            np.testing.assert_array_equal(one, other)
        return result[0]

    np.testing.assert_array_equal(feed(attention, run), [keys, values])


def test_only_the_new_rows_of_a_cache_are_written(tmp_path):
    """A mapped file shows it: the pages that the run only reads stay those of the file."""
    attention = Attention("inputs", 4096)
    model = tosart.load(attention.save(tmp_path / "model.tosa"))
    shape = (2, 1, attention.heads, 4096, attention.size)
    file = np.memmap(tmp_path / "cache", np.float32, "w+", shape=shape)
    keys, values = np.asarray(np.memmap(tmp_path / "cache", np.float32, "c", shape=shape))
    token = attention.sample(np.random.default_rng(0))
    model.run(*token, np.int32([[0]]), keys, values)
    model.run(*token, np.int32([[0]]), keys, values, out=[np.empty_like(token[0]), keys, values])
    file[:] = 7
    np.testing.assert_array_equal(keys[:, :, :1], token[1])
    assert (keys[:, :, 2048] == 7).all()


def test_a_cache_in_variables_is_never_copied(tmp_path):
    attention = Attention("variables", SLOTS)
    model = tosart.load(attention.save(tmp_path / "model.tosa"))
    keys, values = feed(attention, lambda *token: model.run(*token)[0])
    np.testing.assert_array_equal([model.variables["keys"], model.variables["values"]], [keys, values])
    token = [*attention.sample(np.random.default_rng(1)), np.int32([[3]])]
    model.check(*token)
    assert largest_copy(model, *token) < keys.size


def test_a_position_out_of_range_is_an_error(tmp_path):
    attention = Attention("variables", SLOTS)
    model = tosart.load(attention.save(tmp_path / "model.tosa"))
    with pytest.raises(tosart.Error, match=f"SCATTER.*'positions' must be in .0, {SLOTS - 1}., but is {SLOTS}"):
        model.run(*attention.sample(np.random.default_rng(0)), np.int32([[SLOTS]]))


def test_a_growing_cache(tmp_path):
    attention = Attention("growing", -1)
    model = tosart.load(attention.save(tmp_path / "model.tosa"))
    random = np.random.default_rng(0)
    caches = attention.sample(random)[1:]
    for _ in range(40):
        query, *news = attention.sample(random)
        grown = [np.concatenate(pair, axis=2) for pair in zip(caches, news, strict=True)]
        result, *caches = model.run(query, *news, *caches)
        np.testing.assert_array_equal(caches, grown)
        assert_close(result, attention.expected(query, *grown))


def test_a_large_output_is_never_reused_while_any_of_it_is_held():
    b = tosart.Builder()
    b.output(b.op("ABS", [b.input("x", "int32", [100_000])], "int32", [100_000]))
    model, held = b.build(), {}
    for value in range(12):
        (y,) = model.run(np.full(100_000, -value, np.int32))
        assert y.shape == (100_000,) and (y == value).all()
        if value % 4 == 0:
            held[value] = y[:5]
        elif value % 4 == 1:
            y.flags.writeable = False
        elif value % 4 == 2:
            held[value] = memoryview(y)
        del y
    assert all(part[0] == value for value, part in held.items())


@pytest.mark.parametrize("scale", [None, 0.5])
def test_a_whole_vocabulary_with_one_scale_stays_narrow(scale):
    random, builder, shape = np.random.default_rng(0), tosart.Builder(), [1, 16, 49152]
    x, codes = np.float32(random.integers(-9, 9, (1, 1, 16))), random.integers(-127, 127, shape, dtype=np.int8)
    weights, zero = builder.op("CAST", [builder.constant(codes)], "fp32", shape), builder.constant(np.float32([0]))
    if scale:
        factors = [weights, builder.constant(np.float32([[[scale]]])), builder.constant([0], "int8")]
        weights = builder.op("MUL", factors, "fp32", shape)
    operands = [builder.input("x", "fp32", x.shape), weights, zero, zero]
    builder.output(builder.op("MATMUL", operands, "fp32", [1, 1, shape[2]]))
    model = builder.build()
    np.testing.assert_array_equal(model.run(x)[0], x @ codes * (scale or 1))
    assert [step.kernel.rpartition("_")[0] for step in model.profile(x)] == ["gemm_f32_i8"]
