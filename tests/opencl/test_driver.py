"""A driver that fails, or that offers less than PoCL does. spy.c plays it."""

import json
import re

import numpy as np
import pytest
from tosa_writer import Graph

UNTUNED = ("--device=opencl", "--tune=off", "--cache=")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("SPY_FAIL_KERNEL=1", "failed to run step MATMUL"),
        ("SPY_FAIL_KERNEL=2", "failed to run step ABS"),
        ("SPY_FAIL_WRITE=1", "failed to copy a tensor to the device"),
        ("SPY_FAIL_READ=2", "failed to copy a tensor from the device"),
        ("SPY_COMPLAIN=2", "the device was reset"),
    ],
)
def test_a_failure_during_a_run_is_an_error(product, cache, fault, cause):
    name, number = fault.split("=")
    assert cause in product("--cache", cache, code=2, **{name: number})


@pytest.mark.parametrize(
    ("tune", "fault"),
    [
        ("off", "SPY_FAIL_KERNEL=1"),
        ("off", "SPY_COMPLAIN=2"),
        ("full", "SPY_FAIL_KERNEL=3"),
        ("full", "SPY_NO_CLOCK=1"),
    ],
)
def test_a_failed_trial_is_an_error_and_is_not_cached(product, tmp_path, tune, fault):
    name, number = fault.split("=")
    said = product("--cache", tmp_path / "cache", f"--tune={tune}", code=2, **{name: number})
    assert "the OpenCL driver" in said and not (tmp_path / "cache").exists()


def test_a_tiling_is_halved_until_it_launches(product, read, tmp_path):
    product("--cache", tmp_path / "cache", "--tune-seconds=1e-9", SPY_GROUP_SIZE="8")
    for tuning in read(tmp_path / "cache")["backends"][0]["tunings"]:
        across, down, lanes = tuning["localSize"][:3]
        assert (across * down, lanes) == (8, 4)


def test_a_long_launch_is_cut_up_for_the_watchdog(tosart, spy, tmp_path):
    graph, size = Graph(), 700
    random = np.random.default_rng(1)
    x, weights = (random.integers(-4, 5, [1, size, size]).astype(np.float32) for _ in range(2))
    operands = [graph.input("x", "fp32", x.shape), graph.const("fp32", weights), *(graph.const("fp32", [0]),) * 2]
    model = graph.save(tmp_path / "model.tosa", [graph.op("MATMUL", operands, "fp32", x.shape)])
    np.save(tmp_path / "x.npy", x)
    env = {**spy, "SPY_GROUP_SIZE": "256"}
    said = tosart("run", model, tmp_path / "x.npy", *UNTUNED, "-o", tmp_path / "out", env=env).stderr
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "output-0.npy"), x @ weights)
    assert said.count("spy: clEnqueueNDRangeKernel") == 2 * 2  # in a trial, and in the run


def test_the_khronos_dot_product_gets_a_language_that_has_it(product):
    assert "-cl-std=CL3.0" in product("--cache=", "--tune=off", SPY_EXTENSIONS="cl_khr_integer_dot_product")


def test_dp4a_is_a_candidate_that_must_give_the_known_result(tosart, spy, tmp_path):
    graph = Graph()
    weights = graph.const("int8", np.arange(32).reshape(1, 8, 4))
    operands = [graph.input("x", "int8", [1, 2, 8]), weights, *(graph.const("int8", [0]),) * 2]
    model = graph.save(tmp_path / "model.tosa", [graph.op("MATMUL", operands, "int32", [1, 2, 4])])
    nvidia = {**spy, "SPY_GROUP_SIZE": "256", "SPY_EXTENSIONS": "cl_nv_device_attribute_query", "SPY_NVIDIA": "61"}
    flags = ("--device=opencl", "--cache=", "--tune=full", "--tune-seconds=0.01", "--runs=1", "--check", "--profile")
    said = tosart("bench", model, *flags, env={**nvidia, "SPY_SOURCES": str(tmp_path)})
    assert "#define DP4A 1" in (tmp_path / "2.cl").read_text()
    assert "gives another result" in said.stderr and "dp4a" not in said.stdout.replace(str(model), "")


def test_an_expression_is_split_to_fit_the_arguments_of_a_kernel(tosart, spy, tmp_path):
    graph, limit = Graph(), 32  # the least that OpenCL allows
    terms = np.float32(np.random.default_rng(1).integers(-99, 99, (limit + 2, 4)))
    total = graph.input("x", "fp32", [4])
    for term in terms[1:]:
        total = graph.op("ADD", [total, graph.const("fp32", term)], "fp32", [4])
    model = graph.save(tmp_path / "model.tosa", [total])
    np.save(tmp_path / "x.npy", terms[0])
    env = {**spy, "SPY_ARGUMENTS": str(limit), "SPY_SOURCES": str(tmp_path)}
    tosart("run", model, tmp_path / "x.npy", *UNTUNED, "-o", tmp_path / "out", env=env)
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "output-0.npy"), terms.sum(axis=0))
    lists = [re.search("#define ARGUMENTS.*", source.read_text())[0] for source in tmp_path.glob("*.cl")]
    assert max(len(arguments.split(",")) for arguments in lists) <= limit


def test_a_device_without_64_bit_integers_is_refused(product):
    assert "no 64-bit integers" in product(code=2, SPY_PROFILE="EMBEDDED_PROFILE", SPY_EXTENSIONS="")


def test_our_own_functions_keep_to_the_specification(tosart, spy, tmp_path):
    specials = [0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 1e-40, 3e38, -3e38, 88, -88, -100]
    random = np.random.default_rng(1)
    x = np.float32(
        [*specials, *random.normal(0, 2, 2000), *np.exp(random.uniform(-85, 85, 2048 - len(specials) - 2000))]
    )
    graph = Graph()
    operand = graph.input("x", "fp32", x.shape)
    results = [graph.op(op, [operand], "fp32", x.shape) for op in ("RECIPROCAL", "ERF", "SIGMOID")]
    results.append(
        graph.op("POW", [operand, graph.const("fp32", np.resize([3, 2, 0.37, -1.5, 0], x.shape))], "fp32", x.shape)
    )
    np.save(tmp_path / "x.npy", x)
    model = graph.save(tmp_path / "model.tosa", results)
    env = {**spy, "SPY_ROUGH_DIVIDE": "1"}
    said = tosart("bench", model, tmp_path / "x.npy", *UNTUNED, "--runs=1", "--check", "--json", env=env)
    assert "correctly-rounded" not in said.stderr and json.loads(said.stdout)["reference_steps"] == 0
