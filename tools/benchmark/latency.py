"""Times engines in many short interleaved rounds, so that a machine's drift falls on all alike."""

import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import median

from . import host
from .process import BenchmarkError, progress, resident
from .rows import Row

THREADS = (1, 2)
# Pairs of a number of rounds and a factor. After that many, an engine is timed no further if it
# is slower by the factor than another on its runtime, or by the first factor than any peer.
CUTS = ((2, 3.0), (4, 1.6), (10, 1.15))


@dataclass(eq=False)
class Series:
    """One setting of a row, on one number of threads."""

    row: Row
    setting: str
    turns: list[float] = field(default_factory=list)  # Each round's median, in milliseconds.
    failure: str = ""

    @property
    def milliseconds(self) -> float:
        return median(self.turns)


def ratios(series: Series, other: Series) -> list[float]:
    """One's time over the other's in each round of both. Slow spells mostly cancel in these."""
    return [ours / theirs for ours, theirs in zip(series.turns, other.turns, strict=False)]


def fastest(series: Sequence[Series]) -> Series | None:
    """Of those that lasted the most rounds, the one that lags the least behind any other."""
    rounds = max((len(each.turns) for each in series), default=0)
    finalists = [each for each in series if rounds and len(each.turns) == rounds]
    return min(
        finalists,
        key=lambda each: max(median(ratios(each, other)) for other in finalists),
        default=None,
    )


def is_outrun(series: Series, others: Sequence[Series]) -> bool:
    def lags(other: Series, factor: float) -> bool:
        # Both must say so, or noise could drop a peer's best setting.
        at_best = min(series.turns) / min(other.turns)
        return min(at_best, median(ratios(series, other))) > factor

    row = series.row
    return not row.headline and any(
        lags(other, factor)
        for cut, (rounds, factor) in enumerate(CUTS)
        for other in others
        if len(series.turns) >= rounds
        and other.row.held_to_avx2 == row.held_to_avx2
        and (row.rough or not other.row.rough)
        and (other.row.runtime == row.runtime or (cut == 0 and other.row.is_peer))
    )


def _measure(rows: Sequence[Row], cpus: Sequence[int], rounds: int) -> list[Series]:
    everything = [Series(row, setting) for row in rows for setting in row.timed]
    with ExitStack() as workers:
        running: dict[Series, Callable[[], float]] = {}
        for series in everything:
            engine = series.row.timed[series.setting]
            try:
                command = engine.command(engine.workspace.timing)
                running[series] = workers.enter_context(resident(command, cpus))
            except BenchmarkError as error:
                # The other engines' figures are still worth having.
                series.failure = str(error)
                progress(f"error: {error}")
        progress(f"Timing {len(running)} engines on CPU {', '.join(map(str, cpus))}")
        order = list(running)
        # No engine should always come first, or always after the same one.
        shuffle = random.Random(0).shuffle
        for _ in range(rounds):
            shuffle(order)
            for series in order:
                series.turns.append(running[series]())
            order = [series for series in order if not is_outrun(series, order)]
    return everything


def measure(rows: Sequence[Row], rounds: int) -> dict[int, list[Series]]:
    """The times by number of threads."""
    cpus = host.cpus()
    return {n: _measure(rows, cpus[:n], rounds) for n in THREADS if n <= len(cpus)}
