"""Copies the first samples of a data file."""

import argparse
from pathlib import Path

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()

    with np.load(options.data) as file:
        np.savez(options.output, **{name: array[: options.count] for name, array in file.items()})


if __name__ == "__main__":
    main()
