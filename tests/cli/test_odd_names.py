"""Tensor names and locations stay text wherever they are shown."""

import json
import os
from xml.etree import ElementTree

import numpy as np
import pytest
from tosa_writer import Graph

NAMES = [
    "in=put",
    "../../up",
    "/root",
    "..",
    "a/b",
    "a%2Fb",
    'say "hi" \\',
    "it's %s%n \\N &amp;",
    "two\nlines\x1b[2J",
    "</title></svg><script>document.title = 'ran'</script><img src=x>",
    '"]; n0 -> n0; //',
    "层/é",
    "long" * 100,
    "long" * 100 + "er",
]


def shown(name):
    return name.replace("\n", "\\x0a").replace("\x1b", "\\x1b")


@pytest.fixture
def arguments(save, tmp_path):
    """A chain in which the tensor NAMES[n] holds n."""
    graph = Graph()
    last, one = graph.input(NAMES[0], "int32", [1]), graph.const("int32", [1])
    for name in NAMES[1:]:
        last = graph.op("ADD", [last, one], "int32", [1], name=name, location=name)
    return [graph.save(tmp_path / "<i> 'm'.tosa", [last]), f"in=put={save('x=1.npy', [0])}"]


def test_file_names(tosart, arguments, tmp_path):
    folder = tmp_path / "a" / "b" / "out"
    before = set(tmp_path.rglob("*"))
    tosart("run", *arguments, "--tensors", "*", "-o", folder)
    listed = json.loads((folder / "tensors.json").read_text())
    assert [tensor["name"] for tensor in listed] == NAMES
    assert [np.load(folder / tensor["file"])[0] for tensor in listed] == list(range(len(NAMES)))
    assert {path.parent for path in set(tmp_path.rglob("*")) - before if path.is_file()} == {folder}


def test_json(tosart, arguments):
    block = json.loads(tosart("inspect", arguments[0], "--json").stdout)["blocks"][0]
    assert [op["location"] for op in block["operators"] if op["op"] == "ADD"] == NAMES[1:]
    assert [t["name"] for t in json.loads(tosart("stats", *arguments, "--json").stdout)["tensors"]] == NAMES


def test_terminal(tosart, arguments):
    for command in (
        ["run", *arguments, "--tensors", "*"],
        ["stats", *arguments],
        ["inspect", arguments[0], "--operators"],
    ):
        text = tosart(*command).stdout
        assert all(shown(name) in text for name in NAMES) and "\x1b" not in text


def test_bytes_that_are_not_utf8(tosart, arguments, tmp_path):
    model = tmp_path / os.fsdecode(b"caf\xe9.tosa")
    model.write_bytes(arguments[0].read_bytes().replace(b"a%2Fb", b"a\xff\xfe\xc0b"))
    report = json.loads(tosart("stats", model, arguments[1], "--json").stdout)
    assert report["model"].endswith("caf\\xe9.tosa") and report["tensors"][5]["name"] == "a\\xff\\xfe\\xc0b"


def test_dot(tosart, graphviz, arguments):
    drawing = ElementTree.fromstring(graphviz(tosart("inspect", arguments[0], "--dot").stdout, "svg"))
    texts = {element.text for element in drawing.iterfind(".//{*}text")}
    assert texts >= {shown(name)[:120] for name in NAMES}
    assert len(drawing.findall(".//{*}g[@class='edge']")) == len(NAMES) - 1


@pytest.mark.slow
def test_html(tosart, browser, arguments, tmp_path):
    tosart("stats", *arguments, "--html", tmp_path / "stats.html")
    script = """
        const texts = selector => [...document.querySelectorAll(selector)].map(element => element.textContent);
        return [document.title, texts('td span'), texts('td small').slice(1), texts('img, i')];"""
    names = list(map(shown, NAMES))
    assert browser(tmp_path / "stats.html", script) == [str(arguments[0]), names, names[1:], []]
