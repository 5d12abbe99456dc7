import re

import numpy as np
import pytest

PROGRAM = """
#include <stdio.h>
#include <tosart/graph.h>
int main(int argc, char **argv) {
    tosart_error error;
    tosart_model *model;
    if (tosart_model_load_file(argv[argc - 1], NULL, &model, &error))
        return error.status;
    %s
}
"""


@pytest.mark.slow
def test_the_examples_work(root, build, digits, installed, run, tmp_path):
    examples = re.findall(r"```c\n(.*?)```", (root / "docs" / "building-models.md").read_text(), re.S)
    (tmp_path / "main.c").write_text(PROGRAM % "".join(examples))
    library = [f"-I{root}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-ltosart"]
    installed("cc")("-Wall", "-Wextra", "-Werror", "main.c", *library, "-o", "main", cwd=tmp_path)
    assert installed(tmp_path / "main")(digits / "model.tosa", cwd=tmp_path).stdout == "CONV2D has 2 strides\n" * 3
    assert run(tmp_path / "clamp.tosa", [np.float32([[-1, 2, 7]])])[0].tolist() == [[0, 2, 6]]
