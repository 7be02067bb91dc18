"""Quantizes a model with NNCF, for OpenVINO."""

import argparse
from pathlib import Path

import nncf
import openvino as ov

from . import samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("preset", type=nncf.QuantizationPreset)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()

    data = samples.load(options.data)
    quantized = nncf.quantize(
        ov.Core().read_model(options.model),
        nncf.Dataset(data),
        preset=options.preset,
        target_device=nncf.TargetDevice.CPU,
        subset_size=len(data),
    )
    ov.save_model(quantized, options.output, compress_to_fp16=False)


if __name__ == "__main__":
    main()
