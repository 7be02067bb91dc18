"""Reads a data file as batches of one."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sample = dict[str, NDArray[Any]]


def load(path: Path) -> list[Sample]:
    with np.load(path) as file:
        arrays = dict(file)
    count = len(next(iter(arrays.values())))
    return [{name: array[i : i + 1] for name, array in arrays.items()} for i in range(count)]
