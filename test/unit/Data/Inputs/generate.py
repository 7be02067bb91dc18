"""Writes the files in this folder with NumPy, to check qopt against it."""

import zipfile
from pathlib import Path
from unittest import mock

import numpy as np


def main() -> None:
    folder = Path(__file__).parent
    x = np.arange(24, dtype="<f4").reshape(4, 2, 3)

    for major in (1, 2, 3):
        with (folder / f"version{major}.npy").open("wb") as file:
            np.lib.format.write_array(file, x, version=(major, 0))
    np.save(folder / "float16.npy", x.astype("<f2"))
    np.save(folder / "big-endian.npy", x.astype(">f4"))
    np.save(folder / "fortran-float64.npy", np.asfortranarray(x.astype(">f8")))
    np.savez_compressed(folder / "deflated.npz", labels=np.array([None]), x=x)
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        np.savez(folder / "zip64.npz", x)


if __name__ == "__main__":
    main()
