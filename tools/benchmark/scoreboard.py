"""The table of all models' accuracies, with each peer's quantizer at its best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .accuracy import Accuracy
from .markdown import table
from .rows import Row

PEERS = ("ONNX Runtime", "NNCF")


@dataclass(frozen=True)
class Entry:
    title: str
    exact: Accuracy
    qopt: Accuracy
    peer_sqnr: dict[str, float]  # By quantizer, over all its settings and runtimes.


def entry(
    title: str, rows: Sequence[Row], scores: Mapping[str, Mapping[str, Accuracy]]
) -> Entry | None:
    if "qopt" not in scores:
        return None
    found = {
        peer: [a.sqnr for row in rows if row.quantizer == peer for a in scores[row.name].values()]
        for peer in PEERS
    }
    best = {peer: max(figures) for peer, figures in found.items() if figures}
    return Entry(title, scores["ONNX Runtime, float"][""], scores["qopt"][""], best)


def _task(entry: Entry) -> str:
    if entry.qopt.cosine is not None:
        return f"Cosine {entry.qopt.cosine:.4f}"
    if entry.qopt.top1 is None or entry.exact.top1 is None:
        return "Seeded weights, so only SQNR counts"
    return f"Top-1 {entry.qopt.top1:.2%}, from {entry.exact.top1:.2%}"


def markdown(entries: Sequence[Entry]) -> str:
    header = ["Model", *(f"{name}, dB" for name in ("qopt", *PEERS)), "qopt beside float"]
    rows = [
        [
            each.title,
            f"{each.qopt.sqnr:.1f}",
            *(f"{each.peer_sqnr[peer]:.1f}" if peer in each.peer_sqnr else "" for peer in PEERS),
            _task(each),
        ]
        for each in entries
    ]
    return table(header, rows)
