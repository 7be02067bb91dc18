"""Writes a comparison as Markdown."""

from collections.abc import Callable, Iterator

from .comparison import Results
from .latency import THREADS
from .markdown import table
from .rows import QOPT_FLOAT, QOPT_INT8, Row
from .workspace import Workspace

ACCURACY_COLUMNS = {
    "top1": ("Top-1", ".2%"),
    "agreement": ("Agreement", ".2%"),
    "cosine": ("Cosine", ".5f"),
    "sqnr": ("SQNR, dB", ".1f"),
}
EXPORTERS = {"torchscript": "TorchScript", "dynamo": "dynamo"}


def heading(cpu: str, versions: dict[str, str]) -> str:
    return f"{cpu}; {', '.join(f'{name} {version}' for name, version in versions.items())}\n"


def _threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def _figures(results: Results) -> str:
    notes: list[str] = []

    def cell(values: dict[str, float], best: Callable[..., str], style: str, row: Row) -> str:
        if not values:
            return ""
        setting = best(values, key=values.get)
        if len(row.settings) == 1:
            return format(values[setting], style)
        if setting not in notes:
            notes.append(setting)
        return f"{values[setting]:{style}} ({notes.index(setting) + 1})"

    threads = THREADS if results.latencies else ()
    columns = {
        name: column
        for name, column in ACCURACY_COLUMNS.items()
        if any(
            getattr(a, name) is not None for r in results.accuracies.values() for a in r.values()
        )
    }
    lines = []
    for row in results.rows:
        cells = [cell(results.latencies.get((row.name, n), {}), min, ".2f", row) for n in threads]
        for name, (_, style) in columns.items():
            scores = {s: getattr(score, name) for s, score in results.accuracies[row.name].items()}
            cells.append(cell(scores, max, style, row))
        if any(cells):
            lines.append([row.name, *cells])
    if not lines:
        return ""
    header = ["Engine", *(f"{_threads(n)}, ms" for n in threads), *(c[0] for c in columns.values())]
    legend = "; ".join(f"({number}) {note}" for number, note in enumerate(notes, 1))
    return table(header, lines) + (f"\nBest setting for each figure: {legend}.\n" if notes else "")


def _ratios(results: Results) -> Iterator[str]:
    rivals = [row.name for row in results.rows if row.rival]
    best = {case: min(times.values()) for case, times in results.latencies.items()}
    for n in THREADS:
        if rivals and (QOPT_INT8, n) in best:
            time, rival = min((best[name, n], name) for name in rivals if (name, n) in best)
            ratio = time / best[QOPT_INT8, n]
            yield f"On {_threads(n)}, qopt has {ratio:.2f}x the speed of the fastest peer ({rival})"
    if (QOPT_INT8, 2) in best:
        ratio = best[QOPT_INT8, 1] / best[QOPT_INT8, 2]
        yield f"qopt on 2 threads has {ratio:.2f}x its speed on 1"

    sqnr = {name: max(a.sqnr for a in row.values()) for name, row in results.accuracies.items()}
    if rivals and QOPT_INT8 in sqnr:
        rival = max(rivals, key=sqnr.__getitem__)
        yield f"qopt's SQNR is {sqnr[QOPT_INT8] - sqnr[rival]:+.1f} dB from the best peer ({rival})"
        yield f"In float, qopt matches ONNX Runtime to {sqnr[QOPT_FLOAT]:.1f} dB"


def _provenance(space: Workspace, results: Results) -> str:
    model = space.model
    weights = f"`{model.source}`"
    if space.seeded:
        weights = f"**Seeded weights**, so no top-1: {weights} could not be downloaded"
    facts = [weights, f"Exported by PyTorch's {EXPORTERS[model.export.exporter]} exporter"]
    if model.symbolic:
        facts[-1] += ", with symbolic batch and length"
    if results.accuracies:
        facts.append(f"Scored on {len(space.labels)} samples")
    return f"{'. '.join(facts)}.\n"


def comparison(space: Workspace, results: Results) -> str:
    costs = [[name, f"{c.seconds:.1f}", f"{c.megabytes:.0f}"] for name, c in results.costs.items()]
    parts = [
        f"## {space.model.title}\n",
        _provenance(space, results),
        _figures(results),
        "".join(f"- {ratio}.\n" for ratio in _ratios(results)),
        table(["Quantizer", "Seconds", "Peak memory, MB"], costs) if costs else "",
    ]
    return "\n".join(filter(None, parts))
