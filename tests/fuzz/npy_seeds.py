"""Write the seeds of the .npy fuzzer into a folder: each type, format and order that NumPy saves."""

import itertools
import sys
from pathlib import Path

import numpy as np

TYPES = ["?", "i1", "<i2", ">i4", "<i8", "u1", ">u2", "<u4", ">u8", "<f2", ">f4", "<f4", "<f8", "V1", "V2", "<c8"]
SHAPES = [(), (5,), (2, 3, 2), (0, 3)]

for number, (dtype, shape) in enumerate(itertools.product(TYPES, SHAPES)):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    array = np.asarray(values.astype(dtype.replace("V", "u")).view(dtype), order="CF"[number // 4 % 2])
    with open(Path(sys.argv[1]) / f"{number}.npy", "wb") as file:
        np.lib.format.write_array(file, array, (1 + number % 3, 0))
