import json
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def old_file(tmp_path_factory):
    """The path of a graph of old_operators.py, as encode_old_releases.py wrote it."""
    folder = tmp_path_factory.mktemp("old")
    with zipfile.ZipFile(Path(__file__).with_name("old_releases.zip")) as archive:
        archive.extractall(folder)
    return lambda release, group: folder / f"{release}-{group.__name__}.tosa"


def save_inputs(folder, arrays):
    paths = [folder / f"input-{index}.npy" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    return paths


@pytest.fixture
def run(tosart, tmp_path_factory):
    """The outputs of `tosart run` for these arrays."""

    def run_model(model, arrays, *options):
        folder = tmp_path_factory.mktemp("run")
        tosart("run", model, *save_inputs(folder, arrays), "-o", folder, *options)
        return [np.load(folder / f"output-{index}.npy") for index in range(len(list(folder.glob("output-*"))))]

    return run_model


@pytest.fixture
def run_in_arm(arm, tmp_path_factory):
    """The outputs of Arm's reference model. `inputs` maps names to arrays."""

    def run_model(model, inputs, output_names):
        folder = tmp_path_factory.mktemp("arm")
        files = [f"output-{index}.npy" for index in range(len(output_names))]
        description = {"tosa_file": str(model), "ifm_name": list(inputs), "ofm_name": output_names, "ofm_file": files}
        description["ifm_file"] = [path.name for path in save_inputs(folder, list(inputs.values()))]
        (folder / "desc.json").write_text(json.dumps(description))
        arm("tosa_reference_model", "--test_desc", folder / "desc.json", "--tosa_level", "NONE")
        return [np.load(folder / file) for file in files]

    return run_model


@pytest.fixture
def flatc(arm_bin, tmp_path_factory):
    """Encodes a dict to a file, or decodes a file to a dict, by today's schema."""

    def convert(source, *options):
        folder = tmp_path_factory.mktemp("flatc")
        command = ["flatc", "--no-warnings", "--strict-json", "-o", folder, *options]
        if isinstance(source, Path):
            subprocess.run([*command, "--json", arm_bin / "tosa.fbs", "--", source], check=True)
            return json.loads((folder / f"{source.stem}.json").read_text())
        (folder / "model.json").write_text(json.dumps(source))
        subprocess.run([*command, "--binary", arm_bin / "tosa.fbs", folder / "model.json"], check=True)
        return folder / "model.tosa"

    return convert


@pytest.fixture
def inspect(tosart):
    return lambda model: json.loads(tosart("inspect", model, "--json").stdout)


@pytest.fixture
def write(tmp_path):
    """Writes a model's bytes into the test's folder, and gives the path."""

    def write_model(data):
        (tmp_path / "model.tosa").write_bytes(data)
        return tmp_path / "model.tosa"

    return write_model
