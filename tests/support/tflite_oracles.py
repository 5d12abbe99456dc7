"""Runs TFLite Micro, LiteRT's reference kernels and Arm's model in a child process, since each crashes on some files.

`frames` is a list of runs, each a list of input arrays. The result has a list of output arrays for each.
"""

import functools
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection

ORACLES = ("micro", "litert")
MICRO_ARENA_BYTES = 1 << 28  # only the pages that it uses are touched
PATIENCE_SECONDS = 600


class Refused(Exception):
    """An engine did not run the file."""


def expected(data, frames, oracles=ORACLES):
    """The name of the first oracle that runs the file, and its results."""
    reasons = []
    for oracle in oracles:
        try:
            return oracle, run(oracle, data, frames)
        except Refused as reason:
            reasons.append(str(reason))
    raise Refused("; ".join(reasons))


def run(engine, data, frames):
    """`engine` is "micro" or "litert" for a .tflite file, or "arm" for a .tosa file."""
    connection = _server()
    connection.send((engine, bytes(data), frames))
    results = connection.recv()
    if isinstance(results, str):
        raise Refused(f"{engine}: {results}")
    return results


@functools.cache
def _server():
    """It ends when this process does, which closes the connection."""
    ours, theirs = multiprocessing.Pipe()
    # With gdb on the PATH, Arm's model starts it at every failed check.
    environment = {**os.environ, "PATH": "", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, __file__, str(theirs.fileno())]
    ours.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment)
    theirs.close()
    return ours


def _run_micro(data, frames):
    interpreter = micro.Interpreter.from_bytes(data, arena_size=MICRO_ARENA_BYTES)
    count = micro.schema_fb.Model.GetRootAs(data).Subgraphs(0).OutputsLength()
    for arrays in frames:
        for index, array in enumerate(arrays):
            interpreter.set_input(array, index)
        interpreter.invoke()
        yield [interpreter.get_output(index).copy() for index in range(count)]


def _run_litert(data, frames):
    resolver = litert.OpResolverType.BUILTIN_REF
    interpreter = litert.Interpreter(model_content=data, experimental_op_resolver_type=resolver)
    inputs = interpreter.get_input_details()
    for details, array in zip(inputs, frames[0], strict=True):
        if tuple(details["shape"]) != array.shape:
            interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    for arrays in frames:
        for details, array in zip(inputs, arrays, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        yield [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def _run_arm(data, frames):
    from tosa_tools import tosa_reference_model as arm

    for arrays in frames:
        outputs, status = arm.run(data, list(arrays))
        if status != arm.GraphStatus.TOSA_VALID:
            raise Refused(status)
        yield outputs


def _work(connection, log):
    """Answers until an engine refuses a file, after which its memory is not to be trusted."""
    engines = {"micro": _run_micro, "litert": _run_litert, "arm": _run_arm}
    while True:
        try:
            engine, data, frames = connection.recv()
        except (EOFError, ConnectionError):
            os._exit(0)
        log.seek(0)
        log.truncate()
        signal.alarm(PATIENCE_SECONDS)
        try:
            connection.send(list(engines[engine](data, frames)))
        except Exception as error:
            log.write(str(error).encode())
            os._exit(1)
        signal.alarm(0)


def _serve(connection):
    """Forking a new worker is much quicker than importing the engines again."""
    with tempfile.TemporaryFile(buffering=0) as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
        while True:
            if os.fork() == 0:
                _work(connection, log)
            code = os.waitstatus_to_exitcode(os.wait()[1])
            if code == 0:
                return
            log.seek(0)
            crash = f" ({signal.Signals(-code).name})" if code < 0 else ""
            connection.send(log.read().decode(errors="replace").strip()[-1000:] + crash)


if __name__ == "__main__":
    from ai_edge_litert import interpreter as litert
    from tflite_micro.python.tflite_micro import runtime as micro

    _serve(Connection(int(sys.argv[1])))
