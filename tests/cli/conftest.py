import html
import json

import numpy as np
import pytest


@pytest.fixture
def save(tmp_path):
    """Writes a model's bytes or an array into the test's folder, and gives the path."""

    def write(name, contents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, bytes):
            path.write_bytes(contents)
        else:
            np.save(path, contents)
        return path

    return write


@pytest.fixture
def outputs(tosart, tmp_path_factory):
    """The arrays that `tosart run ARGUMENT...` writes, in the model's order."""

    def run(*arguments, **options):
        folder = tmp_path_factory.mktemp("outputs")
        tosart("run", *arguments, "-o", folder, **options)
        return [np.load(folder / f"output-{i}.npy") for i in range(len(list(folder.glob("output-*.npy"))))]

    return run


@pytest.fixture
def graphviz(installed):
    """Lays out DOT text in one of Graphviz's formats."""
    dot = installed("dot")
    return lambda text, form: dot(f"-T{form}", input=text).stdout


@pytest.fixture
def browser(installed, tmp_path_factory):
    """Opens a page in Chromium, runs the body of a JavaScript function there, and gives what that returns."""
    chromium = installed("chromium")

    def evaluate(page, script):
        folder = tmp_path_factory.mktemp("browser")
        probe = f"<script>document.body.textContent = 'RESULT' + JSON.stringify((() => {{ {script} }})())</script>"
        (folder / "page.html").write_bytes(page.read_bytes() + probe.encode())
        offline = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1400,900"]
        shown = chromium(*options, *offline, f"--user-data-dir={folder}", "--dump-dom", folder / "page.html").stdout
        return json.JSONDecoder().raw_decode(html.unescape(shown.partition("<body>RESULT")[2]))[0]

    return evaluate
