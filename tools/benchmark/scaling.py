"""Measures how pass time grows with the graph, and calibration's memory with the data."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np

from . import chain, growth
from .markdown import table
from .process import BenchmarkError, progress, run, run_with_cost

OPS = (10_000, 100_000)
SAMPLES = (1_000, 10_000)
DEMO = Path(__file__).resolve().parents[2] / "examples" / "fashion"


def _pass_seconds(qopt: Path, name: str, source: Path, output: Path, rounds: int) -> float:
    def once() -> float:
        timing = ["--mlir-timing", "--mlir-output-format=json"]
        log = run([qopt, source, f"--qopt-{name}", *timing, "-o", output]).stderr
        # Remarks may come before the report.
        entries = json.loads(log[f"\n{log}".rindex("\n[\n") :])
        outside = ("Parser", "Output", "Rest", "Total")
        return float(sum(e["wall"]["duration"] for e in entries if e["name"] not in outside))

    return min(once() for _ in range(rounds))


def _give_ranges(path: Path) -> None:
    """Stands in for calibration, which would compile the whole graph."""
    text, count = re.subn(
        r"(?m)^ *qopt\.observer .*", r"\g<0> range [-1.0] to [1.0]", path.read_text()
    )
    if not count:
        raise BenchmarkError("--qopt-insert-observers inserted no qopt.observer")
    path.write_text(text)


def _time_passes(qopt: Path, folder: Path, ops: int, rounds: int) -> dict[str, float]:
    source = folder / "chain.mlir"
    source.write_text(chain.generate(ops))
    seconds = {}
    for name in "annotate", "insert-observers", "convert":
        progress(f"Timing {name} on {ops:,} ops")
        if name == "convert":
            _give_ranges(source)
        output = folder / f"{name}.mlir"
        seconds[name] = _pass_seconds(qopt, name, source, output, rounds)
        source = output
    return seconds | {"all three": sum(seconds.values())}


def _quantizing_megabytes(qopt: Path, folder: Path, samples: int) -> float:
    progress(f"Quantizing on {samples:,} samples")
    data = folder / "samples.npz"
    with np.load(DEMO / "test.npz") as test:
        images = test["image"]
    np.savez(data, image=np.resize(images, (samples, *images.shape[1:])))
    output = folder / "quantized.mlir"
    _, cost = run_with_cost([qopt, "quantize", DEMO / "model.mlir", "--data", data, "-o", output])
    return cost.megabytes


def _row(name: str, small: float, large: float, style: str) -> list[str]:
    ratio = f"{large / small:.2f}" if small else ""
    return [name, format(small, style), format(large, style), ratio]


def measure(qopt: Path, rounds: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_time_passes(qopt, Path(folder), ops, rounds) for ops in OPS)
        few, many = (_quantizing_megabytes(qopt, Path(folder), samples) for samples in SAMPLES)
        jobs = table(growth.HEADER, growth.measure(qopt, Path(folder)))
    times = table(
        ["Pass, seconds", *(f"{ops:,} ops" for ops in OPS), "Ratio"],
        [_row(name, small[name], large[name], ".4f") for name in small],
    )
    memory = table(
        ["Peak memory, MB", *(f"{samples:,} samples" for samples in SAMPLES), "Ratio"],
        [_row("qopt quantize", few, many, ".0f")],
    )
    return f"{times}\n{memory}\n{jobs}"
