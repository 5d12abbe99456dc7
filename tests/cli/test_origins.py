"""ExecuTorch's record of an operator is shown as a module and a source line."""

import json

import numpy as np
import pytest
from tosa_writer import Graph

SITE = "/venv/lib/python3.11/site-packages"


def record(module="layer1.0.conv2", function="conv2d_12", file="/home/me/net.py", **options):
    frames = [(file, 40), (f"{SITE}/torch/nn/modules/container.py", 259), (file, 13)]
    frames += [(f"{SITE}/torch/nn/modules/conv.py", 565), (f"{SITE}/executorch/backends/arm/_passes/a.py", 490)]
    stack = {"L__self__": ["", "__main__.Net"], "L__self__x": [module, "torch.nn.modules.conv.Conv2d"]}
    info = {
        "stack_trace": [line for path, n in frames for line in (f'  File "{path}", line {n}, in forward', '  y = {["')],
        "node_trace": [{"name": "torch_fn", "target": ["decoy"], "graph_id": 1}] * 30,
        "nn_module_stack": stack if module is not None else "No module stack trace available",
        "torch_fn": [function, "builtin_function_or_method.conv2d"] if function else "No torch_fn available",
    }
    return json.dumps({"event_id": 6, "aten_info": {"node_name": "tosa_rescale"}, "torch_info": info}, **options)


def model(path, locations, op="ABS"):
    graph = Graph()
    x = graph.input("x", "fp32", [4])
    for index, location in enumerate(locations):
        x = graph.op(op, [x], "fp32", [4], f"tosa_default_{index}", location=location)
    return graph.save(path, [x])


def origins(tosart, path):
    def find(value):
        if isinstance(value, dict) and "op" in value:
            yield value["location"], value["origin"]
        elif isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                yield from find(inner)

    return list(find(json.loads(tosart("inspect", "--json", path).stdout)))


def test_records(tosart, tmp_path):
    odd = 'größe."\\\N{SNOWMAN}\N{GRINNING FACE}'
    expected = {
        record(): "layer1.0.conv2 (conv2d, net.py:13)",
        record(indent=2): "layer1.0.conv2 (conv2d, net.py:13)",
        record("", "bmm.default_1"): "bmm (net.py:13)",
        record(file=f"{SITE}/torchvision/models/resnet.py"): "layer1.0.conv2 (conv2d, resnet.py:13)",
        record(None, None, f"{SITE}/torch/a.py"): "",
        record(odd): f"{odd} (conv2d, net.py:13)",
        record(odd, ensure_ascii=False): f"{odd} (conv2d, net.py:13)",
        record("é" * 3000): "é" * 127 + " (conv2d, net.py:13)",
        "model.py:7": "model.py:7",
        '{"other": 1}': '{"other": 1}',
    }
    assert origins(tosart, model(tmp_path / "m.tosa", expected)) == list(expected.items())


def test_a_record_that_is_cut_short(tosart, tmp_path):
    whole = record("\N{GRINNING FACE}")
    cuts = [whole[:length] for length in range(len(whole) - 160, len(whole))]
    found = origins(tosart, model(tmp_path / "m.tosa", cuts))
    assert len(found) == len(cuts) and all("net.py:13" in origin for _, origin in found)


@pytest.mark.parametrize(
    "arguments",
    [
        "inspect --operators a.tosa",
        "inspect --dot a.tosa",
        "stats a.tosa x.npy",
        "run a.tosa x.npy --tensors=*",
        "bench a.tosa --profile --runs=1",
        "compare a.tosa b.tosa x.npy",
    ],
)
def test_every_command_shows_the_module(tosart, tmp_path, arguments):
    model(tmp_path / "a.tosa", [record()])
    model(tmp_path / "b.tosa", [record()], "FLOOR")
    np.save(tmp_path / "x.npy", np.float32([-1, 2, 3, 4]))
    shown = tosart(*arguments.split(), cwd=tmp_path, code=int("compare" in arguments)).stdout
    assert "layer1.0.conv2 (conv2d, net.py:13)" in shown and "torch_info" not in shown
