"""Takes every measurement of one model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from . import accuracy, costs, latency
from .process import Cost, progress
from .qopt_models import QoptModel
from .rows import Row, iree_row, method_rows, onnxruntime_rows, peer_rows, qopt_rows, reference_row
from .workspace import Workspace

PARTS = ("speed", "accuracy", "cost")
Peers = Literal["all", "onnxruntime", "none"]


@dataclass
class Results:
    rows: list[Row]
    latencies: dict[int, list[latency.Series]] = field(default_factory=dict)
    # By row name, then by setting.
    accuracies: dict[str, dict[str, accuracy.Accuracy]] = field(default_factory=dict)
    quantizing: dict[str, Cost] = field(default_factory=dict)
    # The quantizer that the others' times are divided by.
    baseline: str = ""
    library: costs.LibraryCost | None = None


def _rows(space: Workspace, qopt: QoptModel | None, peers: Peers, timed: bool) -> list[Row]:
    rows = qopt_rows(qopt) if qopt else []
    if qopt and peers == "all" and timed:
        return [*rows, *method_rows(qopt), *peer_rows(space), iree_row(qopt)]
    # The table of accuracies needs only qopt's default. IREE runs that very quantization.
    others = peer_rows(space) if peers == "all" else [reference_row(space)]
    if peers == "onnxruntime":
        others = [*onnxruntime_rows(space), *others]
    return [*(row for row in rows if row.headline), *others]


def measure(
    space: Workspace, program: Path | None, peers: Peers, parts: Sequence[str], rounds: int
) -> Results:
    qopt = QoptModel(program, space, "default") if program else None
    results = Results(_rows(space, qopt, peers, "speed" in parts))
    if "accuracy" in parts:
        reference = reference_row(space).timed[""].logits()
        for row in (row for row in results.rows if row.scored):
            progress(f"Scoring {row.name}")
            results.accuracies[row.name] = {
                setting: accuracy.score(engine.logits(), reference, space)
                for setting, engine in row.scored.items()
            }
    if "speed" in parts:
        results.latencies = latency.measure(results.rows, rounds)
    if "cost" in parts:
        progress("Timing the quantizers and the compiler")
        quantizers = costs.qopt_quantizers(qopt) if qopt else {}
        if peers != "none":
            results.baseline, quantizer = costs.onnxruntime_quantizer(space)
            quantizers[results.baseline] = quantizer
        results.quantizing = costs.of_quantizers(quantizers)
        if qopt:
            results.library = costs.of_library(qopt)
    return results
