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
    parser.add_argument("--overflow-fix", action="store_true", help="7-bit weights in every layer")
    parser.add_argument("--transformer", action="store_true", help="also turns on SmoothQuant")
    parser.add_argument("--batch", type=int, default=1)
    options = parser.parse_args()

    data = samples.load(options.data, options.batch)
    fix = {"overflow_fix": nncf.OverflowFix.ENABLE} if options.overflow_fix else {}
    quantized = nncf.quantize(
        ov.Core().read_model(options.model),
        nncf.Dataset(data),
        preset=options.preset,
        model_type=nncf.ModelType.TRANSFORMER if options.transformer else None,
        target_device=nncf.TargetDevice.CPU,
        subset_size=len(data),
        advanced_parameters=nncf.AdvancedQuantizationParameters(**fix),
    )
    ov.save_model(quantized, options.output, compress_to_fp16=False)


if __name__ == "__main__":
    main()
