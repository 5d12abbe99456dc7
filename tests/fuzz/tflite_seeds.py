"""Write the seeds of the .tflite fuzzer into a folder: the files that the operators' property tests make, and variants
of them with a few numbers changed, which changing bytes at random seldom leaves well formed."""

import hashlib
import random
import sys
from pathlib import Path

import numpy as np
import pytest
import tflite_cases
from tflite_writer import pack, schema

LARGEST_SEED = 8192
VARIANTS = 20
INTEGERS = [0, 0, 1, 1, 2, 3, 4, 7, 9, 17, 33, 127, -1, -1, -2, -128, 1 << 15, 1 << 30, 2**31 - 1, -(2**31)]
FLOATS = [0.0, 1.0, -1.0, 1e-45, 1e-20, 1e-7, 1e9, 3e38, float("inf"), float("nan")]
rng = random.Random(0)


def changed(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice(INTEGERS)
    if isinstance(value, float):
        return rng.choice(FLOATS)
    items = np.asarray(value).tolist()
    if not items or rng.random() < 0.3:
        return rng.choice([items[1:], items[:-1], items + items[-1:]])
    index = rng.randrange(len(items))
    return [*items[:index], changed(items[index]), *items[index + 1 :]]


def change_a_number(model):
    subgraph = rng.choice(model.subgraphs)
    tensor, operator = rng.choice(subgraph.tensors), rng.choice(subgraph.operators)
    buffer, options = model.buffers[tensor.buffer], operator.builtinOptions
    if tensor.type == schema.TensorType.INT32 and buffer.data is not None and rng.random() < 0.7:
        buffer.data = np.int32(changed(buffer.data.view(np.int32))).view(np.uint8)
        return
    places = [(tensor, "shape")] * 4 + [(tensor, "type"), (operator, "inputs")]
    places += [(tensor.quantization, field) for field in ("scale", "zeroPoint") if tensor.quantization]
    places += [(options, field) for field in (vars(options) if options else ())]
    owner, field = rng.choice(places)
    setattr(owner, field, changed(getattr(owner, field)))


def write(data):
    (Path(sys.argv[1]) / f"{hashlib.sha1(data).hexdigest()}.tflite").write_bytes(data)


def keep(case):
    if len(case.data) > LARGEST_SEED:
        return
    write(case.data)
    for _ in range(VARIANTS):
        model = schema.ModelT.InitFromPackedBuf(case.data)
        try:
            for _ in range(rng.randint(1, 3)):
                change_a_number(model)
            write(pack(model))
        except (TypeError, ValueError, OverflowError):
            continue  # the field cannot hold that value


tflite_cases.check = keep
tests = Path(__file__).parents[1] / "tflite"
sys.exit(pytest.main(["-q", "-m", "not slow", "-k", "not page_of_operators", str(tests)]))
