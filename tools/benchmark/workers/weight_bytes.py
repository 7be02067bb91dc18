"""Prints the bytes that a float model's weights take in int8, with its vectors left in float."""

import argparse
import math
from pathlib import Path

import onnx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    tensors = onnx.load(parser.parse_args().model).graph.initializer
    print(sum(math.prod(tensor.dims) * (1 if len(tensor.dims) > 1 else 4) for tensor in tensors))


if __name__ == "__main__":
    main()
