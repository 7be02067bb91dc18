"""Prepares or quantizes a model with ONNX Runtime, and prints the seconds it took."""

import argparse
import time
from pathlib import Path

from onnxruntime import quantization

from . import samples

METHODS = {
    "minmax": quantization.CalibrationMethod.MinMax,
    "percentile": quantization.CalibrationMethod.Percentile,
}
TYPES = {
    "u8": quantization.QuantType.QUInt8,
    "s8": quantization.QuantType.QInt8,
    "u16": quantization.QuantType.QUInt16,
}


class Reader:
    """ONNX Runtime's CalibrationDataReader protocol."""

    def __init__(self, path: Path, batch: int) -> None:
        self._samples = samples.load(path, batch)
        self._pending = iter(self._samples)

    def __len__(self) -> int:
        return len(self._samples)

    def set_range(self, start_index: int, end_index: int) -> None:
        self._pending = iter(self._samples[start_index:end_index])

    def get_next(self) -> samples.Sample | None:
        return next(self._pending, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("prepare", "quantize"))
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--method", choices=METHODS)
    parser.add_argument("--activations", choices=TYPES)
    parser.add_argument("--reduce-range", action="store_true")
    parser.add_argument("--only-matmuls", action="store_true")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--stride", type=int, help="hold the activations of so many batches")
    options = parser.parse_args()

    start = time.perf_counter()
    if options.job == "prepare":
        # Shapes are static, so ONNX's own inference is enough.
        quantization.quant_pre_process(options.model, options.output, skip_symbolic_shape=True)
    else:
        quantization.quantize_static(
            options.model,
            options.output,
            Reader(options.data, options.batch),
            op_types_to_quantize=["MatMul", "Gemm", "Conv"] if options.only_matmuls else None,
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            reduce_range=options.reduce_range,
            activation_type=TYPES[options.activations],
            weight_type=TYPES["s8"],
            calibrate_method=METHODS[options.method],
            extra_options={
                # Despite its name, it applies to every method.
                "CalibStridedMinMax": options.stride,
                # ONNX's own Q/DQ has 16 bits only from opset 21.
                "UseQDQContribOps": options.activations == "u16",
            },
        )
    print(f"\n{time.perf_counter() - start}")


if __name__ == "__main__":
    main()
