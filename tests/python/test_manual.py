import re


def test_the_examples_of_the_manual_run(python, root, tmp_path):
    (tmp_path / "examples").symlink_to(root / "examples")
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.S)
    python("import os, sys\nos.chdir(sys.argv[1])\n" + "".join(blocks), tmp_path)
    assert (tmp_path / "sort.tosa").exists() and (tmp_path / "fleet.cache").exists()
