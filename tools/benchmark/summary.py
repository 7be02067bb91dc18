"""The table of all models' speeds, with qopt's ratio to the fastest peer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median, quantiles
from typing import get_args

from .engines import Runtime
from .latency import THREADS, Series, fastest, ratios
from .markdown import table
from .models import MAIN_MODELS, Model

RUNTIMES: tuple[Runtime, ...] = get_args(Runtime)


def threads_name(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def quartiles(values: Sequence[float]) -> tuple[float, float]:
    if len(values) == 1:
        return values[0], values[0]
    low, _, high = quantiles(values, n=4, method="inclusive")
    return low, high


@dataclass(frozen=True)
class Case:
    """Each runtime's best on one model and one number of threads."""

    best: dict[Runtime, Series]

    @property
    def peer(self) -> Series | None:
        return fastest([series for series in self.best.values() if series.row.is_peer])

    def speed(self, runtime: Runtime) -> float | None:
        """As a multiple of the fastest peer's."""
        if self.peer is None or runtime not in self.best:
            return None
        return median(ratios(self.peer, self.best[runtime]))

    @property
    def spread(self) -> tuple[float, float]:
        """The quartiles of qopt's speed over the rounds."""
        assert self.peer
        return quartiles(ratios(self.peer, self.best["qopt"]))


@dataclass(frozen=True)
class Line:
    title: str
    main: bool
    cases: dict[int, Case]  # By number of threads.


def _case(series: Sequence[Series], held_to_avx2: bool) -> Case:
    entrants = [
        each
        for each in series
        if each.row.held_to_avx2 == held_to_avx2
        and (each.row.is_peer or each.row.headline)
        and not each.row.rough
    ]
    best = {r: fastest([each for each in entrants if each.row.runtime == r]) for r in RUNTIMES}
    return Case({runtime: series for runtime, series in best.items() if series})


def lines(model: Model, latencies: dict[int, list[Series]]) -> Iterator[Line]:
    for held in False, True:
        cases = {threads: _case(series, held) for threads, series in latencies.items()}
        if any(case.best for case in cases.values()):
            yield Line(model.title + ", AVX2" * held, model in MAIN_MODELS and not held, cases)


def milliseconds(time: float) -> str:
    return f"{time:.{3 if time < 1 else 2 if time < 10 else 1 if time < 100 else 0}f}"


def times(line: Line, runtime: Runtime) -> str:
    found = [
        case.best[runtime].milliseconds for case in line.cases.values() if runtime in case.best
    ]
    return " / ".join(map(milliseconds, found)) if len(found) == len(line.cases) else ""


def ratio(case: Case | None) -> str:
    if case is None or (speed := case.speed("qopt")) is None:
        return ""
    low, high = case.spread
    return f"**{speed:.2f}x** ({low:.2f}-{high:.2f})"


def markdown(all_lines: Sequence[Line]) -> str:
    header = ["Model", *RUNTIMES, *(f"Ratio, {threads_name(n)}" for n in THREADS)]
    rows = [
        [
            line.title,
            *(times(line, runtime) for runtime in RUNTIMES),
            *(ratio(line.cases.get(n)) for n in THREADS),
        ]
        for line in all_lines
    ]
    text = (
        "Milliseconds on one thread / two threads. A ratio is qopt's speed over the fastest"
        " peer's, round by round: the median, and the quartiles.\n\n" + table(header, rows)
    )
    speeds = [case.speed("qopt") for line in all_lines if line.main for case in line.cases.values()]
    known = [speed for speed in speeds if speed]
    # A mean over some of the cases could be taken for the mean over all.
    if len(known) == len(MAIN_MODELS) * len(THREADS):
        titles = ", ".join(model.title for model in MAIN_MODELS)
        text += (
            f"\nOver the {len(known)} main cases ({titles}), the geometric mean is"
            f" **{geometric_mean(known):.2f}x** and the lowest is {min(known):.2f}x.\n"
        )
    return text
