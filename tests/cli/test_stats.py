import json

import numpy as np
import pytest
import small_models
from tosa_writer import Graph

X = np.int8([[-128, -128, 0, 127], [5, 6, 7, 8]])


@pytest.fixture
def arguments(save, tmp_path):
    """Two samples for x -> wide -> product, which is x * 2^23."""
    graph = Graph()
    wide = graph.op("CAST", [graph.input("x", "int8", [4])], "int32", [4], name="wide")
    operands = [wide, graph.const("int32", [1 << 23]), graph.const("int8", [0])]
    product = graph.op("MUL", operands, "int32", [4], name="product", location="net.py:4")
    return [graph.save(tmp_path / "m.tosa", [product]), save("x.npy", X), "--batch"]


def test_json(tosart, arguments):
    report = json.loads(tosart("stats", *arguments, "--json").stdout)
    x, wide, product = report["tensors"]
    assert (report["samples"], x["name"], x["min"], x["max"], x["mean"]) == (2, "x", -128, 127, X.mean())
    assert (x["saturated_low"], x["saturated_high"], x["saturated"]) == (2 / 8, 1 / 8, 3 / 8)
    assert (wide["saturated"], wide["headroom_bits"]) == (0, None)
    assert (product["min"], product["headroom_bits"], product["location"]) == (-(1 << 30), 1, "net.py:4")


def test_table(tosart, arguments):
    rows = [" ".join(row.split()) for row in tosart("stats", *arguments, "--tensors", "[xp]*").stdout.splitlines()]
    assert rows[1:] == [
        "x input int8 [4] -128 127 25.00% 12.50% - -",
        "product MUL int32 [4] -1073741824 1065353216 0.00% 0.00% 1 bits -",
    ]


def test_floats_that_are_not_finite(tosart, save, tmp_path):
    model, x = save("m.tosa", small_models.identity("fp16", [4])), save("x.npy", np.float16([np.nan, np.inf, 1, -2]))
    found = json.loads(tosart("stats", model, x, "--json", "--html", tmp_path / "p.html").stdout)["tensors"][1]
    assert [found[key] for key in ("min", "max", "nans", "infinities", "saturated_high")] == [-2, 1, 1, 1, 0.25]


def test_ranges_match_the_tensors_that_run_writes(tosart, digits, tmp_path):
    arguments = [digits / "model.tosa", digits / "images.npy", "--batch"]
    tosart("run", *arguments, "--tensors", "*", "-o", tmp_path)
    listed = json.loads((tmp_path / "tensors.json").read_text())
    for tensor, found in zip(listed, json.loads(tosart("stats", *arguments, "--json").stdout)["tensors"], strict=True):
        values = np.load(tmp_path / tensor["file"])
        bounds = np.iinfo(values.dtype)
        assert (found["min"], found["max"]) == (values.min(), values.max())
        assert found["saturated"] == pytest.approx(np.isin(values, [bounds.min, bounds.max]).mean())


@pytest.mark.slow
def test_the_page_in_a_browser(tosart, browser, arguments, tmp_path):
    tosart("stats", *arguments, "--html", tmp_path / "stats.html")
    page = browser(
        tmp_path / "stats.html",
        """
        const all = selector => [...document.querySelectorAll(selector)];
        const visible = () => all('tbody tr').filter(row => row.offsetHeight).map(row => row.cells[1].textContent);
        const height = element => element.getBoundingClientRect().height;
        const plot = document.querySelector('.plot svg'), filter = document.querySelector('input');
        const found = {
            rows: visible(),
            bars: [...plot.querySelectorAll('a:first-of-type path:not(.reach)')].map(bar => height(bar) / height(plot)),
            top: document.querySelector('.axis span').textContent,
            histograms: all('td path').filter(height).length,
            marked: all('td.bad').map(cell => cell.textContent),
            links: all('.plot a').map(a => document.querySelector(a.getAttribute('href')).cells[1].textContent),
            outside: all('[src], link, object').length + performance.getEntriesByType('resource').length,
        };
        filter.value = 'NET.PY';
        filter.dispatchEvent(new Event('input'));
        return {...found, filtered: visible()};
        """,
    )
    assert page == {
        "rows": ["input", "CAST", "MUL"],
        "bars": pytest.approx([25 / 38, 12.5 / 38], abs=0.02),
        "top": "38%",
        "histograms": 3,
        "marked": ["12.50%", "1 bits"],
        "links": ["input", "CAST", "MUL", "MUL"],
        "outside": 0,
        "filtered": ["MUL"],
    }


def test_a_sum_that_overflowed_shows_no_headroom(tosart, save):
    big = save("big.npy", np.full((2, 3), 2**31 - 1, np.int32))
    arguments = ["stats", save("m.tosa", small_models.binary("ADD")), big, big, "--json"]
    assert "ADD 'y'" in tosart(*arguments, code=1).stderr
    assert json.loads(tosart(*arguments, "--unchecked").stdout)["tensors"][2]["headroom_bits"] is None


def test_a_product_that_wrapped_shows_no_headroom(tosart, save, tmp_path):
    graph = Graph()
    x = graph.input("x", "int32", [1])
    model = graph.save(tmp_path / "m.tosa", [graph.op("MUL", [x, x, graph.const("int8", [0])], "int32", [1])])
    for value, bits in [(3, 27), (1 << 16, None)]:
        report = json.loads(tosart("stats", model, save("x.npy", np.int32([value])), "--json").stdout)
        assert report["tensors"][1]["headroom_bits"] == bits
