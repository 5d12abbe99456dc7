#!/usr/bin/env python3
"""Scores a classifier on a data set with Ray Data, on a cluster that is already running.

    ray get-auth-token --generate
    ray start --head --disable-usage-stats
    score_with_ray.py digits/model.tosa digits/images.npy digits/labels.npy

It needs `pip install "ray[data]"`, and tosart on every node. The model travels to the workers by pickling, so they
need no shared disk. For data that is not on the driver, replace `from_items` with a reader such as `read_parquet`.
"""

import argparse
from typing import Any

import numpy as np
import ray
import tosart

SAMPLES_PER_BLOCK = 128


class Classify:
    """Ray makes one for each worker, so the model is prepared once there."""

    def __init__(self, model: tosart.Model) -> None:
        self.model = model
        self.shape = [abs(size) for size in model.inputs[0].shape or ()]  # a dynamic batch becomes 1

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        answers = [self.model.run(image.reshape(self.shape))[0].argmax() for image in batch["image"]]
        return {"correct": (np.array(answers) == batch["label"]).astype(np.int64)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("images", help="a .npy file of quantized samples")
    parser.add_argument("labels", help="a .npy file")
    parser.add_argument("--address", default="auto", help="of the cluster (default: $RAY_ADDRESS, or this machine's)")
    arguments = parser.parse_args()

    images, labels = np.load(arguments.images, mmap_mode="r"), np.load(arguments.labels)
    model = tosart.load(arguments.model, threads=1)  # Ray gives each worker one CPU

    ray.init(arguments.address)
    rows = [{"image": np.array(image), "label": int(label)} for image, label in zip(images, labels, strict=True)]
    data = ray.data.from_items(rows, override_num_blocks=len(rows) // SAMPLES_PER_BLOCK + 1)
    workers = ray.data.ActorPoolStrategy(min_size=1, max_size=int(ray.cluster_resources()["CPU"]))
    scored = data.map_batches(Classify, fn_constructor_args=(model,), compute=workers, num_cpus=1)
    correct = sum(int(batch["correct"].sum()) for batch in scored.iter_batches())
    print(f"accuracy: {correct} of {len(labels)}, {correct / len(labels):.2%}")


if __name__ == "__main__":
    main()
