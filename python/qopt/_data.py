"""Takes samples from any iterable to files, one at a time. Repair reads them more than once."""

import os
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._command import Error, warn

Array = NDArray[Any]
Data = str | os.PathLike[str] | Iterable[Any]


def to_array(value: Any) -> Array:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        # NumPy has no bfloat16.
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    return np.asarray(value)


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__")


@dataclass
class Samples:
    folder: Path
    first: dict[str, Array] = field(default_factory=dict)
    # For each input, the axes whose sizes differ between samples.
    varying: dict[str, set[int]] = field(default_factory=dict)
    # What followed the inputs in each tuple, as a DataLoader's labels do.
    labels: list[Array] = field(default_factory=list)
    # The files whose shapes are not those of the first.
    uneven: list[Path] = field(default_factory=list)

    def add(self, number: int, arrays: dict[str, Array]) -> None:
        self.first = self.first or {name: array.copy() for name, array in arrays.items()}
        if [(k, x.ndim) for k, x in arrays.items()] != [(k, x.ndim) for k, x in self.first.items()]:
            raise Error(f"sample {number} has other arrays or numbers of axes than the first")
        path = self.folder / f"{number:09}.npz"
        with zipfile.ZipFile(path, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        for name, array in arrays.items():
            differ = np.not_equal(array.shape, self.first[name].shape)
            self.varying.setdefault(name, set()).update(np.flatnonzero(differ).tolist())
        if any(array.shape != self.first[name].shape for name, array in arrays.items()):
            self.uneven.append(path)

    def keep_even(self) -> None:
        if self.uneven:
            warn(f"{len(self.uneven)} sample(s) lack the shapes of the first, and are left out")
        for path in self.uneven:
            path.unlink()
        self.labels.clear()


def _holds_numbers(array: Array) -> bool:
    return array.dtype.kind in "biuf"


def spool(data: Iterable[Any], folder: Path, get_names: Callable[[], Sequence[str]]) -> Samples:
    """`get_names` gives the inputs that the arrays of a tuple are for."""
    samples = Samples(folder)
    folder.mkdir()
    is_one = _is_array(data) or isinstance(data, Mapping)
    for number, item in enumerate([data] if is_one else data):
        if isinstance(item, Mapping):
            arrays = {name: to_array(item[name]) for name in sorted(item)}
            arrays = {name: array for name, array in arrays.items() if _holds_numbers(array)}
        elif isinstance(item, list | tuple) and item and _is_array(item[0]):
            names = get_names() if len(item) > 1 else ["arr_0"]
            arrays = {name: to_array(part) for name, part in zip(names, item, strict=False)}
            if len(item) == len(names) + 1:
                samples.labels.append(to_array(item[-1]).ravel())
        else:
            arrays = {"arr_0": to_array(item)}
        if not arrays or not all(map(_holds_numbers, arrays.values())):
            raise Error(f"sample {number} is no array of numbers, nor a tuple or a dict of them")
        samples.add(number, arrays)
    if not samples.first:
        raise Error("the data has no samples")
    return samples
