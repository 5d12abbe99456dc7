import json

import numpy as np
import small_models
from tosa_writer import Graph


def test_report(tosart, digits):
    lines = tosart("bench", digits / "model.tosa", "--runs", 7, "--threads", 2, "--check").stdout.splitlines()
    assert " ".join(line.split()[0] for line in lines) == "model device steps load prepare run peak check"
    assert lines[1].endswith(", 2 threads") and "median of 7" in lines[5]


def test_json_with_a_profile(tosart, digits):
    report = json.loads(tosart("bench", digits / "model.tosa", "--runs", 3, "--json", "--profile").stdout)
    assert (report["runs"], report["reference_steps"]) == (3, 0)
    assert 0 < report["min_ms"] <= report["median_ms"] and report["load_ms"] > 0 and report["prepare_ms"] > 0
    assert report["peak_memory_bytes"] > report["weight_bytes"] + report["arena_bytes"] > 0
    assert len(report["profile"]) == report["steps"]
    convolutions = [step for step in report["profile"] if "CONV2D+RESCALE" in step["operators"]]
    assert convolutions and all(step["operations"] > 0 and step["kernel"] for step in convolutions)


def test_the_profile_shows_the_interpreter(tosart, digits):
    arguments = [digits / "model.tosa", digits / "image.npy", "--runs", 1, "--profile", "--device", "reference"]
    heading, *rows = tosart("bench", *arguments).stdout.split("\n\n")[0].splitlines()
    assert heading.split()[:6] == ["step", "ms", "share", "GOP/s", "kernel", "operators"]
    assert {row.split()[4] for row in rows} == {"reference"}


def test_shapes_of_random_inputs(tosart, save):
    model = save("m.tosa", small_models.binary("ADD", "fp32", [-1, 3]))

    def shape(*options):
        report = json.loads(tosart("bench", model, "--runs", 1, "--json", "--profile", *options).stdout)
        return report["profile"][-1]["output"]["shape"]

    assert shape() == [1, 3]
    assert shape("--shape", "a=5,3", "--shape", "b/0=5x3") == [5, 3]
    assert shape(save("a.npy", np.zeros((4, 3), np.float32))) == [4, 3]
    assert "'a' expects shape [?, 3]" in tosart("bench", model, "--shape", "a=5,4", code=2).stderr
    assert "names no input" in tosart("bench", model, "--shape", "5,3", code=2).stderr
    assert "--runs takes a whole number" in tosart("bench", model, "--runs", 0, code=2).stderr


def test_a_long_fused_step_is_shortened(tosart, tmp_path):
    graph = Graph()
    x = y = graph.input("x", "fp32", [8])
    for _ in range(20):
        y = graph.op("ADD", [x, y], "fp32", [8])
    shown = tosart("bench", graph.save(tmp_path / "m.tosa", [y]), "--runs", 1, "--profile").stdout
    assert " " + "ADD+" * 11 + "9 more " in shown
