"""Gives a model's matmuls 8-bit weights in blocks, with ONNX Runtime's MatMulNBits quantizer."""

import argparse
from pathlib import Path

import onnx
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

# Activations are rounded block by block too, so that the products are of integers.
INT8_ACCURACY_LEVEL = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--block", type=int, required=True)
    options = parser.parse_args()

    quantizer = MatMulNBitsQuantizer(
        onnx.load(options.model),
        bits=8,
        block_size=options.block,
        accuracy_level=INT8_ACCURACY_LEVEL,
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(options.output))


if __name__ == "__main__":
    main()
