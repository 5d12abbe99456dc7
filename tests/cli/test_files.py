"""A command keeps its inputs, leaves no stale results, and notices an input that changes under it."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
import small_models
from described_case import Case
from tosa_writer import Graph


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("link", [None, "symlink_to", "hardlink_to"])
def test_no_command_replaces_an_input(tosart, save, tmp_path, link):
    model, x = save("m.tosa", small_models.chain()), save("in/output-0.npy", np.int32([1, 2, 3, 4]))
    model_again, x_again = model, x
    if link:
        (tmp_path / "out").mkdir()
        model_again, x_again = tmp_path / "out" / "page", tmp_path / "out" / "output-0.npy"
        getattr(model_again, link)(model)
        getattr(x_again, link)(x)
    before = contents(tmp_path)
    for command in (
        ["stats", model, x, "--html", model_again],
        ["stats", model, x, "--html", x_again],
        ["convert", model, "-o", model_again],
        ["run", model, x, "-o", x_again.parent],
    ):
        assert "never replaces or removes its input" in tosart(*command, code=2).stderr
        assert contents(tmp_path) == before


@pytest.mark.parametrize("flag", ["--ofm_file", "--logfile", "--variable_file"])
@pytest.mark.parametrize("victim", ["model.tosa", "desc.json", "input-0.npy"])
def test_the_drop_in_replaces_no_input(tosart, tmp_path, flag, victim):
    graph = Graph()
    total = graph.tensor("total", "fp32", [1], np.float32([1]), variable=True, variable_name="total")
    y = graph.op("ADD", [graph.op("IDENTITY", [total], "fp32", [1]), graph.input("x", "fp32", [1])], "fp32", [1])
    case = Case(tmp_path, graph, [y], {"x": np.float32([1])}, variable_name=[total], variable_file=["state.npy"])
    before = contents(tmp_path)
    assert "never replaces" in tosart("reference-model", case.flag, flag, tmp_path / victim, code=2).stderr
    assert contents(tmp_path) == before


def test_a_second_run_leaves_none_of_the_firsts_results(tosart, save, tmp_path):
    graph = Graph()
    x = graph.input("x", "int32", [4])
    many = graph.save(tmp_path / "many.tosa", [graph.op("ABS", [x], "int32", [4], name=name) for name in "abc"])
    one, array = save("one.tosa", small_models.chain()), save("x.npy", np.int32([1, 2, 3, 4]))
    others = {save(f"out/{name}", [1]).name for name in ("labels.npy", "tensor-mine.npy", "output-7.npy")}
    folder = tmp_path / "out"
    tosart("run", many, array, "--tensors", "*", "-o", folder)
    first = contents(folder)
    tosart("run", one, save("big.npy", np.full(4, 2**31 - 1, np.int32)), "--strict", "-o", folder, code=1)
    assert contents(folder) == first
    tosart("run", one, array, "--tensors", "x", "-o", folder)
    assert set(os.listdir(folder)) == others | {"output-0.npy", "tensor-x.npy", "tensors.json"}
    tosart("run", one, array, "-o", folder)
    assert set(os.listdir(folder)) == others | {"output-0.npy"}


def test_a_run_removes_no_series_but_the_one_that_it_replaces(tosart, save, tmp_path):
    arguments = [save("m.tosa", small_models.chain()), save("x.npy", np.int32([1, 2, 3, 4])), "-o", tmp_path / "out"]
    save("out/output-0.npy", [1])
    save("out/output-1.npy", [2])
    save("out/input-0.hex", b"01\n")
    before = contents(tmp_path / "out")
    said = tosart("run", *arguments, "--format=hex").stderr
    assert before.items() < contents(tmp_path / "out").items()
    assert "input-0.hex stays" in said and "output-0.npy stays" in said


def test_a_list_of_tensors_may_have_a_byte_order_mark(tosart, save, tmp_path):
    arguments = [save("m.tosa", small_models.chain()), save("x.npy", np.int32([1, 2, 3, 4])), "-o", tmp_path / "out"]
    tosart("run", *arguments, "--tensors", "x")
    listed = tmp_path / "out" / "tensors.json"
    listed.write_text(listed.read_text(), encoding="utf-8-sig")
    tosart("run", *arguments)
    assert os.listdir(tmp_path / "out") == ["output-0.npy"]


@pytest.mark.parametrize(
    "listed", [{"file": "labels.npy"}, [{"file": "labels.npy"}], [{"file": "tensor-/../../x.npy"}]]
)
def test_a_foreign_list_of_tensors_removes_nothing(tosart, save, tmp_path, listed):
    arguments = [save("m.tosa", small_models.chain()), save("x.npy", np.int32([1, 2, 3, 4]))]
    save("out/labels.npy", [1])
    save("out/tensor-/empty", b"")
    save("out/tensors.json", json.dumps(listed).encode())
    before = contents(tmp_path)
    tosart("run", *arguments, "-o", tmp_path / "out")
    assert before.items() < contents(tmp_path).items()


@pytest.mark.parametrize("change", ["rewrite", "truncate", "rename"])
@pytest.mark.parametrize("rows", [8, 80], ids=["copied", "mapped"])
def test_an_input_that_changes_gives_the_first_results_or_an_error(tosart, save, tmp_path, change, rows):
    ones = np.ones((rows, 1 << 16), np.int8)
    model, x = save("m.tosa", small_models.identity("int8", ones.shape[1:])), save("x.npy", ones)
    os.mkfifo(tmp_path / "output-0.npy")  # holds the command within its first samples
    command = [*tosart.emulator, tosart.path, "run", model, x, "--stream", "-o", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with open(tmp_path / "output-0.npy", "rb", buffering=0) as pipe:
            pipe.read(128)
            if change == "truncate":
                os.truncate(x, 0)
            elif change == "rewrite":
                np.save(x, 2 * ones)
            else:
                save("new.npy", 2 * ones).rename(x)
            results = pipe.readall()
        message = process.stderr.read()
    assert set(results) == {1}
    if rows == 8 or change == "rename":
        assert (process.returncode, len(results)) == (0, ones.size)
    else:
        assert process.returncode == 2 and "x.npy: the file changed" in message


@pytest.mark.parametrize("command", [["run", "--check"], ["bench", "--profile"], ["stats"]])
def test_ctrl_c_ends_an_endless_run(tosart, save, tmp_path, command):
    os.mkfifo(tmp_path / "step.bin")  # tells us that the command has started
    arguments = [save("m.tosa", small_models.count_down()), save("n.npy", np.int32([1])), tmp_path / "step.bin"]
    with subprocess.Popen(
        [*tosart.emulator, tosart.path, *command, *arguments, "--max-loop-turns", "none"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        (tmp_path / "step.bin").write_bytes(bytes(4))
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
