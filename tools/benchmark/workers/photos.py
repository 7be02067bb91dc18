"""Turns cropped photos, each named after its class index, into NCHW inputs and labels."""

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIZE = 224


def load(paths: list[Path], mean: list[float], std: list[float]) -> NDArray[np.float32]:
    images = np.empty((len(paths), 3, SIZE, SIZE), np.float32)
    for image, path in zip(images, paths, strict=True):
        with Image.open(path) as photo:
            if photo.size != (SIZE, SIZE):
                sys.exit(f"{path} has size {photo.size}, expected {(SIZE, SIZE)}")
            pixels = np.asarray(photo.convert("RGB")) / 255
        image[...] = ((pixels - mean) / std).transpose(2, 0, 1)
    return images


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    for name in "--mean", "--std":
        parser.add_argument(name, type=float, nargs=3, required=True)
    for name in "--calibration", "--evaluation":
        parser.add_argument(name, type=Path, nargs="+", required=True)
    parser.add_argument("--batch", type=int, default=1, help="keep only whole batches")
    parser.add_argument("--at-most", type=int, nargs=2, help="of each part, evenly spread")
    options = parser.parse_args()
    for part, paths in enumerate((options.calibration, options.evaluation)):
        if options.at_most and (count := options.at_most[part]) < len(paths):
            paths[:] = [paths[index * len(paths) // count] for index in range(count)]
        if len(paths) < options.batch:
            sys.exit(f"{paths[0].parent} has too few photos for a batch of {options.batch}")
        del paths[len(paths) - len(paths) % options.batch :]
    for path in options.evaluation:
        if not path.stem.isdecimal():
            sys.exit(f"{path} is not named after its class index")

    options.output.mkdir()
    for name, paths in ("calibration", options.calibration), ("evaluation", options.evaluation):
        np.savez(options.output / f"{name}.npz", image=load(paths, options.mean, options.std))
    np.save(options.output / "labels.npy", [int(path.stem) for path in options.evaluation])


if __name__ == "__main__":
    main()
