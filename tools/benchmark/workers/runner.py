"""The command line and the timing loop that every peer's runtime shares."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import samples

WARM_UP_SECONDS = 0.3

# Runs the model on its bound buffers, and the buffer of its first output.
Bound = tuple[Callable[[], object], NDArray[Any]]
# Takes the model, the input buffers to bind, the CPUs to use and the runtime's settings.
Loader = Callable[[Path, samples.Sample, list[int], dict[str, str]], Bound]


def _median_milliseconds(infer: Callable[[], object], runs: int) -> float:
    warm = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < warm:
        infer()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        infer()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def main(load: Loader) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("--output", type=Path, help="write every sample's first output")
    job.add_argument("--runs", type=int, help="print the median milliseconds of the first sample")
    options = parser.parse_args()

    data = samples.load(options.data)
    inputs = {name: array.copy() for name, array in data[0].items()}
    settings = dict(setting.split("=", 1) for setting in options.set)
    infer, output = load(options.model, inputs, sorted(os.sched_getaffinity(0)), settings)
    if options.runs:
        print(_median_milliseconds(infer, options.runs))
        return
    # The timed path is the scored one, so a binding that did nothing would show.
    results = []
    for sample in data:
        for name, array in sample.items():
            inputs[name][...] = array
        infer()
        results.append(output.copy())
    np.savez(options.output, logits=np.concatenate(results))
