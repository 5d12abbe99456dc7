import re
import shlex
import subprocess

import numpy as np


def blocks(root, language):
    return re.findall(rf"```{language}\n(.*?)```", (root / "README.md").read_text(), re.S)


def test_the_python_example_reads_the_digit(python, root):
    (example,) = blocks(root, "python")
    assert python("import os, sys\nos.chdir(sys.argv[1])\n" + example, root) == "6\n"


def test_the_c_example_prints_the_scores_of_the_reference_interpreter(root, build, tosart, digits, tmp_path):
    (example,) = blocks(root, "c")
    (tmp_path / "example.c").write_text(example)
    library = [f"-I{root}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-ltosart"]
    subprocess.run(["cc", "-Wall", "-Werror", "example.c", *library], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], cwd=root, text=True)
    np.save(tmp_path / "zeros.npy", np.zeros((1, 8, 8, 1), np.int8))
    tosart("run", digits / "model.tosa", tmp_path / "zeros.npy", "--device=reference", "-o", tmp_path)
    assert list(map(int, printed.split())) == np.load(tmp_path / "output-0.npy").ravel().tolist()


def test_the_commands_run(root, tosart):
    commands = re.findall(r"^build/tosart (.*)", "".join(blocks(root, "sh")), re.M)
    assert commands
    for command in commands:
        assert tosart(*shlex.split(command), cwd=root).stdout
