"""The operators that move data or make it, against their oracles."""

import numpy as np
import pytest
from tflite_cases import Case, agrees, choice, quantization, shape, values
from tflite_writer import Subgraph, Tensor

MOVED = ("float32", "int8", "int16", "int32", "uint8", "int64", "bool")
NUMBERS = MOVED[:5]
LITERT = ("litert",)


def start(rng, dims, types=MOVED):
    graph, dtype = Subgraph(), choice(rng, *types)
    return graph, graph.input(values(rng, dtype, dims), *quantization(rng, dtype))


def same(x, dims):
    return Tensor(x.type, list(dims), x.scale, x.zero_point)


def case(graph, outputs, **more):
    return Case(graph.finish(*(outputs if isinstance(outputs, list) else [outputs])), [graph.arrays], **more)


def any_axis(rng, rank):
    return int(rng.integers(-rank, rank))


def ints(values):
    return np.array(values, np.int32)


@pytest.mark.parametrize("stated", ["operand", "option"])
@agrees
def test_reshape(rng, stated):
    graph, x = start(rng, shape(rng))
    dims = rng.permutation([*x.shape, 1]).tolist()
    given = [-1, *dims[1:]]
    if stated == "operand":
        return case(graph, graph.op("RESHAPE", [x, ints(given)], same(x, dims)))
    return case(graph, graph.op("RESHAPE", [x], same(x, dims), "ReshapeOptions", newShape=given))


@agrees
def test_squeeze_and_expand_dims(rng):
    graph, x = start(rng, shape(rng, (1, 2, 3)))
    axis = any_axis(rng, len(x.shape) + 1)
    expanded = np.expand_dims(graph.arrays[0], axis)
    y = graph.op("EXPAND_DIMS", [x, ints([axis])], same(x, expanded.shape))
    axes = choice(rng, [], [axis])
    squeezed = same(x, np.squeeze(expanded, tuple(axes) or None).shape)
    return case(graph, [y, graph.op("SQUEEZE", [y], squeezed, "SqueezeOptions", squeezeDims=axes)])


@agrees
def test_transpose(rng):
    graph, x = start(rng, shape(rng, (1, 2, 3, 4, 5)))
    perms = rng.permutation(len(x.shape))
    return case(graph, graph.op("TRANSPOSE", [x, ints(perms)], same(x, np.take(x.shape, perms))))


@agrees
def test_reverse(rng):
    graph, x = start(rng, shape(rng))
    first = rng.integers(len(x.shape))
    axes = range(first, rng.integers(first, len(x.shape)) + 1)
    return case(graph, graph.op("REVERSE_V2", [x, ints(axes)], same(x, x.shape)))


@agrees
def test_tile(rng):
    graph, x = start(rng, shape(rng))
    multiples = rng.integers(1, 4, len(x.shape))
    return case(graph, graph.op("TILE", [x, multiples], same(x, multiples * x.shape)))


@pytest.mark.parametrize("given", ["constant", "input"])
@agrees
def test_broadcast_to(rng, given):
    dims = shape(rng)
    graph, x = start(rng, [choice(rng, size, 1) for size in dims[rng.integers(len(dims)) :]])
    target = ints(dims) if given == "constant" else graph.input(ints(dims))
    return case(graph, graph.op("BROADCAST_TO", [x, target], same(x, dims), version=2))


@agrees
def test_shape_arithmetic(rng):
    graph, x = start(rng, shape(rng), ["float32", "int32", "int8"])
    rank, dims = len(x.shape), [3, *x.shape]
    own = graph.op("SHAPE", [x], Tensor("int32", [rank]), "ShapeOptions", outType=2)
    joint = graph.op("BROADCAST_ARGS", [own, ints([3] + [1] * rank)], Tensor("int32", [rank + 1]))
    fill = graph.input(values(rng, x.type, []), x.scale, x.zero_point)
    filled = graph.op("FILL", [joint, fill], same(x, dims))
    zeros = graph.op("ZEROS_LIKE", [x], same(x, x.shape)) if x.type != "int8" else x
    return case(graph, [own, filled, zeros, graph.op("RANK", [x], Tensor("int32", []))], converted=x.type != "int8")


@agrees
def test_zeros_like(rng):
    graph, x = start(rng, shape(rng), ["float32", "int32", "int8", "int64"])
    return case(graph, graph.op("ZEROS_LIKE", [x], same(x, x.shape)))


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@agrees
def test_range(rng, dtype):
    graph, x = start(rng, [1], [dtype])
    first, step = values(rng, dtype, [], -9, 9), choice(rng, -1, 1) * values(rng, dtype, [], 1, 4)
    operands = [np.array(value, dtype) for value in (first, first + step * rng.uniform(2, 9), step)]
    return case(graph, [graph.op("RANGE", operands, Tensor(dtype, [])), x], converted=False)


@pytest.mark.parametrize("given", ["constant", "input"])
@agrees
def test_slice(rng, given):
    graph, x = start(rng, shape(rng, (1, 2, 3, 4, 5)))
    starts = rng.integers(0, x.shape)
    sizes = rng.integers(1, x.shape - starts + 1)
    stated = np.where(starts + sizes == x.shape, -1, sizes) if given == "constant" else sizes
    begin = ints(starts) if given == "constant" else graph.input(ints(starts))
    return case(graph, graph.op("SLICE", [x, begin, ints(stated)], same(x, sizes)))


def random_range(rng, size):
    while True:
        ends = (choice(rng, None, int(rng.integers(-size - 2, size + 3))) for _ in range(2))
        entry = slice(*ends, choice(rng, 1, 1, 2, 3, 7, -1, -2))
        if range(size)[entry]:
            return entry


def strided_slice(graph, x, entries, begin=None):
    def mask(holds):
        return sum(1 << index for index, entry in enumerate(entries) if holds(entry))

    ranges = [entry if isinstance(entry, slice) else slice(entry if type(entry) is int else 0, 0) for entry in entries]
    lists = [
        ints([getattr(entry, field) or absent for entry in ranges])
        for field, absent in [("start", 0), ("stop", 0), ("step", 1)]
    ]
    return graph.op(
        "STRIDED_SLICE",
        [x, begin(lists[0]) if begin else lists[0], *lists[1:]],
        same(x, graph.arrays[0][tuple(entries)].shape),
        "StridedSliceOptions",
        beginMask=mask(lambda entry: isinstance(entry, slice) and entry.start is None),
        endMask=mask(lambda entry: isinstance(entry, slice) and entry.stop is None),
        ellipsisMask=mask(lambda entry: entry is ...),
        newAxisMask=mask(lambda entry: entry is None),
        shrinkAxisMask=mask(lambda entry: type(entry) is int),
    )


def random_entries(rng, dims):
    return [choice(rng, any_axis(rng, size), random_range(rng, size), random_range(rng, size)) for size in dims]


@agrees
def test_strided_slice(rng):
    graph, x = start(rng, shape(rng))
    return case(graph, strided_slice(graph, x, random_entries(rng, x.shape)))


@agrees
def test_strided_slice_with_ellipsis_and_new_axes(rng):
    graph, x = start(rng, shape(rng, (2, 3, 4)))
    entries = random_entries(rng, x.shape)
    first = rng.integers(len(entries))
    entries[first : first + rng.integers(1, 3)] = [...]
    entries.insert(rng.integers(len(entries) + 1), None)
    return case(graph, strided_slice(graph, x, entries), oracles=LITERT)


@agrees
def test_strided_slice_from_an_input(rng):
    graph, x = start(rng, [5, 6, 7])
    entries = [any_axis(rng, 5), slice(int(rng.integers(-6, 4)), None), slice(None, None, 2)]
    return case(graph, strided_slice(graph, x, entries, graph.input), oracles=LITERT)


@agrees
def test_strided_slice_by_offsets(rng):
    graph, x = start(rng, [9, 8])
    sizes = rng.integers(1, 5, 2)
    operands = [x, graph.input(ints(rng.integers(0, 4, 2))), ints(sizes), ints([1, 1])]
    return case(graph, graph.op("STRIDED_SLICE", operands, same(x, sizes), "StridedSliceOptions", offset=True))


def resized(dims, axis, size):
    dims = list(dims)
    dims[axis] = int(size)
    return dims


@agrees
def test_split(rng):
    dims, count = shape(rng), int(rng.integers(1, 4))
    axis = any_axis(rng, len(dims))
    graph, x = start(rng, resized(dims, axis, count * dims[axis]), NUMBERS)
    parts = [same(x, dims) for _ in range(count)]
    return case(graph, graph.op("SPLIT", [ints(axis), x], parts, "SplitOptions", numSplits=count))


@agrees
def test_split_v(rng):
    dims, sizes = shape(rng), rng.integers(1, 6, 3)
    axis = any_axis(rng, len(dims))
    graph, x = start(rng, resized(dims, axis, sum(sizes)), NUMBERS)
    parts = [same(x, resized(dims, axis, size)) for size in sizes]
    stated = ints(resized(sizes, rng.integers(3), -1))
    return case(graph, graph.op("SPLIT_V", [x, stated, ints(axis)], parts, "SplitVOptions", numSplits=3))


@agrees
def test_pack_and_unpack(rng):
    graph, x = start(rng, shape(rng, (0, 1, 2, 3)), NUMBERS)
    parts = [x] + [graph.input(values(rng, x.type, x.shape), x.scale, x.zero_point) for _ in range(rng.integers(3))]
    axis, count = any_axis(rng, len(x.shape) + 1), len(parts)
    packed = same(x, np.stack(graph.arrays, axis).shape)
    graph.op("PACK", parts, packed, "PackOptions", valuesCount=count, axis=axis)
    again = graph.op("UNPACK", [packed], [same(x, x.shape) for _ in parts], "UnpackOptions", num=count, axis=axis)
    return case(graph, [packed, *again])


@agrees
def test_concatenation_of_single_channels(rng):
    graph, x = start(rng, [int(rng.integers(1, 4)), int(rng.integers(16, 50)), 1], MOVED)
    parts = [x] + [graph.input(values(rng, x.type, x.shape), x.scale, x.zero_point) for _ in range(rng.integers(1, 9))]
    joined = same(x, resized(x.shape, 2, len(parts)))
    return case(graph, graph.op("CONCATENATION", parts, joined, "ConcatenationOptions", axis=-1))


@pytest.mark.parametrize("types", [MOVED, ["uint8"]], ids=["same_scales", "different_scales"])
@agrees
def test_concatenation(rng, types):
    graph, x = start(rng, shape(rng), types)
    axis, parts = any_axis(rng, len(x.shape)), [x]
    for _ in range(rng.integers(1, 4)):
        scale = (x.scale, x.zero_point) if types is MOVED else quantization(rng, x.type)
        parts.append(graph.input(values(rng, x.type, resized(x.shape, axis, rng.integers(1, 9))), *scale))
    joined = same(x, np.concatenate(graph.arrays, axis).shape)
    return case(graph, graph.op("CONCATENATION", parts, joined, "ConcatenationOptions", axis=axis))


@pytest.mark.parametrize("name", ["PAD", "PADV2"])
@agrees
def test_pad(rng, name):
    graph, x = start(rng, shape(rng), NUMBERS)
    padding = ints(rng.integers(0, 3, (len(x.shape), 2)))
    fill = [graph.const(values(rng, x.type, [1]), x.scale, x.zero_point)] if name == "PADV2" else []
    return case(graph, graph.op(name, [x, padding, *fill], same(x, x.shape + padding.sum(1))))


@pytest.mark.parametrize("mode", [0, 1], ids=["reflect", "symmetric"])
@agrees
def test_mirror_pad(rng, mode):
    graph, x = start(rng, shape(rng), NUMBERS)
    padding = ints([rng.integers(0, size + mode, 2) for size in x.shape])
    padded = same(x, x.shape + padding.sum(1))
    return case(graph, graph.op("MIRROR_PAD", [x, padding], padded, "MirrorPadOptions", mode=mode))


@agrees
def test_space_to_depth_and_back(rng):
    (batch, height, width, channels), block = shape(rng, (4,)), int(rng.integers(1, 4))
    graph, x = start(rng, [batch, height * block, width * block, channels], ["float32", "int8", "uint8"])
    deep = same(x, [batch, height, width, channels * block**2])
    graph.op("SPACE_TO_DEPTH", [x], deep, "SpaceToDepthOptions", blockSize=block)
    return case(
        graph, [deep, graph.op("DEPTH_TO_SPACE", [deep], same(x, x.shape), "DepthToSpaceOptions", blockSize=block)]
    )


@pytest.mark.parametrize("axes", [1, 2])
@agrees
def test_space_to_batch_and_back(rng, axes):
    block, blocks, edges = rng.integers(1, 4, axes), rng.integers(5, 8, axes), rng.integers(0, 3, (axes, 2))
    graph, x = start(rng, [2, *(block * blocks - edges.sum(1)), 3], ["float32", "int8", "uint8"])
    moves = [ints(block), ints(edges)]
    batched = graph.op("SPACE_TO_BATCH_ND", [x, *moves], same(x, [2 * block.prod(), *blocks, 3]))
    return case(graph, [batched, graph.op("BATCH_TO_SPACE_ND", [batched, *moves], same(x, x.shape))], oracles=LITERT)


@agrees
def test_gather(rng):
    graph, x = start(rng, shape(rng))
    axis = int(rng.integers(len(x.shape)))
    shared = int(rng.integers(axis + 1))
    extra = rng.integers(1, 4, rng.integers(3)).tolist()
    indices = values(rng, choice(rng, "int32", "int64"), [*x.shape[:shared], *extra], 0, x.shape[axis] - 1)
    result = same(x, [*x.shape[:axis], *extra, *x.shape[axis + 1 :]])
    operands = [x, choice(rng, graph.input, graph.const)(indices)]
    axis -= choice(rng, 0, len(x.shape))
    return case(graph, graph.op("GATHER", operands, result, "GatherOptions", axis=axis, batchDims=shared))


def coordinates(rng, dims):
    depth = rng.integers(1, len(dims) + 1)
    return ints(rng.integers(0, dims[:depth], [*rng.integers(1, 5, rng.integers(1, 3)), depth])), dims[depth:]


@agrees
def test_gather_nd(rng):
    graph, x = start(rng, shape(rng))
    where, rest = coordinates(rng, x.shape)
    return case(graph, graph.op("GATHER_ND", [x, graph.input(where)], same(x, [*where.shape[:-1], *rest])))


@agrees
def test_scatter_nd(rng):
    dims = shape(rng, (1, 2, 3))
    where, rest = coordinates(rng, dims)
    graph = Subgraph()
    updates = graph.input(values(rng, choice(rng, "float32", "int32"), [*where.shape[:-1], *rest], -99, 99))
    return case(graph, graph.op("SCATTER_ND", [graph.input(where), updates, ints(dims)], same(updates, dims)))


@agrees
def test_sparse_to_dense(rng):
    graph, x = start(rng, choice(rng, [], [6]), ["float32", "int32", "int8"])
    dims = shape(rng)
    operands = [graph.input(ints(rng.integers(0, dims, (6, len(dims))))), ints(dims), x, values(rng, x.type, [])]
    return case(graph, graph.op("SPARSE_TO_DENSE", operands, same(x, dims), "SparseToDenseOptions"))


@pytest.mark.parametrize("form", ["float32", "int8", "to_float", "to_float_by_row"])
@agrees
def test_embedding_lookup(rng, form):
    graph, dims = Subgraph(), shape(rng, (2, 3))
    indices = graph.input(values(rng, "int32", [5], 0, dims[0] - 1))
    scale = {"float32": None, "to_float_by_row": rng.uniform(0.1, 1, dims[0])}.get(form, 0.37)
    table = graph.const(values(rng, "float32" if form == "float32" else "int8", dims), scale)
    rows = same(table, [5, *dims[1:]]) if form == "int8" else Tensor("float32", [5, *dims[1:]])
    oracles = {"oracles": LITERT} if form == "to_float_by_row" else {}
    return case(graph, graph.op("EMBEDDING_LOOKUP", [indices, table], rows), **oracles)


@agrees
def test_one_hot(rng):
    graph, dtype = Subgraph(), choice(rng, "float32", "int32", "int8", "uint8", "bool")
    indices = graph.input(values(rng, choice(rng, "int32", "int64"), shape(rng, (0, 1, 2)), -2, 8))
    axis = int(rng.integers(-1, len(indices.shape) + 1))
    dims = resized(np.expand_dims(graph.arrays[0], axis).shape, axis, 7)
    operands = [indices, ints(7), values(rng, dtype, []), values(rng, dtype, [])]
    return case(graph, graph.op("ONE_HOT", operands, Tensor(dtype, dims), "OneHotOptions", axis=axis))


@agrees
def test_dynamic_update_slice(rng):
    graph, x = start(rng, shape(rng), ["float32", "int8", "int16", "int32", "bool"])
    sizes = [choice(rng, size, int(rng.integers(1, size + 1))) for size in x.shape]
    update = graph.input(values(rng, x.type, sizes), x.scale, x.zero_point)
    starts = choice(rng, graph.input, graph.const)(values(rng, choice(rng, "int32", "int64"), [len(sizes)], -2, 9))
    return case(graph, graph.op("DYNAMIC_UPDATE_SLICE", [x, update, starts], same(x, x.shape)))


@agrees
def test_reverse_sequence(rng):
    graph, x = start(rng, shape(rng, (2, 3, 4)), ["float32", "int16", "uint8"])
    axis, batch = rng.permutation(len(x.shape))[:2].tolist()
    lengths = graph.input(values(rng, "int32", [x.shape[batch]], 0, x.shape[axis]))
    options = {"seqDim": axis, "batchDim": batch}
    return case(
        graph, graph.op("REVERSE_SEQUENCE", [x, lengths], same(x, x.shape), "ReverseSequenceOptions", **options)
    )
