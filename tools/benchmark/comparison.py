"""Takes every measurement of one model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import accuracy, latency
from .engines import OnnxRuntimeModel, Qopt
from .process import Cost, progress
from .rows import REFERENCE, Row, peer_rows, qopt_rows
from .workspace import Workspace

PARTS = ("speed", "accuracy", "cost")


@dataclass
class Results:
    rows: list[Row]
    latencies: latency.Latencies = field(default_factory=dict)
    # By row name, then by setting.
    accuracies: dict[str, dict[str, accuracy.Accuracy]] = field(default_factory=dict)
    costs: dict[str, Cost] = field(default_factory=dict)


def measure(
    space: Workspace, qopt: Path | None, parts: Sequence[str], rounds: int, runs: int
) -> Results:
    rows = (qopt_rows(qopt, space) if qopt else []) + peer_rows(space)
    results = Results(rows)
    if "accuracy" in parts:
        reference = next(row for row in rows if row.name == REFERENCE).settings[""].logits()
        for row in rows:
            progress(f"Scoring {row.name}")
            results.accuracies[row.name] = {
                setting: accuracy.score(engine.logits(), reference, space.labels)
                for setting, engine in row.settings.items()
            }
    if "speed" in parts:
        results.latencies = latency.measure(rows, rounds, runs)
    if "cost" in parts:
        progress("Timing the quantizers")
        if qopt:
            results.costs["qopt"] = Qopt(qopt, space, "timed", []).quantizing_cost()
        minmax = OnnxRuntimeModel(space, "minmax", "u8")
        results.costs["ONNX Runtime, min/max"] = minmax.quantizing_cost()
    return results
