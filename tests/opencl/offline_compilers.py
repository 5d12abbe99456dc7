"""The kernels that a GPU would get, through the compilers of real GPUs. Only `make test-opencl` runs this file."""

import os
import shutil
import subprocess

import pytest

SEEDS = os.environ.get("TOSART_OFFLINE_SEEDS", "4")


@pytest.fixture(scope="module")
def sources(build, spy, tmp_path_factory):
    """The harness's steps, in random tilings for an NVIDIA GPU. The kernels are spoiled, so the harness fails."""
    folder = tmp_path_factory.mktemp("sources")
    gpu = {"SPY_GROUP_SIZE": "256", "SPY_EXTENSIONS": "cl_nv_device_attribute_query", "SPY_NVIDIA": "75"}
    environment = {**os.environ, **spy, **gpu, "SPY_SPOIL": "1", "SPY_SOURCES": str(folder)}
    harness = [build / "tests" / "kernel_harness", "--isa=opencl", f"--seeds={SEEDS}"]
    assert " passed, " in subprocess.run(harness, env=environment, capture_output=True, text=True, check=False).stdout
    return sorted(folder.glob("*.cl"))


def variant(source, folder, **macros):
    text = source.read_text()
    for name, value in macros.items():
        text = text.replace(f"#define {name} {1 - value}\n", f"#define {name} {value}\n")
    (folder / source.name).write_text(text)
    return folder / source.name


@pytest.mark.parametrize("device", ["tgllp", "dg1"])
def test_intels_gpus(installed, sources, tmp_path, device):
    for source in sources:
        file = variant(source, tmp_path, DP4A=0, HARDWARE_DOT=1, NATIVE_FP16=1)
        installed("ocloc")("compile", "-file", file, "-device", device, "-options", "-cl-std=CL3.0", cwd=tmp_path)


def test_nvidias_gpus(installed, sources, tmp_path):
    """OpenCL's built-in functions stay external."""
    target = ["-target", "nvptx64-nvidia-cuda", "-march=sm_75", "-cl-no-stdinc", "-include", "opencl-c.h"]
    with_dp4a = 0
    for source in sources:
        ptx = tmp_path / f"{source.stem}.ptx"
        installed("clang")(
            "-x", "cl", "-cl-std=CL1.2", *target, "-O2", "-S", variant(source, tmp_path, DP4A=1), "-o", ptx
        )
        with_dp4a += "dp4a.s32.s32" in ptx.read_text() and "#define DOT 1" in source.read_text()
        if shutil.which("ptxas"):
            installed("ptxas")("--compile-only", "--gpu-name=sm_75", ptx, "-o", ptx.with_suffix(".o"))
    assert with_dp4a
