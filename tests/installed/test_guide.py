"""Runs the code and the commands of docs/accuracy.md, but for the lines that install packages."""

import os
import re
import sys

import numpy as np
import pytest
import tflite_digits
from ai_edge_litert.interpreter import Interpreter, OpResolverType


@pytest.fixture
def follow(run, with_wheel, root, tmp_path):
    """Runs the introduction and one section, whose Python blocks form one script, and returns the printed figures."""
    introduction, *sections = (root / "docs/accuracy.md").read_text().split("\n## ")

    def follow_section(title, python, appendix=""):
        text = introduction + next(section for section in sections if section.startswith(title))
        blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.S)
        script = "".join(code for language, code in blocks if language == "python")
        (tmp_path / "guide.py").write_text(script + appendix)
        commands = "".join(code if language == "sh" else "score\n" for language, code in blocks)
        commands = re.sub(r"(score\n)+", f"'{python}' guide.py\n", commands).replace("/path/to/tosart", f"'{root}'")
        printed = run("bash", "-ec", re.sub(r"(?m)^pip install .*", "", commands), cwd=tmp_path, env=with_wheel)
        print(printed)
        return {name: float(value) for name, value in re.findall(r"(?m)^([\w ]+): ([\d.]+)", printed)}

    return follow_section


AGAINST_ARMS_MODEL = """
def outputs():
    with TosaReferenceModelDispatch():
        return torch.cat([module(torch.tensor(image)) for image in images[test]])

ours = outputs()
tosart.reference_model.uninstall()
print("differences:", int((ours != outputs()).sum()))
print("cached models:", len(tosart.reference_model._cache.models))
"""


def test_from_pytorch(follow):
    figures = follow("From PyTorch", os.environ["TOSART_EXPORT_PYTHON"], AGAINST_ARMS_MODEL)
    assert figures["fp32 accuracy"] > 0.85
    assert figures["int8 accuracy"] == pytest.approx(figures["fp32 accuracy"], abs=0.03)
    assert figures["split accuracy"] == pytest.approx(figures["fp32 accuracy"], abs=0.03)
    assert figures["median error"] < 1
    assert figures["partitions"] == figures["cached models"] == 2
    assert figures["differences"] == 0


def test_from_tflite(follow, digits, tmp_path):
    labels = np.load(digits / "labels.npy")
    (tmp_path / "model.tflite").write_bytes(tflite_digits.classifier(np.load(digits / "images.npy"), labels))
    figures = follow("From a `.tflite`", sys.executable)

    source = Interpreter(str(tmp_path / "model.tflite"), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    classify = source.get_signature_runner()
    expected = np.array([classify(image=image)["scores"] for image in np.load(digits / "images.npy").reshape(-1, 1, 8, 8, 1)])
    assert figures["int8 accuracy"] == round(np.mean(expected.reshape(-1, 10).argmax(1) == labels), 3) > 0.85
    np.testing.assert_array_equal(np.load(tmp_path / "scores/output-0.npy"), expected)
