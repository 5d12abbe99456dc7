"""Models, kernels and steps on the host. `make test-opencl` has the long runs."""

import json

import numpy as np
import pytest
import small_models
from tosa_writer import Graph

UNTUNED = ("--device=opencl", "--tune=off", "--cache=")


def test_digits_are_exact_at_every_step(tosart, digits):
    result = tosart("bench", digits / "model.tosa", digits / "image.npy", *UNTUNED, "--runs=1", "--check", "--json")
    report = json.loads(result.stdout)
    assert report["device"].startswith("opencl:0") and report["reference_steps"] == 0


def test_map_gives_the_cpus_integers(python, digits):
    script = """
        import sys
        import numpy as np
        import tosart

        cpu, device = tosart.load(sys.argv[1]), tosart.load(sys.argv[1], "opencl", tune="off", cache="")
        [x] = cpu.inputs
        samples = list(np.random.default_rng(1).integers(-128, 128, (150, *x.shape)).astype(x.dtype))
        np.testing.assert_array_equal(list(device.map(samples)), list(cpu.map(samples)))
    """
    python(script, digits / "model.tosa")


@pytest.mark.parametrize("case", ["conv2d", "matmul", "depthwise", "pool", "resize", "indexed", "reduction"])
def test_kernels_are_right_and_clean_under_oclgrind(installed, build, case):
    harness = [build / "tests" / "kernel_harness", case, "--isa=opencl", "--seeds=2"]
    assert installed("oclgrind")("--data-races", "--check-api", *harness).stderr == ""


@pytest.mark.parametrize("length", [1, 64])
def test_true_is_one_under_oclgrind(installed, build, tmp_path, length):
    graph, shape = Graph(), [length]
    x, zero = graph.input("x", "int32", shape), graph.const("int32", [0])
    truths = [graph.op(op, [x, zero], "bool", shape) for op in ("EQUAL", "GREATER", "GREATER_EQUAL")]
    truths.append(graph.op("CAST", [x], "bool", shape))
    model = graph.save(tmp_path / "model.tosa", [graph.op("CAST", [truth], "int32", shape) for truth in truths])
    values = np.resize(np.int32([5, 0, -3]), length)
    np.save(tmp_path / "x.npy", values)
    installed("oclgrind")(build / "tosart", "run", model, tmp_path / "x.npy", *UNTUNED, "-o", tmp_path)
    for i, expected in enumerate([values == 0, values > 0, values >= 0, values != 0]):
        np.testing.assert_array_equal(np.load(tmp_path / f"output-{i}.npy"), expected)


def test_loops_and_variables_and_custom_operators_in_python(python, tmp_path):
    for name in ("count_down", "accumulator", "custom"):
        (tmp_path / name).write_bytes(getattr(small_models, name)())
    script = """
        import os, sys
        import numpy as np
        import tosart

        def load(name, **options):
            return tosart.load(f"{sys.argv[1]}/{name}", "opencl", tune="off", cache="", **options)

        print(load("count_down").run(np.int32([7]), np.int32([3]))[0])
        total = load("accumulator")
        print([total.run(np.ones((3, 2), np.float32))[0].tolist() for _ in range(2)])
        custom = load("custom", custom_ops={("example", "scale"): lambda inputs, attributes: [inputs[0] * 2]})
        print(custom.run(np.float32([1, 2, 3]))[0], [step.kernel for step in custom.profile(np.float32([1, 2, 3]))])
        sys.stdout.flush()
        if not os.fork():
            try:
                total.run(np.ones((3, 2), np.float32))
            except tosart.DeviceError as error:
                print("fork()" in str(error), flush=True)
            os._exit(0)
        os.wait()
    """
    expected = ["[-2]", "[[[13.0, 23.0]], [[16.0, 26.0]]]", "[2. 4. 6.] ['custom']", "True"]
    assert python(script, tmp_path).splitlines() == expected


def test_strict_runs_check_on_the_host(tosart, tmp_path):
    (tmp_path / "model.tosa").write_bytes(small_models.add_constant(1))
    np.save(tmp_path / "x.npy", np.int32([0, 2**31 - 1, 0]))
    assert "ADD" in tosart("run", tmp_path / "model.tosa", tmp_path / "x.npy", *UNTUNED, "--strict", code=1).stderr


def test_a_tensor_past_the_limit_is_refused(tosart, tmp_path):
    graph, shape = Graph(), [2**15, 2**15 + 1]
    operands = [graph.input("x", "int8", [1, 1]), graph.const("shape", shape)]
    model = graph.save(tmp_path / "model.tosa", [graph.op("TILE", operands, "int8", shape)])
    assert "limit on OpenCL devices" in tosart("bench", model, *UNTUNED, code=2).stderr


def test_without_a_driver_the_cpu_works_and_opencl_says_what_to_install(tosart, digits, tmp_path):
    arguments, env = ["run", digits / "model.tosa", digits / "image.npy"], {"OCL_ICD_VENDORS": str(tmp_path)}
    tosart(*arguments, env=env)
    assert "pocl-opencl-icd" in tosart(*arguments, "--device=opencl", env=env, code=2).stderr
    assert "no device 'opencl:99'" in tosart(*arguments, "--device=opencl:99", code=2).stderr
