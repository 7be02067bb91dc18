"""Cuts the vocoder out of a Piper voice from huggingface.co."""

import argparse
from pathlib import Path

import onnx

from . import fixed_graph, voices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice")
    parser.add_argument("output", type=Path)
    parser.add_argument("--frames", type=int, required=True)
    options = parser.parse_args()

    _, vocoder = voices.halves(options.voice)
    channels = vocoder.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    shapes = {voices.LATENT: [1, channels, options.frames]}
    onnx.save(fixed_graph.pin(vocoder, shapes), options.output)


if __name__ == "__main__":
    main()
