import socket
import subprocess
import sys

import numpy as np
import pytest
from tosa_tools import tosa_reference_model as arm_model


@pytest.fixture
def cluster(run, with_wheel, tmp_path_factory):
    """A cluster of two CPUs that keeps to the loopback interface. Yields the environment of its clients."""
    home = tmp_path_factory.mktemp("ray")
    # Without this file Ray asks the clouds' metadata services where it runs, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    settings["RAY_USAGE_STATS_REPORT_URL"] = ""  # or it reports to its makers that reporting is off
    environment = {**with_wheel, **settings, "RAY_ADDRESS": f"127.0.0.1:{port}"}
    run("ray", "get-auth-token", "--generate", env=environment)  # kept under HOME
    options = f"--port={port} --node-ip-address=127.0.0.1 --num-cpus=2 --include-dashboard=false --disable-usage-stats"
    command = ["ray", "start", "--head", "--block", "--object-store-memory=200000000", *options.split()]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as head:
        try:
            assert any("Ray runtime started" in line for line in head.stdout)
            yield environment
        finally:
            head.terminate()


def test_the_example_scores_as_arms_model_does(run, cluster, root, digits):
    data, images, labels = (
        (digits / "model.tosa").read_bytes(),
        np.load(digits / "images.npy"),
        np.load(digits / "labels.npy"),
    )
    answers = [arm_model.run(data, [image])[0][0].argmax() for image in images]
    files = [digits / name for name in ("model.tosa", "images.npy", "labels.npy")]
    printed = run(sys.executable, root / "examples/score_with_ray.py", *files, env=cluster)
    assert f"accuracy: {np.sum(answers == labels)} of 360," in printed
