"""A full disk, a closed pipe and a kill: the command fails, and the files that were there stay whole."""

import os
import resource
import signal
import subprocess

import numpy as np
import pytest
from tosa_writer import Graph

COUNT = 100_000
EARLIER = b"an earlier result"


@pytest.fixture
def arguments(save, tmp_path):
    """A model whose first output is small, and whose second is more than a pipe holds."""
    graph = Graph()
    x = graph.input("x", "int32", [COUNT])
    results = [graph.op("REDUCE_SUM", [x], "int32", [1], axis=0), graph.op("ABS", [x], "int32", [COUNT])]
    return [graph.save(tmp_path / "m.tosa", results), save("x.npy", np.ones(COUNT, np.int32))]


def fill_disk_at(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("options", [[], ["--batch"]])
def test_a_full_disk_during_run(tosart, arguments, save, options):
    folder = save("out/output-0.npy", EARLIER).parent
    message = tosart("run", *arguments, *options, "-o", folder, preexec_fn=fill_disk_at(4096), code=2).stderr
    assert "output-1.npy: cannot write: File too large" in message
    assert contents(folder) == {"output-0.npy": EARLIER}


def test_a_full_disk_during_stats_and_upgrade(tosart, arguments, save):
    path = save("out/result", EARLIER)
    for command in (["stats", *arguments, "--html", path], ["upgrade", arguments[0], "-o", path]):
        assert "File too large" in tosart(*command, preexec_fn=fill_disk_at(100), code=2).stderr
        assert contents(path.parent) == {"result": EARLIER}


def printing_commands(model, x):
    return [["--help"], ["run", "--help"], ["run", model, x], ["inspect", model, "--json"], ["compare", x, x]]


def test_standard_output_is_full(tosart, arguments):
    with open("/dev/full", "w") as full:
        for command in printing_commands(*arguments):
            assert "cannot write to standard output: No space left" in tosart(*command, stdout=full, code=2).stderr


def test_a_closed_pipe_ends_the_command_quietly(tosart, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    for command in printing_commands(*arguments):
        assert tosart(*command, stdout=writer, code=2).stderr == ""
    os.close(writer)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_kill_during_a_write(tosart, arguments, save, number):
    folder = save("out/output-0.npy", EARLIER).parent
    os.mkfifo(folder / "output-1.npy")  # holds the command after it has written the first output
    command = [tosart.path, "run", *arguments, "-o", folder]
    with (
        subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process,
        open(folder / "output-1.npy", "rb") as pipe,
    ):
        assert pipe.read(6) == b"\x93NUMPY"
        process.send_signal(number)
        assert process.wait() == -number
    left = contents(folder)
    assert left.pop("output-0.npy") == EARLIER
    assert all(number == signal.SIGKILL and name.startswith(".tosart-") for name in left)


def test_replacing_keeps_links_and_permissions(tosart, arguments, save, tmp_path):
    target = save("elsewhere/sum.npy", EARLIER)
    target.chmod(0o640)
    (tmp_path / "output-0.npy").symlink_to(target)
    tosart("run", *arguments, "-o", tmp_path)
    assert np.load(target) == [COUNT] and target.stat().st_mode & 0o777 == 0o640
