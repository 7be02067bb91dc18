"""The command line and the timing loop that every runtime shares, qopt's included."""

import argparse
import itertools
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import samples

START_SECONDS = 0.2
REWARM_SECONDS = 0.02
TURN_SECONDS = 0.08
# Beside an inference this long, refilling the caches costs nothing that can be measured.
NEVER_COLD_SECONDS = 0.2


class Bound(NamedTuple):
    """A model that reads its inputs from fixed buffers."""

    infer: Callable[[], object]
    output: Callable[[int], NDArray[Any]]  # By position.


# Takes the model, the input buffers to bind, the CPUs to use and the runtime's settings.
Loader = Callable[[Path, samples.Sample, list[int], dict[str, str]], Bound]


def _median_seconds(step: Callable[[], float], duration: float) -> float:
    end = time.perf_counter() + duration
    times = [step()]
    while time.perf_counter() < end:
        times.append(step())
    return statistics.median(times)


def _take_turns(step: Callable[[], float]) -> None:
    """Answers once when warm, then each line of input, with a turn's median milliseconds."""
    seconds = _median_seconds(step, START_SECONDS)
    print(f"\nturn {seconds * 1000}", flush=True)
    for _ in sys.stdin:
        if seconds < NEVER_COLD_SECONDS:
            _median_seconds(step, REWARM_SECONDS)
        seconds = _median_seconds(step, TURN_SECONDS)
        print(f"\nturn {seconds * 1000}", flush=True)


def main(load: Loader) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--output", type=Path, help="write each first output, in place of timing")
    parser.add_argument("--state", help="the input that takes the second output of the run before")
    parser.add_argument("--stream", type=int, default=1, help="the runs that carry one state")
    options = parser.parse_args()

    data = samples.load(options.data, options.batch)
    inputs = {name: array.copy() for name, array in data[0].items()}
    settings = dict(setting.split("=", 1) for setting in options.set)
    model = load(options.model, inputs, sorted(os.sched_getaffinity(0)), settings)
    batches = itertools.cycle(data)

    def step(carried: samples.Sample | None = None) -> float:
        for name, array in (next(batches) | (carried or {})).items():
            inputs[name][...] = array
        start = time.perf_counter()
        model.infer()
        return time.perf_counter() - start

    if not options.output:
        _take_turns(step)
        return
    # The timed path is the scored one, so a binding that did nothing would show.
    results = []
    for index in range(len(data)):
        step({options.state: model.output(1)} if index % options.stream else None)
        results.append(model.output(0).copy())
    np.savez(options.output, logits=np.concatenate(results))
