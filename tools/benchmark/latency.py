"""Times engines in interleaved rounds, so that a machine's drift falls on all alike."""

from statistics import median

from . import host
from .process import progress
from .rows import Row

THREADS = (1, 2)
# A setting that is this far behind its row's best after these rounds is timed no further.
TRIAL_ROUNDS = 2
TRIAL_MARGIN = 1.15

# Milliseconds by row name and thread count, then by setting.
Latencies = dict[tuple[str, int], dict[str, float]]


def measure(rows: list[Row], rounds: int, runs: int) -> Latencies:
    cpus = host.cpus()
    cases = [(row, n) for n in THREADS if n <= len(cpus) for row in rows if row.timed]
    samples: dict[tuple[str, int], dict[str, list[float]]] = {
        (row.name, threads): {setting: [] for setting in row.settings} for row, threads in cases
    }
    for number in range(1, rounds + 1):
        progress(f"Timing round {number} of {rounds}")
        for row, threads in cases:
            times = samples[row.name, threads]
            for setting, series in times.items():
                series.append(row.settings[setting].milliseconds(cpus[:threads], runs))
            if number == TRIAL_ROUNDS:
                limit = TRIAL_MARGIN * min(map(min, times.values()))
                samples[row.name, threads] = {s: t for s, t in times.items() if min(t) <= limit}
        # No engine should always come first, or always after the same one.
        cases.reverse()
    return {
        case: {setting: median(series) for setting, series in times.items()}
        for case, times in samples.items()
    }
