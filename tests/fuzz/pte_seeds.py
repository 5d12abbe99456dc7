"""Write the seeds of the .pte fuzzer into a folder: the tests' programs, with and without segments."""

import shutil
import sys
from pathlib import Path

import pte_programs
from pte_writer import program

folder = Path(sys.argv[1])
methods = [
    pte_programs.round_trip("uint8", 5, 0.1, 131),
    pte_programs.round_trip("int16", 5, 0.1, 0, real="float16", is_dynamic=True),
    pte_programs.one_partition_twice(),
    pte_programs.loops_and_variables(),
    pte_programs.channels_last(),
    pte_programs.scalar(),
    pte_programs.wide_indices(),
]
for index, method in enumerate(methods):
    (folder / f"segments-{index}.pte").write_bytes(program(method))
    (folder / f"inline-{index}.pte").write_bytes(program(method, in_segments=False))
shutil.copy(Path(__file__).parents[1] / "formats/sample.pte", folder)
