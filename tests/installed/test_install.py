import re
import sys

CLASSIFY = """
import sys, numpy, tosart
print(tosart.load(sys.argv[1] + "/model.tosa").run(numpy.load(sys.argv[1] + "/image.npy"))[0].argmax())
"""


def install(run, folder, *arguments):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", *arguments)
    return folder / "bin"


def test_wheel(run, wheel, digits, tmp_path):
    assert re.search(r"-cp310-abi3-manylinux_\d", wheel.name)
    programs = install(run, tmp_path / "an environment", wheel)
    assert re.findall(r"^\w+", run(programs / "pip", "freeze"), re.M) == ["numpy", "tosart"]
    assert run(programs / "python", "-c", CLASSIFY, digits, cwd=tmp_path) == "6\n"
    assert list(programs.parent.glob("lib/*/site-packages/tosart/py.typed"))

    assert "scores" in run(programs / "tosart", "run", digits / "model.tosa", digits / "image.npy")
    libraries = re.findall(r"\[(lib[a-z]+)", run("readelf", "--dynamic", programs / "tosart"))
    assert "libc" in libraries and set(libraries) <= {"libc", "libm", "libdl", "libpthread"}


def test_git_url_without_the_commands_libraries(run, root, digits, tmp_path):
    hide_jansson = "--config-settings=cmake.define.JANSSON_INCLUDE=OFF"
    programs = install(run, tmp_path / "environment", hide_jansson, f"git+{root.as_uri()}")
    assert run(programs / "python", "-c", CLASSIFY, digits, cwd=tmp_path) == "6\n"
    assert "apt install libjansson-dev" in run(programs / "tosart", "--help", code=2)
