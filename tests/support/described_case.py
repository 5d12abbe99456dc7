"""A folder with a model, its inputs and a desc.json, as Arm's reference model takes them."""

import json

import numpy as np


class Case:
    def __init__(self, folder, graph, outputs, inputs, **keys):
        """`inputs` maps names to arrays; `keys` go into the description."""
        folder.mkdir(exist_ok=True)
        self.folder, self.desc_path = folder, folder / "desc.json"
        self.model = graph.save(folder / "model.tosa", outputs)
        self.desc = {
            "tosa_file": self.model.name,
            "ifm_name": list(inputs),
            "ifm_file": [f"input-{index}.npy" for index in range(len(inputs))],
            **keys,
        }
        self.desc.setdefault("ofm_name", outputs)
        self.desc.setdefault("ofm_file", [f"output-{index}.npy" for index in range(len(self.desc["ofm_name"]))])
        for file, array in zip(self.desc["ifm_file"], inputs.values(), strict=True):
            np.save(folder / file, array)
        self.desc_path.write_text(json.dumps(self.desc, indent=2))
        self.flag = f"--test_desc={self.desc_path}"

    def take_outputs(self):
        """Removes the files, so that the next run has to write its own."""
        paths = [self.folder / file for file in self.desc["ofm_file"]]
        arrays = [np.load(path) for path in paths]
        for path in paths:
            path.unlink()
        return arrays


def assert_same(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
