import json
import os
import shutil

import numpy as np
import pytest
from tosa_writer import Graph


@pytest.fixture(scope="session", autouse=True)
def device(tosart):
    """Without a device these tests skip, but never in CI."""
    found = tosart("devices", "--json", code=None)
    if (found.returncode or not json.loads(found.stdout)) and not os.environ.get("CI"):
        pytest.skip("needs an OpenCL device: see packages/test.txt")
    return json.loads(found.stdout)[0]


@pytest.fixture(scope="session")
def spy(build):
    """The environment that puts spy.c before the driver."""
    return {"LD_PRELOAD": str(build / "tests" / "libopencl_spy.so")}


@pytest.fixture(scope="session")
def product(tosart, spy, tmp_path_factory):
    """Runs a model of two kernels on the device, checks it against NumPy, and gives what it said on standard error."""
    folder = tmp_path_factory.mktemp("product")
    random = np.random.default_rng(1)
    x, weights = (random.integers(-4, 5, shape).astype(np.float32) for shape in ([1, 12, 8], [1, 8, 20]))
    graph = Graph()
    operands = [graph.input("x", "fp32", x.shape), graph.const("fp32", weights)]
    y = graph.op("MATMUL", [*operands, graph.const("fp32", [0]), graph.const("fp32", [0])], "fp32", [1, 12, 20])
    model = graph.save(folder / "model.tosa", [y, graph.op("ABS", [y], "fp32", [1, 12, 20])])
    np.save(folder / "x.npy", x)

    def run(*flags, code=0, **env):
        out = tmp_path_factory.mktemp("out")
        arguments = [model, folder / "x.npy", "--device=opencl", "-o", out, *flags]
        said = tosart("run", *arguments, code=code, env={**spy, **env}).stderr
        if code == 0:
            np.testing.assert_array_equal(np.load(out / "output-0.npy"), x @ weights)
            np.testing.assert_array_equal(np.load(out / "output-1.npy"), np.abs(x @ weights))
        return said

    return run


@pytest.fixture(scope="session")
def cold(product, tmp_path_factory):
    path = tmp_path_factory.mktemp("cold") / "kernels.cache"
    product("--cache", path, "--tune-seconds=1e-9")
    return path


@pytest.fixture
def cache(cold, tmp_path):
    return shutil.copy(cold, tmp_path / "kernels.cache")


@pytest.fixture
def read(tosart, tmp_path):
    def contents(path):
        tosart("cache", "convert", path, "-o", tmp_path / "read.json")
        return json.loads((tmp_path / "read.json").read_text())

    return contents
