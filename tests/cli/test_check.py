"""`--check` on whole models. tests/unit/test_check.c shows that it can fail."""

import numpy as np


def test_a_black_picture_passes(tosart, shared, tmp_path):
    case = shared / "data" / "models" / "selfie-segmentation-fp32"
    np.save(tmp_path / "black.npy", np.zeros_like(np.load(case / "input-0.npy")))
    tosart("run", case / "model.tosa", tmp_path / "black.npy", "--check")
