#!/usr/bin/env python3
"""Exports real networks to .tosa with ExecuTorch, each beside an ONNX twin for timing.

Each FOLDER/<model>-<type>/ gets model.tosa, desc.json, input-N.npy and expected-N.npy (from Arm's reference model);
fp32 and int8 also get peer.onnx and peer-input-N.npy. A case takes one to five minutes and 1.5 GB of memory.
Install export-requirements.txt first, in a virtual environment of its own.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when ONNX Runtime is imported

import numpy as np
import torch
import tosa_reference_model
from executorch.backends.arm import quantizer as arm
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from networks import NETWORKS, Samples
from onnxruntime import quantization as ortq
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from tosa.TosaGraph import TosaGraph

SPECS = {
    "fp32": "TOSA-1.0+FP",
    "fp16": "TOSA-1.0+FP",
    "bf16": "TOSA-1.0+FP+bf16",
    "int8": "TOSA-1.0+INT",
    "int16": "TOSA-1.0+INT+int16",
    "int4": "TOSA-1.0+INT+int4",  # weights; the activations are int8
}
FLOATS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
QUANTIZATIONS = {
    "int8": arm.get_symmetric_quantization_config(is_per_channel=True),
    "int16": arm.get_symmetric_a16w8_quantization_config(is_per_channel=True),
    "int4": arm.get_symmetric_quantization_config(is_per_channel=True, weight_qmin=-7, weight_qmax=7),
}


def quantize(model: Any, samples: Samples, spec: Any, dtype: str) -> tuple[Any, list[Any]]:
    """The quantized module, and the first sample as the integers that the .tosa file takes."""
    quantizer = arm.TOSAQuantizer(spec).set_global(QUANTIZATIONS[dtype])
    module = prepare_pt2e(torch.export.export(model, samples[0]).module(check_guards=False), quantizer)
    for sample in samples:
        module(*sample)
    module = convert_pt2e(module)
    steps = [next(iter(node.users)) for node in module.graph.nodes if node.op == "placeholder"]
    return module, [step.target(x, *step.args[1:]) for step, x in zip(steps, samples[0], strict=True)]


def lower(module: Any, sample: tuple[Any, ...], spec: Any, dynamic_shapes: Any = None) -> Any:
    return to_edge_transform_and_lower(
        torch.export.export(module, sample, dynamic_shapes=dynamic_shapes),
        partitioner=[TOSAPartitioner(spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )


def write_tosa(model: Any, samples: Samples, dtype: str, folder: Path) -> list[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        spec = TosaCompileSpec(SPECS[dtype]).dump_intermediate_artifacts_to(scratch)
        if dtype in FLOATS:
            inputs = [x.to(FLOATS[dtype]) for x in samples[0]]
            lower(model.to(FLOATS[dtype]), tuple(inputs), spec)
        else:
            module, inputs = quantize(model, samples, spec, dtype)
            lower(module, samples[0], spec)
        take_partition(Path(scratch), folder)
    return as_arrays(inputs)


def take_partition(artifacts: Path, folder: Path) -> None:
    parts = list(artifacts.glob("*.tosa"))
    if len(parts) != 1:
        raise RuntimeError(f"lowered to {len(parts)} partitions, not one")
    shutil.copy(parts[0], folder / "model.tosa")


def as_arrays(tensors: Sequence[Any]) -> list[Any]:
    return [x.view(torch.int16).numpy().view("V2") if x.dtype == torch.bfloat16 else x.numpy() for x in tensors]


def write_case(inputs: list[Any], folder: Path) -> None:
    """Writes desc.json, the inputs and the reference model's outputs."""
    data = (folder / "model.tosa").read_bytes()
    outputs, status = tosa_reference_model.run(data, inputs)
    if status.name != "TOSA_VALID":
        raise RuntimeError(f"the reference model says {status.name}")
    block = TosaGraph.GetRootAs(data).Regions(0).Blocks(0)
    description = {
        "tosa_file": "model.tosa",
        "ifm_name": [block.Inputs(i).decode() for i in range(len(inputs))],
        "ifm_file": [f"input-{i}.npy" for i in range(len(inputs))],
        "ofm_name": [block.Outputs(i).decode() for i in range(len(outputs))],
        "ofm_file": [f"output-{i}.npy" for i in range(len(outputs))],
    }
    (folder / "desc.json").write_text(json.dumps(description, indent=2) + "\n")
    for stem, arrays in (("input", inputs), ("expected", outputs)):
        for i, array in enumerate(arrays):
            np.save(folder / f"{stem}-{i}.npy", array)


class Calibration:
    """What ONNX Runtime's quantizer reads its samples from."""

    def __init__(self, names: list[str], samples: Samples) -> None:
        self.feeds = ({name: x.numpy() for name, x in zip(names, sample, strict=True)} for sample in samples)

    def get_next(self) -> dict[str, Any] | None:
        return next(self.feeds, None)


def write_peer(model: Any, samples: Samples, dtype: str, folder: Path) -> None:
    """The same network for ONNX Runtime; int8 in its fastest x86 form (u8 by s8, per channel)."""
    path = folder / "peer.onnx"
    names = [f"x{i}" for i in range(len(samples[0]))]
    torch.onnx.export(model, samples[0], path, input_names=names, external_data=False, verbose=False)
    if dtype == "int8":
        ortq.quant_pre_process(path, path, skip_symbolic_shape=True)
        types = {"activation_type": ortq.QuantType.QUInt8, "weight_type": ortq.QuantType.QInt8}
        ortq.quantize_static(path, path, Calibration(names, samples), per_channel=True, **types)
    for i, x in enumerate(samples[0]):
        np.save(folder / f"peer-input-{i}.npy", x.numpy())


@contextmanager
def whole_folder(destination: Path) -> Iterator[Path]:
    """A folder to fill, which appears whole or not at all."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as scratch:
        folder = Path(scratch) / destination.name
        folder.mkdir()
        yield folder
        folder.rename(destination)


def export(name: str, dtype: str, destination: Path) -> None:
    torch.manual_seed(0)
    model, samples = NETWORKS[name]()
    model.eval().requires_grad_(False)
    with whole_folder(destination) as folder:
        write_case(write_tosa(model, samples, dtype, folder), folder)
        if dtype in ("fp32", "int8"):
            write_peer(model, samples, dtype, folder)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"Models: {', '.join(NETWORKS)}. Types: {', '.join(SPECS)}."
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+", metavar="MODEL-TYPE", help="such as resnet-18-int8")
    arguments = parser.parse_args()
    for case in arguments.cases:
        name, _, dtype = case.rpartition("-")
        if name not in NETWORKS or dtype not in SPECS:
            parser.error(f"{case!r} is no MODEL-TYPE. {parser.epilog}")
        if (arguments.folder / case / "model.tosa").exists():
            parser.error(f"{arguments.folder / case} exists; remove it to export it again")
        export(name, dtype, arguments.folder / case)


if __name__ == "__main__":
    main()
