import subprocess


def test_the_page_is_current(root, build):
    page = subprocess.run([build / "operators_page"], stdout=subprocess.PIPE, check=True).stdout
    assert page == (root / "docs" / "operators.md").read_bytes(), "run `make docs`"
