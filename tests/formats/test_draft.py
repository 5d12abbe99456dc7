"""The 1.1 draft, and files that are newer still."""

import draft_models
import pytest
import small_models
from described_case import assert_same

every_model = pytest.mark.parametrize("make", draft_models.ALL)


@every_model
def test_results(make, write, run):
    data, inputs, outputs = make()
    assert_same(run(write(data), list(inputs.values()), "--check"), outputs.values())


@every_model
def test_saved_results_in_arms_model(make, write, tosart, run_in_arm, flatc, tmp_path):
    data, inputs, outputs = make()
    old, new = write(data), tmp_path / "new.tosa"
    tosart("upgrade", old, "-o", new, f"--shape=x={','.join(map(str, inputs['x'].shape))}")
    assert_same(run_in_arm(new, inputs, list(outputs)), outputs.values())
    ours, theirs = (flatc(path).get("compatibility", {}).get("features", 0) for path in (new, old))
    assert ours == theirs


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"version": {"_major": 1, "_minor": 2, "_patch": 0}}, "is TOSA 1.2.0-draft, which is newer than 1.1"),
        ({"version": {"_major": 2, "_minor": 0, "_patch": 1, "_draft": False}}, "is TOSA 2.0.1, which is newer"),
        ({"version": {"_major": 0, "_minor": 25, "_patch": 0}}, "older than 0.30"),
        ({"compatibility": {"features": 2 | 1 << 40}}, "needs compatibility feature 40"),
        ({"compatibility": {"min_reader_version": {"_major": 2027, "_minor": 2}}}, "reader of tosa-tools 2027.2"),
    ],
)
def test_a_file_of_another_age_is_refused(changes, message, write, flatc, tosart):
    path = flatc(flatc(write(small_models.identity("int8", [1], "1.1"))) | changes)
    assert message in tosart("inspect", path, code=2).stderr


def test_a_newer_writer_alone_is_no_obstacle(write, flatc, inspect):
    changes = {"software_version": {"_major": 2031, "_minor": 5}, "compatibility": {"features": 6}}
    path = flatc(flatc(write(small_models.identity("int8", [1], "1.1"))) | changes)
    assert inspect(path)["version"] == "1.1.0-draft"


@pytest.mark.parametrize("table, field, word", [("operators", "op", "operator"), ("tensors", "type", "type")])
def test_a_newer_operator_or_type_is_refused(table, field, word, write, flatc, tosart):
    model = flatc(write(small_models.identity("int8", [1], "1.1")))
    model["regions"][0]["blocks"][0][table][0][field] = 200
    assert f"has {word} number 200, which is newer" in tosart("inspect", flatc(model), code=2).stderr
