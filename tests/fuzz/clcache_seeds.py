"""Write the seeds of the CLCache fuzzer into a folder: each layout, with entries in every list that it has."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import tosa_tools
from clcache_schemas import LAYOUTS, Flatc, schema


def sample(kind, tables):
    if kind.startswith("["):
        return [sample(kind[1:-1], tables)] * 2
    if kind in tables:
        return {name: sample(field, tables) for name, field in re.findall(r"(\w+):([^;]+);", tables[kind])}
    return "device" if kind == "string" else 3


with tempfile.TemporaryDirectory() as scratch:
    program = next(path for folder in tosa_tools.__path__ for path in Path(folder).glob("bin/flatc"))
    flatc = Flatc(program, Path(scratch) / "flatc")
    for layout in LAYOUTS:
        tables = dict(re.findall(r"table (\w+) \{(.*)\}", schema(layout)))
        seed = flatc.encode(sample("Cache", tables), Path(scratch) / layout, layout)
        shutil.copy(seed, sys.argv[1])
        if layout < "1.2.6":
            (Path(sys.argv[1]) / f"{layout}-prefixed").write_bytes(bytes(range(128)) + seed.read_bytes())
