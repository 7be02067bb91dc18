"""Measures a model of the table of kinds: qopt with no recipe, and every form of ONNX Runtime."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from . import accuracy, kinds_forms, latency
from .engines import Engine
from .kinds_models import Kind
from .kinds_scores import Form, Score
from .process import BenchmarkError, progress
from .qopt_models import QoptLibrary, QoptModel
from .rows import Row, Settings
from .workspace import Workspace

QOPT = "qopt"
# Closer than this, a form differs from float only in the order of its sums.
FLOAT_DECIBELS = 90


@dataclass
class Results:
    kind: Kind
    peers: list[Form]
    qopt: Form | None = None
    messages: str = ""  # What `qopt quantize` printed.
    latencies: dict[int, list[latency.Series]] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        """A peer's form that gives NaN is a finding, where one that cannot run is a gap."""
        return (
            bool(self.qopt and self.qopt.fault)
            or any(form.fault not in ("", accuracy.NOT_FINITE) for form in self.peers)
            or any(each.failure for series in self.latencies.values() for each in series)
        )


def _score(kind: Kind, space: Workspace, engines: Settings) -> dict[str, Form]:
    exact = kinds_forms.float_forms(space)
    reference = exact[kinds_forms.REFERENCE].logits()
    forms: dict[str, Form] = {}
    finite: dict[str, tuple[Path, float]] = {}
    for name, engine in engines.items():
        form = Form(name, quantized=name not in exact)
        try:
            form = replace(form, megabytes=engine.model.path().stat().st_size / 1e6)
            outputs = engine.logits()
            finite[name] = outputs, accuracy.sqnr(outputs, reference)
        except accuracy.NotFiniteError:
            form = replace(form, fault=accuracy.NOT_FINITE)
        except BenchmarkError as error:
            progress(f"error: {error}")
            form = replace(form, fault="refused" if form.megabytes is None else "failed to run")
        forms[name] = form
    errors = kind.task.measure(space, [outputs for outputs, _ in finite.values()], reference)
    for (name, (_, decibels)), found in zip(finite.items(), errors, strict=True):
        forms[name] = replace(forms[name], score=Score(decibels, found))
    return forms


def _found_nothing_to_quantize(form: Form) -> bool:
    return bool(form.quantized and form.score and form.score.sqnr > FLOAT_DECIBELS)


def measure(kind: Kind, space: Workspace, program: Path | None, rounds: int) -> Results:
    """Without qopt, there is nothing to time the peer against."""
    progress(f"Scoring {kind.model.title}")
    engines = kinds_forms.float_forms(space) | kinds_forms.quantized_forms(space)
    model = QoptModel(program, space, "kinds", strict=False) if program else None
    if model:
        engines[QOPT] = Engine(space, "qopt", QoptLibrary(model))
    forms = _score(kind, space, engines)
    ours = forms.pop(QOPT, None)
    results = Results(kind, [f for f in forms.values() if not _found_nothing_to_quantize(f)], ours)
    if model and ours and ours.megabytes:
        results.messages = model.messages
    if ours and ours.score:
        rows = [Row("qopt", "", {"": engines[QOPT]})]
        for form in results.peers:
            if form.score:
                rough = not form.score.is_like(ours.score)
                rows.append(Row("ONNX Runtime", form.name, {"": engines[form.name]}, rough=rough))
        results.latencies = latency.measure(rows, rounds)
    return results
