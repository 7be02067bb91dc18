"""Reads a data file as a list of batches."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sample = dict[str, NDArray[Any]]


def load(path: Path, batch: int = 1) -> list[Sample]:
    with np.load(path) as file:
        arrays = dict(file)
    count = len(next(iter(arrays.values())))
    return [
        {name: array[start : start + batch] for name, array in arrays.items()}
        for start in range(0, count - batch + 1, batch)
    ]
