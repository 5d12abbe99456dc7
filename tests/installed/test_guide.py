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
    """Runs the introduction and one section, whose Python blocks form one script, and returns what they print."""
    introduction, *sections = (root / "docs/accuracy.md").read_text().split("\n## ")

    def follow_section(title, python):
        text = introduction + next(section for section in sections if section.startswith(title))
        blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.S)
        (tmp_path / "guide.py").write_text("".join(code for language, code in blocks if language == "python"))
        commands = "".join(code for language, code in blocks if language == "sh") + f"'{python}' guide.py"
        commands = re.sub(r"(?m)^pip install .*", "", commands).replace("/path/to/tosart", f"'{root}'")
        return run("bash", "-ec", commands, cwd=tmp_path, env=with_wheel)

    return follow_section


def test_from_pytorch(follow):
    printed = follow("From PyTorch", os.environ["TOSART_EXPORT_PYTHON"])
    accuracy = {name: float(value) for name, value in re.findall(r"(?m)^(\w+) accuracy: ([\d.]+)", printed)}
    assert accuracy["fp32"] > 0.85
    assert accuracy["int8"] < accuracy["fp32"] - 0.1
    assert accuracy["a16w8"] == pytest.approx(accuracy["fp32"], abs=0.03)
    assert re.search(r"(?m)^0: .*channel 3", printed), printed


def test_from_a_file(follow, digits, tmp_path):
    images, labels = np.load(digits / "images.npy").reshape(-1, 1, 8, 8, 1), np.load(digits / "labels.npy")
    (tmp_path / "model.tflite").write_bytes(tflite_digits.classifier(np.load(digits / "images.npy"), labels))
    np.save(tmp_path / "real.npy", (images.astype(np.float32) + 128) / 240)
    follow("From a `.tflite`", sys.executable)

    source = Interpreter(str(tmp_path / "model.tflite"), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    classify = source.get_signature_runner()
    scale, zero_point = source.get_output_details()[0]["quantization"]
    expected = (np.array([classify(image=image)["scores"] for image in images], np.float32) - zero_point) * scale
    assert np.mean(expected.reshape(-1, 10).argmax(1) == labels) > 0.85
    np.testing.assert_array_equal(np.load(tmp_path / "scores/output-0.npy"), expected)
