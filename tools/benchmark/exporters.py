"""Checks qopt on what PyTorch's exporters write for torchvision's models."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from . import markdown
from .environments import Environment
from .process import BenchmarkError, progress, run
from .workspace import cached

# One model of each family, with the side of its input. Only the first is worth timing, so the
# others see small images.
SIZES = {
    "resnet18": 224,
    "mobilenet_v3_small": 96,
    "mnasnet0_5": 96,
    "efficientnet_b0": 96,
    "densenet121": 96,
    "googlenet": 96,
    "inception_v3": 139,
    "squeezenet1_1": 96,
}
# This one is exported in every format, and must give one program.
COMPARED = "resnet18"
FILES = {"onnx": "onnx.onnx", "tosa": "tosa.mlir", "linalg": "linalg.mlir"}
MIN_FLOAT_SQNR = 70
MIN_INT8_SQNR = 20


def sqnr(qopt: Path, model: Path) -> float:
    """How close the model's results are to PyTorch's, in decibels."""
    expected = np.load(model.with_name("expected.npy")).astype(np.float64)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "output.npz"
        samples = model.with_name("samples.npy")
        run([qopt, "run", model, "--data", samples, "-o", output, "--threads", 1])
        with np.load(output) as arrays:
            (found,) = arrays.values()
    return float(10 * np.log10(np.sum(expected**2) / np.sum((found - expected) ** 2)))


def quantize(qopt: Path, model: Path) -> Path:
    output = model.with_suffix(".int8.mlirbc")
    data = model.with_name("calibration.npy")
    run([qopt, "quantize", model, "--data", data, "-o", output, "--strict"])
    return output


def fused_ops(qopt: Path, model: Path) -> list[str]:
    """Each op of the fused graph and of its tails, without its names and its scales."""
    text = run([qopt, model, "--qopt-fuse", "--mlir-elide-elementsattrs-if-larger=1"]).stdout
    text = re.sub(r'%\w+|qopt\.name = "[^"]*"|!per_channel\d*|:f32[^>]*', "", text)
    return [line for line in text.splitlines() if re.search(r"= qopt\.(?!constant)|} : ", line)]


def check(qopt: Path, exporter: Environment, parent: Path, name: str) -> list[list[str]]:
    """A row for each format, whose last entry says what is wrong with it."""
    formats = list(FILES) if name == COMPARED else ["linalg"]
    folder = cached(
        parent / f"{name}-{SIZES[name]}",
        lambda output: [
            *exporter.worker("export_torchvision"),
            name,
            SIZES[name],
            output,
            *formats,
        ],
    )
    rows, programs = [], []
    for source in formats:
        progress(f"Checking {name} from {source}")
        model = folder / FILES[source]
        quantized = quantize(qopt, model)
        programs.append(fused_ops(qopt, quantized))
        in_float, in_int8 = sqnr(qopt, model), sqnr(qopt, quantized)
        holds = {
            "float differs": in_float >= MIN_FLOAT_SQNR,
            "int8 is noisy": in_int8 > MIN_INT8_SQNR,
            f"fused ops differ from {formats[0]}": programs[-1] == programs[0],
        }
        faults = ", ".join(fault for fault, good in holds.items() if not good)
        rows.append([name, source, f"{in_float:.1f}", f"{in_int8:.1f}", faults])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "environment", type=Path, help="has torch, torchvision, onnx and torch-mlir"
    )
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--model", action="append", choices=SIZES, help="default: all")
    options = parser.parse_args()
    qopt, parent = options.build / "bin" / "qopt", options.build / "benchmark" / "exporters"
    exporter = Environment(options.environment)
    try:
        rows = [
            row for name in options.model or SIZES for row in check(qopt, exporter, parent, name)
        ]
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
    print(markdown.table(["Model", "From", "Float, dB", "int8, dB", "Faults"], rows))
    sys.exit(any(row[-1] for row in rows))


if __name__ == "__main__":
    main()
