"""Runs ExecuTorch's own flow on an int8 network with Arm's reference model and then with tosart in its place."""

from __future__ import annotations

import argparse
import statistics
import time
from typing import Any

import export_models
import torch
import tosart.reference_model
from executorch.backends.arm.test.runner_utils import TosaReferenceModelDispatch
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from networks import NETWORKS, Samples


def timed_calls(module: Any, samples: Samples) -> tuple[list[Any], list[float]]:
    outputs, times = [], []
    with TosaReferenceModelDispatch():
        for sample in samples:
            start = time.perf_counter()
            outputs.append(module(*sample))
            times.append(time.perf_counter() - start)
    return outputs, times


def lowered(name: str) -> tuple[Any, Samples]:
    model, samples = NETWORKS[name]()
    spec = TosaCompileSpec(export_models.SPECS["int8"])
    quantized, _ = export_models.quantize(model.eval().requires_grad_(False), samples, spec, "int8")
    return export_models.lower(quantized, samples[0], spec).exported_program().module(), samples


def compare(module: Any, samples: Samples) -> None:
    expected, theirs = timed_calls(module, samples)
    tosart.reference_model.install()
    outputs, ours = timed_calls(module, samples * 6)
    tosart.reference_model.uninstall()
    if not all(map(torch.equal, outputs, expected * 6)):
        raise SystemExit("the outputs differ")
    arm, first, later = statistics.median(theirs[1:]), ours[0], statistics.median(ours[1:])
    print(
        f"identical outputs on {len(samples)} inputs. Arm's model: {arm * 1e3:.0f} ms a call. tosart: "
        f"{first * 1e3:.0f} ms for the first call, then {later * 1e3:.1f} ms, {arm / later:.0f} times as fast"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.drop_in", description=__doc__)
    parser.add_argument("network", nargs="?", default="resnet-18", choices=NETWORKS)
    compare(*lowered(parser.parse_args().network))
