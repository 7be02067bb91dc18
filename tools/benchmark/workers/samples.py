"""Reads a data file as a list of batches."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sample = dict[str, NDArray[Any]]


def _count(arrays: Sample) -> int:
    return min(map(len, arrays.values()))


def span(arrays: Sample, start: int, stop: int) -> Sample:
    """The samples in a range. An input such as a recurrent state has several rows for each."""
    rows = {name: len(array) // _count(arrays) for name, array in arrays.items()}
    return {name: array[start * rows[name] : stop * rows[name]] for name, array in arrays.items()}


def load(path: Path, batch: int = 1) -> list[Sample]:
    with np.load(path) as file:
        arrays = dict(file)
    starts = range(0, _count(arrays) - batch + 1, batch)
    return [span(arrays, start, start + batch) for start in starts]
