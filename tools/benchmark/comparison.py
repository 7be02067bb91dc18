"""Takes every measurement of one model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import accuracy, latency
from .engines import OnnxRuntimeDynamicModel, OnnxRuntimeModel, Qopt
from .process import Cost, progress
from .rows import QOPT_DYNAMIC, QOPT_INT8, Row, peer_rows, qopt_rows, reference_row
from .workspace import Workspace

PARTS = ("speed", "accuracy", "cost")


@dataclass
class Results:
    rows: list[Row]
    latencies: latency.Latencies = field(default_factory=dict)
    # By row name, then by setting.
    accuracies: dict[str, dict[str, accuracy.Accuracy]] = field(default_factory=dict)
    costs: dict[str, Cost] = field(default_factory=dict)


def _costs(space: Workspace, qopt: Path | None, peers: bool) -> dict[str, Cost]:
    costs = {}
    if qopt:
        costs[QOPT_INT8] = Qopt(qopt, space, "timed", []).quantizing_cost()
    if peers and space.model.transformer:
        if qopt:
            costs[QOPT_DYNAMIC] = Qopt(qopt, space, "timed", ["--dynamic"]).quantizing_cost()
        dynamic = OnnxRuntimeDynamicModel(space, fused=True, per_channel=True)
        costs["ONNX Runtime, dynamic"] = dynamic.quantizing_cost()
    elif peers:
        costs["ONNX Runtime, min/max"] = OnnxRuntimeModel(space, "minmax", "u8").quantizing_cost()
    return costs


def measure(
    space: Workspace, qopt: Path | None, peers: bool, parts: Sequence[str], rounds: int, runs: int
) -> Results:
    rows = qopt_rows(qopt, space) if qopt else []
    if peers:
        rows += peer_rows(space)
    else:
        rows = [*(row for row in rows if row.name == QOPT_INT8), reference_row(space)]
    results = Results(rows)
    if "accuracy" in parts:
        reference = reference_row(space).settings[""].logits()
        for row in rows:
            progress(f"Scoring {row.name}")
            results.accuracies[row.name] = {
                setting: accuracy.score(engine.logits(), reference, space)
                for setting, engine in row.settings.items()
            }
    if "speed" in parts:
        results.latencies = latency.measure(rows, rounds, runs)
    if "cost" in parts:
        progress("Timing the quantizers")
        results.costs = _costs(space, qopt, peers)
    return results
