"""Tunes networks on an OpenCL device, checks them against the CPU, and prints their speed beside the CPU's."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Sequence

import numpy as np
import tosart

from . import gpu_peak
from .cases import FLOAT_TOLERANCES, Array
from .gpu_networks import resnet_8, resnet_50

NETWORKS = {
    "resnet-50-int8": (resnet_50, "int8"),
    "resnet-50-fp32": (resnet_50, "fp32"),
    "resnet-8-int8": (resnet_8, "int8"),
}
BATCH = 64
FEWEST_BATCHES_A_TURN = 2  # so that transfers have work to overlap
HEADING = """\
| Network | Batch | Samples a second | Share of the peak | On the CPU | Times the CPU |
|---|---:|---:|---:|---:|---:|"""


def rate(run: Callable[[], object], samples: int, seconds: float) -> float:
    """Samples a second in the best turn."""
    deadline, best = time.perf_counter() + seconds, 0.0
    while not best or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        best = max(best, samples / (time.perf_counter() - start))
    return best


def rates(model: tosart.Model, samples: Sequence[Array], seconds: float) -> tuple[float, float]:
    """Singly, and through `map`. A turn of that is long, since it starts by making its contexts."""
    singly = rate(lambda: model.run(samples[0]), 1, seconds)
    many = list(samples) * max(FEWEST_BATCHES_A_TURN, int(singly * seconds / BATCH))
    return singly, rate(lambda: list(model.map(many)), len(many), seconds)


def require_agreement(name: str, device: tosart.Model, cpu: tosart.Model, samples: Sequence[Array]) -> None:
    expected = np.array(list(cpu.map(samples)), np.float64)
    if (expected == expected[0]).all():
        raise SystemExit(f"{name}: every sample has the same result, so a comparison shows nothing")
    allowed = FLOAT_TOLERANCES.get(cpu.outputs[0].type, 0) * np.abs(expected).max()
    for way, results in ("a batch", list(device.map(samples))), ("a single run", [device.run(samples[0])]):
        if not np.abs(np.array(results, np.float64) - expected[: len(results)]).max() <= allowed:
            raise SystemExit(f"{name}: {way} on the device differs from the CPU")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--device", default="opencl:0")
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--tune-seconds", type=float, default=60, help="for each network")
    parser.add_argument("--seconds", type=float, default=3, help="for each figure")
    options = parser.parse_args()
    described = next((device for device in tosart.devices() if device.id == options.device), None)
    if not described or not described.id.startswith("opencl"):
        parser.error(f"{options.device} is not one of the OpenCL devices that `tosart devices` lists")

    types = sorted({NETWORKS[name][1] for name in options.networks})
    peaks = {type: gpu_peak.operations_per_second(described, integers=type == "int8") for type in types}
    print(f"{described.name} ({described.kind}), driver {described.driver_version}")
    print("Peak:", ", ".join(f"{peak / 1e9:,.0f} GOP/s in {type}" for type, peak in peaks.items()), end="\n\n")
    print(HEADING, flush=True)
    for name in options.networks:
        make, type = NETWORKS[name]
        network = make(type)
        samples = list(network.noise(BATCH, *network.input.shape))
        cpu = network.builder.build()
        device = network.builder.build(options.device, tune="full", tune_seconds=options.tune_seconds, cache="")
        require_agreement(name, device, cpu, samples)
        operations = sum(step.operations for step in device.profile(samples[0]))
        batches = (1, device._prepared(()).batch_size)  # under 64 where the device's memory is short
        on_cpu, on_device = (rates(model, samples, options.seconds) for model in (cpu, device))
        for batch, speed, baseline in zip(batches, on_device, on_cpu, strict=True):
            share = speed * operations / peaks[type]
            print(
                f"| {name} | {batch} | {speed:,.0f} | {share:.0%} | {baseline:,.0f} | {speed / baseline:.2f} |",
                flush=True,
            )
    print("\nEvery network gave the CPU's results: integers bit for bit.")


if __name__ == "__main__":
    main()
