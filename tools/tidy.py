"""Run clang-tidy once on each source of a build. Usage: tidy.py BUILD [FILE...]

A kernel is compiled for several instruction-set levels. Kernels take turns among those, so that every level's
headers are checked and no file is checked twice.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(build: Path, wanted: set[Path]) -> int:
    compilations = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compilations[Path(entry["file"])].append(entry)
    chosen = [entries[turn % len(entries)] for turn, (_, entries) in enumerate(sorted(compilations.items()))]
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(chosen))

    def passes(source: Path) -> bool:
        result = subprocess.run(["clang-tidy", "--quiet", "-p", database, source], capture_output=True, text=True)
        if result.returncode:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, sorted(wanted & compilations.keys() if wanted else compilations)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), {Path(name).resolve() for name in sys.argv[2:]}))
