"""Writes one model's comparison as Markdown."""

from collections.abc import Iterator

from . import summary
from .comparison import Results
from .costs import LibraryCost
from .latency import Series, fastest
from .markdown import table
from .rows import Row
from .summary import quartiles, threads_name
from .workspace import Workspace

ACCURACY_COLUMNS = {
    "top1": ("Top-1", ".2%"),
    "agreement": ("Agreement", ".2%"),
    "cosine": ("Cosine", ".5f"),
    "sqnr": ("SQNR, dB", ".1f"),
}
EXPORTERS = {"torchscript": "TorchScript", "dynamo": "dynamo"}


def heading(machine: str, versions: dict[str, str]) -> str:
    return f"{machine}; {', '.join(f'{name} {version}' for name, version in versions.items())}\n"


class _Notes:
    """Numbers the settings that cells refer to."""

    def __init__(self) -> None:
        self._settings: list[str] = []

    def mark(self, setting: str) -> str:
        if not setting:
            return ""
        if setting not in self._settings:
            self._settings.append(setting)
        return f" ({self._settings.index(setting) + 1})"

    def legend(self) -> str:
        notes = "; ".join(f"({n}) {setting}" for n, setting in enumerate(self._settings, 1))
        return f"\nBest setting for each figure: {notes}.\n" if notes else ""


def _latency(row: Row, series: list[Series], notes: _Notes) -> str:
    own = [each for each in series if each.row is row]
    best = fastest(own)
    if best is None:
        return "failed" if own else ""
    if len(best.turns) < max(len(each.turns) for each in series):
        return f"about {best.milliseconds:.2f}{notes.mark(best.setting)}"
    low, high = quartiles(best.turns)
    return f"{best.milliseconds:.2f} [{low:.2f}, {high:.2f}]{notes.mark(best.setting)}"


def _score(scores: dict[str, float], style: str, notes: _Notes) -> str:
    if not scores:
        return ""
    setting = max(scores, key=scores.__getitem__)
    return f"{scores[setting]:{style}}{notes.mark(setting)}"


def _figures(results: Results) -> str:
    everything = [score for row in results.accuracies.values() for score in row.values()]
    columns = {
        name: column
        for name, column in ACCURACY_COLUMNS.items()
        if any(getattr(score, name) is not None for score in everything)
    }
    notes, lines = _Notes(), []
    for row in results.rows:
        cells = [_latency(row, series, notes) for series in results.latencies.values()]
        for name, (_, style) in columns.items():
            scores = results.accuracies.get(row.name, {})
            cells.append(_score({s: getattr(a, name) for s, a in scores.items()}, style, notes))
        if any(cells):
            lines.append([row.name, *cells])
    header = ["Engine", *(f"{threads_name(n)}, ms" for n in results.latencies)]
    header += [title for title, _ in columns.values()]
    return table(header, lines) + notes.legend() if lines else ""


def _remarks(space: Workspace, results: Results) -> Iterator[str]:
    for line in summary.lines(space.model, results.latencies):
        for threads, case in line.cases.items():
            if case.peer and (speed := case.speed("qopt")):
                peer = case.peer.row.name
                yield f"On {threads_name(threads)}, qopt has {speed:.2f}x the speed of {peer}"
    for threads, series in results.latencies.items():
        for failed in (each for each in series if each.failure):
            name = ", ".join(filter(None, [failed.row.name, failed.setting]))
            yield f"**Failed** on {threads_name(threads)}: {name}"


def _provenance(space: Workspace, results: Results) -> str:
    model = space.model
    weights = f"`{model.source}`"
    if space.seeded:
        weights = f"**Seeded weights**, so no top-1: {weights} could not be downloaded"
    facts = [weights]
    if exporter := model.export.exporter:
        facts.append(f"Exported by PyTorch's {EXPORTERS[exporter]} exporter")
    if model.symbolic:
        facts[-1] += ", with symbolic batch and length"
    if results.accuracies:
        facts.append(f"Scored on {len(space.labels)} samples")
    return f"{'. '.join(facts)}.\n"


def _quantizing(results: Results) -> str:
    header = ["Quantizer", "Seconds", "Peak memory, MB"]
    lines = [[n, f"{c.seconds:.1f}", f"{c.megabytes:.0f}"] for n, c in results.quantizing.items()]
    if baseline := results.quantizing.get(results.baseline):
        header.append("Share of ONNX Runtime's time")
        for line, cost in zip(lines, results.quantizing.values(), strict=True):
            line.append(f"{cost.seconds / baseline.seconds:.0%}")
    return table(header, lines)


def _library(cost: LibraryCost) -> str:
    return (
        f"`qopt compile` takes {cost.compile_seconds:.2f} s. The library is ready in"
        f" {cost.ready_milliseconds:.1f} ms. It is {cost.megabytes:.2f} MB, which is"
        f" {cost.megabytes - cost.weight_megabytes:.2f} MB more than its weights.\n"
    )


def comparison(space: Workspace, results: Results) -> str:
    parts = [
        f"## {space.model.title}\n",
        _provenance(space, results),
        _figures(results),
        "".join(f"- {remark}.\n" for remark in _remarks(space, results)),
        _quantizing(results) if results.quantizing else "",
        _library(results.library) if results.library else "",
    ]
    return "\n".join(filter(None, parts))
