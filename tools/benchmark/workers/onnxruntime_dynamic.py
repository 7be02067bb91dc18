"""Quantizes a model with ONNX Runtime's dynamic quantizer, and prints the seconds it took."""

import argparse
import time
from pathlib import Path

import onnx
from onnxruntime import quantization


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--per-channel", action="store_true")
    parser.add_argument("--reduce-range", action="store_true")
    parser.add_argument("--convolutions", action="store_true")
    options = parser.parse_args()

    start = time.perf_counter()
    quantization.quantize_dynamic(
        options.model,
        options.output,
        # In a transformer, integer convolutions and embeddings cost accuracy and save no time.
        op_types_to_quantize=["MatMul", "Attention", "LSTM", *["Conv"] * options.convolutions],
        per_channel=options.per_channel,
        reduce_range=options.reduce_range,
        weight_type=quantization.QuantType.QInt8,
        # ONNX's type inference stops at the fused operators.
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    print(f"\n{time.perf_counter() - start}")


if __name__ == "__main__":
    main()
