"""Measures the codec library against PyTorch's casts and row-wise packing."""

import json
from pathlib import Path

from . import environments, host
from .markdown import table
from .process import progress, run


def _row(result: dict[str, str], times: dict[str, float]) -> list[str]:
    bare = f"{times['unclamped']:.3f}" if "unclamped" in times else ""
    ours, theirs = times["qopt"], times["pytorch"]
    return [*result.values(), f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}", bare]


def measure(build: Path, rounds: int) -> str:
    worker = environments.exporter(build / "benchmark").worker("time_codecs")
    progress("Timing the codecs")
    library = build / "tools" / "benchmark" / "libcodec-calls.so"
    results = json.loads(run([*worker, library, rounds]).last_line)
    header = ["Shape", "Format", "Step", "qopt, ms", "PyTorch, ms", "Speedup", "No clamp, ms"]
    rows = [_row(result["case"], result["times"]) for result in results]
    return f"{host.cpu_name()}, one thread\n\n{table(header, rows)}"
