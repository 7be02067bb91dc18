"""Copies the first samples of a data file."""

import argparse
from pathlib import Path

import numpy as np

from . import samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()

    with np.load(options.data) as file:
        np.savez(options.output, allow_pickle=False, **samples.span(dict(file), 0, options.count))


if __name__ == "__main__":
    main()
