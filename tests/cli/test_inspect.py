import json

import numpy as np
import pytest
import small_models
from tosa_writer import Graph


@pytest.fixture
def convolution(tmp_path):
    graph = Graph()
    operands = [graph.input("x", "fp32", [-1, 8, 8, 3])]
    operands += [graph.const("fp32", np.zeros(shape)) for shape in ([4, 3, 3, 3], [4], [1], [1])]
    fields = {"pad": [1, 0, 1, 0], "stride": [2, 2], "dilation": [1, 1], "local_bound": False, "acc_type": "fp32"}
    y = graph.op("CONV2D", operands, "fp32", [-1, 4, 4, 4], name="y", location="net.py:7", **fields)
    return graph.save(tmp_path / "m.tosa", [y])


def test_text(tosart, convolution):
    lines = [" ".join(line.split()) for line in tosart("inspect", convolution).stdout.splitlines() if line]
    assert lines == [
        f"{convolution}: TOSA 1.0.0",
        "input x fp32 [?, 8, 8, 3]",
        "output y fp32 [?, 4, 4, 4]",
        "1 operator",
        "1 CONV2D",
        "weights: 456 B in 4 constants",
        "fp32 114 values 456 B",
    ]
    listed = tosart("inspect", convolution, "--operators").stdout
    assert "CONV2D  from net.py:7\n" in listed and "    pad: [1, 0, 1, 0]\n" in listed


def test_json(tosart, convolution):
    report = json.loads(tosart("inspect", convolution, "--json").stdout)
    assert report["version"] == "1.0.0"
    assert report["inputs"] == [{"name": "x", "type": "fp32", "shape": [-1, 8, 8, 3]}]
    assert report["operators"] == {"CONV2D": 1, "CONST": 4}
    assert (report["weights"]["elements"], report["weights"]["bytes"]) == (114, 456)
    operator = report["blocks"][0]["operators"][-1]
    assert (operator["op"], operator["outputs"], operator["location"]) == ("CONV2D", ["y"], "net.py:7")
    assert {"stride": [2, 2], "local_bound": False, "acc_type": "fp32"}.items() <= operator["attributes"].items()


def test_variables_and_custom_operators_are_shown(tosart, save):
    assert "variable  total  fp32 [1, 2]" in tosart("inspect", save("v.tosa", small_models.accumulator())).stdout
    listed = tosart("inspect", save("c.tosa", small_models.custom())).stdout
    assert "operator_name: scale" in listed and "0300ff (3 bytes)" in listed


def test_dot(tosart, graphviz, save):
    def edges(model):
        drawing = json.loads(graphviz(tosart("inspect", save("m.tosa", model), "--dot").stdout, "json"))
        labels = {node["_gvid"]: node.get("label", "").split("\\n")[0] for node in drawing["objects"]}
        return {(labels[edge["tail"]], labels[edge["head"]]) for edge in drawing["edges"]}

    assert edges(small_models.chain()) == {("x", "SUB"), ("SUB", "ABS"), ("ABS", "ADD"), ("x", "ADD")}
    assert edges(small_models.count_down()) >= {("WHILE_LOOP", name) for name in ("condition", "body", "left")}


def test_one_form_at_a_time(tosart, convolution):
    assert "choose one" in tosart("inspect", convolution, "--json", "--dot", code=2).stderr
