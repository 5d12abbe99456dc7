"""examples/dpi under Verilator."""

import re

import pytest


@pytest.mark.slow
def test_the_bench_passes_a_sound_design_and_finds_a_fault(installed, root, build, digits, tmp_path):
    if "CMAKE_BUILD_TYPE:STRING=Coverage" in (build / "CMakeCache.txt").read_text():
        pytest.skip("a coverage build is not for linking")
    sources = [root / "examples" / "dpi" / name for name in ("golden.sv", "rescale.sv", "bench.sv", "golden.cpp")]
    linking = "-CFLAGS", f"-I{root / 'include'}", "-LDFLAGS", f"-L{build} -ltosart"
    quickly = "-j", 2, "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"
    installed("verilator")("--binary", "-Wall", *sources, "--top-module", "bench", *linking, *quickly, cwd=tmp_path)

    bench = installed(tmp_path / "obj_dir" / "Vbench")
    model, env = f"+model={digits / 'model.tosa'}", {"LD_LIBRARY_PATH": str(build)}
    assert int(re.search(r"all (\d+) values match", bench(model, env=env).stdout)[1]) > 10_000
    faulty = bench(model, "+truncate", env=env, code=None, cwd=tmp_path)
    found, expected = re.search(r"conv1\[\d+\] is (-?\d+), and should be (-?\d+)", faulty.stdout).groups()
    assert faulty.returncode != 0 and int(found) == int(expected) - 1
    assert "missing.tosa" in bench("+model=missing.tosa", env=env, code=1).stderr
