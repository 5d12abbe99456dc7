"""A seeded slice of Arm's conformance cases; `make conformance` runs them all."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

RELEASED = "add argmax clamp concat exp fft2d gather matmul max_pool2d pow reduce_sum rescale resize table while_loop"


@pytest.fixture
def conformance(root, build):
    def run(*flags, command=f"'{build}/tosart' reference-model", code=0):
        script = [sys.executable, root / "tools/conformance.py", command, "--per-type=1", "--dims=1,20"]
        done = subprocess.run([*script, "--cache", build / "conformance", *flags], capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    return run


def test_released_operators_at_every_level(conformance):
    assert "generic" in conformance("--isa=all", "--ops", *RELEASED.split())


def test_convolutions_at_every_level(conformance):
    conformance("--isa=all", "--extensions=none", "--ops", "conv2d", "depthwise_conv2d")


def test_precise_mode(conformance):
    conformance("--precise", "--ops", *RELEASED.split())


def test_draft_operators(conformance):
    conformance("--version=1.1.0-draft", "--ops", "cast_to_block_scaled", "matmul_t_block_scaled", "reverse", "scatter")


def test_a_wrong_result_fails(conformance, build, tmp_path):
    script = tmp_path / "spoil.sh"
    script.write_text(
        f"'{build}/tosart' reference-model \"$@\" || exit\n"
        'for flag; do case $flag in --output_dir=*) file="${flag#*=}/ref-result-0.npy";; esac; done\n'
        'printf wrong | dd of="$file" bs=1 seek=128 conv=notrunc\n'
    )
    assert "result-0: " in conformance("--ops=gather", command=f"sh '{script}'", code=1)
