"""Writes the table of kinds, and each of its models' own table, as Markdown."""

import textwrap
from collections.abc import Sequence

from . import summary
from .kinds import QOPT, Results
from .kinds_scores import Form
from .latency import THREADS, Series
from .markdown import table
from .task_errors import noise


def _scores(form: Form | None) -> list[str]:
    if form and form.score:
        return [f"{form.score.sqnr:.1f}", f"{form.score.error:.2f}"]
    return [form.fault if form else "", ""]


def _time(form: Form, series: Sequence[Series]) -> str:
    own = next((each for each in series if (each.row.variant or QOPT) == form.name), None)
    if own is None or own.failure:
        return "failed" if own else ""
    left_early = len(own.turns) < max(len(each.turns) for each in series)
    return "about " * left_early + summary.milliseconds(own.milliseconds)


def details(results: Results) -> str:
    header = ["Form", "SQNR, dB", results.kind.task.title, "File, MB"]
    header += [f"{summary.threads_name(count)}, ms" for count in results.latencies]
    rows = [
        [
            form.name,
            *_scores(form),
            f"{form.megabytes:.1f}" if form.megabytes else "",
            *(_time(form, series) for series in results.latencies.values()),
        ]
        for form in filter(None, [results.qopt, *results.peers])
    ]
    parts = [f"## {results.kind.model.title}\n", table(header, rows)]
    if results.messages:
        parts.append(f"`qopt quantize` printed:\n\n{textwrap.indent(results.messages, '    ')}")
    return "\n".join(parts)


def _accuracy_row(results: Results) -> list[str]:
    scores = {form.name: form.score for form in results.peers if form.quantized and form.score}
    our_sqnr, our_error = _scores(results.qopt)
    their_sqnr = their_error = difference = ""
    if scores:
        closest = max(scores, key=lambda name: scores[name].sqnr)
        best = min(scores.values(), key=lambda score: (score.error, -score.sqnr))
        their_sqnr, their_error = f"{scores[closest].sqnr:.1f} ({closest})", f"{best.error:.2f}"
        if results.qopt and results.qopt.score:
            paired = results.qopt.score.errors - best.errors
            difference = f"{paired.mean():+.2f} ± {noise(paired):.2f}"
    kind = results.kind
    sqnrs, errors = [our_sqnr, their_sqnr], [our_error, their_error, difference]
    return [kind.model.title, *sqnrs, kind.task.title, *errors]


def _speed_row(results: Results) -> list[str]:
    title = results.kind.model.title
    line = next(summary.lines(results.kind.model, results.latencies), None)
    if line is None:
        return [title, _scores(results.qopt)[0], "", "", *[""] * len(THREADS)]
    sqnrs = {form.name: form.score.sqnr for form in results.peers if form.quantized and form.score}
    names = dict.fromkeys(case.peer.row.variant for case in line.cases.values() if case.peer)
    return [
        title,
        summary.times(line, "qopt"),
        summary.times(line, "ONNX Runtime"),
        " / ".join(name + (f" ({sqnrs[name]:.1f} dB)" if name in sqnrs else "") for name in names),
        *(summary.ratio(line.cases.get(count)) for count in THREADS),
    ]


def markdown(everything: Sequence[Results]) -> str:
    header = ["Model", "qopt, dB", "ONNX Runtime, dB", "Task's measure", "qopt", "ONNX Runtime"]
    text = (
        "Distance from float. Each figure of ONNX Runtime is the best of its quantized forms."
        " The difference is paired, with twice its standard error.\n\n"
        + table([*header, "Difference"], [_accuracy_row(each) for each in everything])
    )
    if any(each.qopt for each in everything):
        header = ["Model", "qopt", "ONNX Runtime", "Its form"]
        header += [f"Ratio, {summary.threads_name(count)}" for count in THREADS]
        text += (
            "\nMilliseconds on one thread / two threads, beside ONNX Runtime's fastest form of like"
            " accuracy. A ratio is qopt's speed over that form's, with its quartiles.\n\n"
            + table(header, [_speed_row(each) for each in everything])
        )
    return text
