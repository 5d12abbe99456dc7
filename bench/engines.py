"""Each engine at its best settings for latency, held to the model's own precision.

Buffers are bound before timing and the thinnest call is timed, so that Python's share is small for every engine.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .cases import Array, arrays, element_type


@dataclass
class Loaded:
    run: Callable[[], object]
    outputs: Callable[[], list[Array]] | None = None  # of the latest run, for the engines that are checked
    facts: Callable[[], dict[str, Any]] = dict


@dataclass(frozen=True)
class Engine:
    title: str
    module: str  # imported before the clock starts
    package: str | None
    files: tuple[str, ...]  # it reads the first of these that the case has
    load: Callable[[Any, Path, list[Array], int, str], Loaded]
    environment: Mapping[str, str] = field(default_factory=dict)
    only_type: str | None = None
    only_one_thread: bool = False
    hides_avx512: bool = False

    def file(self, case: Path) -> Path | None:
        if self.only_type not in (None, element_type(case.name)):
            return None
        return next((case / name for name in self.files if (case / name).exists()), None)


def inputs_for(file: Path) -> list[Array]:
    return arrays(file.parent, "peer-input" if file.suffix in (".onnx", ".xml") else "input")


def load_tosart(tosart: Any, file: Path, inputs: list[Array], threads: int, device: str, bound: bool = True) -> Loaded:
    model = tosart.load(file, device, threads, mmap=True)  # as the C API and the command load a file
    model.prepare(*(array.shape for array in inputs))
    outputs: list[Array] = []

    def first_run() -> None:
        outputs.extend(model.run(*inputs))
        run, out, first = model.run, outputs if bound else None, inputs[0]
        # Unpacking a list, or a partial's keywords, would add a tenth to the smallest models' time.
        loaded.run = (lambda: run(first, out=out)) if len(inputs) == 1 else (lambda: run(*inputs, out=out))

    def facts() -> dict[str, Any]:
        steps = model.profile(*inputs)
        convolutions = [step for step in steps if "CONV2D" in step.operators and step.output.shape[1:3] != (1, 1)]
        return {
            "version": tosart.__version__,
            "operations": sum(step.operations for step in steps),
            "convolution_operations": sum(step.operations for step in convolutions),
            "reference_steps": sum(step.kernel == "reference" for step in steps),
        }

    loaded = Loaded(first_run, lambda: outputs, facts)
    return loaded


def load_onnxruntime(ort: Any, file: Path, inputs: list[Array], threads: int, _device: str) -> Loaded:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = ort.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for port, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(port.name, array)
    for port in session.get_outputs():
        binding.bind_output(port.name)
    return Loaded(functools.partial(session.run_with_iobinding, binding))


def load_openvino(ov: Any, file: Path, inputs: list[Array], threads: int, _device: str) -> Loaded:
    core = ov.Core()
    model = core.read_model(file)
    model.reshape({index: list(array.shape) for index, array in enumerate(inputs)})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for index, array in enumerate(inputs):
        request.get_input_tensor(index).data[...] = array
    # The base class's method skips the Python wrapper's dispatch on the inputs.
    return Loaded(functools.partial(type(request).__base__.infer, request, {}, True, False))  # type: ignore[union-attr]


def load_litert(litert: Any, file: Path, inputs: list[Array], threads: int, _device: str, bound: bool = True) -> Loaded:
    interpreter = litert.Interpreter(str(file), num_threads=threads)
    interpreter.allocate_tensors()
    given = [(port["index"], array) for port, array in zip(interpreter.get_input_details(), inputs, strict=True)]
    wanted = [port["index"] for port in interpreter.get_output_details()]

    def set_inputs() -> None:
        for index, array in given:
            interpreter.set_tensor(index, array)

    def run() -> list[Array]:
        set_inputs()
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in wanted]

    set_inputs()
    return Loaded(interpreter._interpreter.Invoke if bound else run)


def load_tflite_micro(micro: Any, file: Path, inputs: list[Array], _threads: int, _device: str) -> Loaded:
    data = file.read_bytes()
    interpreter = micro.Interpreter.from_bytes(data, arena_size=1 << 28)
    count = micro.schema_fb.Model.GetRootAs(data).Subgraphs(0).OutputsLength()

    def run() -> None:
        for index, array in enumerate(inputs):  # a run may write over its inputs
            interpreter.set_input(array, index)
        interpreter.invoke()

    return Loaded(run, lambda: [interpreter.get_output(index) for index in range(count)])


def load_arm(arm: Any, file: Path, inputs: list[Array], _threads: int, _device: str) -> Loaded:
    data = file.read_bytes()

    def run() -> None:
        _, status = arm.run(data, inputs)
        if status != arm.GraphStatus.TOSA_VALID:
            raise RuntimeError(status.name)

    return Loaded(run)


_TOSA, _PEER = ("model.tosa",), ("peer.onnx", "peer.tflite")
PEERS = ("onnxruntime", "openvino", "openvino-nncf", "litert")
ENGINES = {
    "tosart": Engine("tosart", "tosart", None, _TOSA, load_tosart),
    "onnxruntime": Engine(
        "ONNX Runtime", "onnxruntime", "onnxruntime", _PEER[:1], load_onnxruntime, {"ORT_DISABLE_TELEMETRY": "1"}
    ),
    "openvino": Engine("OpenVINO", "openvino", "openvino", _PEER, load_openvino),
    "openvino-nncf": Engine("OpenVINO, NNCF", "openvino", "openvino", ("peer.xml",), load_openvino),
    "litert": Engine("LiteRT", "ai_edge_litert.interpreter", "ai-edge-litert", _PEER[1:], load_litert),
    # It starts gdb, if that is on the PATH, at every check that fails.
    "arm": Engine(
        "Arm's model",
        "tosa_tools.tosa_reference_model",
        "tosa-tools",
        _TOSA,
        load_arm,
        {"OMP_NUM_THREADS": "1", "PATH": ""},
        only_one_thread=True,
    ),
}
FOR_TFLITE = {
    "tosart-tflite": Engine("tosart", "tosart", None, _PEER[1:], load_tosart),
    "tosart-python": Engine("tosart", "tosart", None, _PEER[1:], functools.partial(load_tosart, bound=False)),
    "litert-python": replace(ENGINES["litert"], load=functools.partial(load_litert, bound=False)),
    "tflite-micro": Engine(
        "TFLite Micro", "tflite_micro.python.tflite_micro.runtime", "tflite-micro", _PEER[1:], load_tflite_micro
    ),
}
ENGINES |= FOR_TFLITE
if "avx512f" in Path("/proc/cpuinfo").read_text():
    ENGINES["tosart-avx2"] = Engine("tosart, AVX2", "tosart", None, _TOSA, load_tosart, {"TOSART_ISA": "avx2"}, "fp32")
    ENGINES["openvino-avx2"] = Engine(
        "OpenVINO, AVX2",
        "openvino",
        "openvino",
        _PEER,
        load_openvino,
        {"ONEDNN_MAX_CPU_ISA": "AVX2"},
        "fp32",
        hides_avx512=True,
    )
