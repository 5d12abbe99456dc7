"""Make old_releases.zip: the graphs of support/old_operators.py, each encoded by flatc from its release's own schema.

    PYTHONPATH=tests/support python tests/formats/encode_old_releases.py CLONE

CLONE is a git clone of github.com/pytorch-labs/tosa_serialization_lib-mirror. It fails unless the graphs of each
release use all of its operators, and give every field of every attribute a value other than the default.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from old_graph import RELEASES
from old_operators import CASES, OTHER_CASES, make


def names_in_schema(schema):
    text = re.sub(r"//.*", "", schema)
    operators = set(re.findall(r"[A-Z]\w+", re.search(r"enum Op:\w+ {(.*?)}", text, re.S)[1])) - {"UNKNOWN", "RESERVED"}
    tables = re.findall(r"table (\w+Attribute) {(.*?)}", text, re.S)
    return operators | {f"{table}.{field}" for table, body in tables for field in re.findall(r"(\w+):.*;", body)}


def names_in_graph(graph):
    for operator in (operator for block in graph.blocks for operator in block["operators"]):
        yield operator["op"]
        fields = operator.get("attribute", {})
        yield from (f"{operator['attribute_type']}.{field}" for field, value in fields.items() if value)


def main(clone, folder, archive):
    for release in RELEASES:
        schema = subprocess.check_output(["git", "-C", clone, "show", f"v{release}:schema/tosa.fbs"], text=True)
        (folder / "tosa.fbs").write_text(schema)
        unused = names_in_schema(schema)
        for group in (group for its_release, group in CASES + OTHER_CASES if its_release == release):
            graph = make(release, group)
            unused -= set(names_in_graph(graph))
            (folder / "model.json").write_text(json.dumps(graph.as_json()))
            subprocess.run(["flatc", "--no-warnings", "--binary", "tosa.fbs", "model.json"], cwd=folder, check=True)
            entry = zipfile.ZipInfo(f"{release}-{group.__name__}.tosa")
            archive.writestr(entry, (folder / "model.tosa").read_bytes(), zipfile.ZIP_DEFLATED)
        if unused:
            sys.exit(f"the graphs of {release} leave out {', '.join(sorted(unused))}")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(Path(__file__).with_name("old_releases.zip"), "w") as out,
    ):
        main(sys.argv[1], Path(scratch), out)
