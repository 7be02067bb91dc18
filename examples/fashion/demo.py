"""Quantizes the Fashion-MNIST model and prints float beside int8."""

import argparse
import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Result:
    accuracy: float
    kilobytes: float
    microseconds: float
    target: str


def call(*command: str | Path) -> str:
    """Shows a command, runs it and returns its output."""
    words = [str(word).removeprefix(f"{Path.cwd()}/") for word in command]
    print("$", shlex.join(words), file=sys.stderr)
    try:
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


def evaluate(qopt: Path, model: Path, logits: Path) -> Result:
    call(qopt, "run", model, "--data", HERE / "test.npz", "-o", logits)
    with np.load(logits) as outputs, np.load(HERE / "test.npz") as test:
        accuracy = float(np.mean(outputs[outputs.files[0]].argmax(axis=1) == test["labels"]))
    timing = json.loads(call(qopt, "bench", model, "--threads", "1", "--json"))
    return Result(
        accuracy, model.stat().st_size / 1000, timing["median_ms"] * 1000, timing["target"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qopt", type=Path, required=True, help="the qopt program")
    parser.add_argument("--output", type=Path, required=True, help="a folder for the results")
    options = parser.parse_args()
    qopt, output = options.qopt, options.output
    output.mkdir(parents=True, exist_ok=True)

    model, quantized = HERE / "model.mlir", output / "model.int8.mlir"
    call(qopt, "quantize", model, "--data", HERE / "calibration.npz", "-o", quantized)
    before = evaluate(qopt, model, output / "logits.float.npz")
    after = evaluate(qopt, quantized, output / "logits.int8.npz")

    print(f"\nFashion-MNIST on one thread, target {after.target}\n")
    print(f"{'':8}{'accuracy':>10}{'file size':>12}{'per image':>12}")
    for name, row in ("float", before), ("int8", after):
        print(f"{name:8}{row.accuracy:10.1%}{row.kilobytes:9.0f} kB{row.microseconds:9.1f} us")
    print(
        f"\nint8 is {before.kilobytes / after.kilobytes:.1f}x smaller"
        f" and runs at {before.microseconds / after.microseconds:.1f}x the speed."
    )


if __name__ == "__main__":
    main()
