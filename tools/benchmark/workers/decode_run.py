"""Runs a model with state over a folder of runs: a library of qopt's, or ONNX Runtime's model."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import qopt

from . import qopt_run
from .samples import Sample


class Stream(NamedTuple):
    reset: Callable[[], None]
    # Takes the number of a run, and gives its first output.
    step: Callable[[int], NDArray[Any]]


def open_library(model: Path, runs: list[Sample], threads: int) -> Stream:
    session = qopt.Session(model, threads=threads)
    feeds = [qopt_run.select_inputs(session, run) for run in runs]
    return Stream(session.reset, lambda number: session.run(None, feeds[number])[0])


def open_session(model: Path, runs: list[Sample], threads: int, carry: str) -> Stream:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    given, taken = (name.rstrip("*") for name in carry.split("="))
    names = [output.name for output in session.get_outputs()]
    pairs = {i: name.replace(given, taken) for i, name in enumerate(names) if given in name}
    state: Sample = {}

    def reset() -> None:
        for port in session.get_inputs():
            shape = [n if isinstance(n, int) else int("past" not in str(n)) for n in port.shape]
            if port.name in pairs.values():
                state[port.name] = np.zeros(shape, np.float32)

    def step(number: int) -> NDArray[Any]:
        results = session.run(None, runs[number] | state)
        state.update((name, results[output]) for output, name in pairs.items())
        return np.asarray(results[0])

    return Stream(reset, step)


def load_runs(folder: Path) -> list[Sample]:
    """An input that stays the same is one array, as it would be in a program."""
    runs: list[Sample] = []
    for path in sorted(folder.iterdir()):
        last = runs[-1] if runs else {}
        with np.load(path) as file:
            runs.append(
                {k: last[k] if np.array_equal(v, last.get(k, ())) else v for k, v in file.items()}
            )
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--carry", required=True, help="as qopt takes it")
    parser.add_argument("--first", action="store_true", help="time the first run, not the others")
    parser.add_argument("--output", type=Path, help="write the outputs, in place of timing")
    parser.add_argument("--apart", action="store_true", help="start each run from no state")
    options = parser.parse_args()
    runs, threads = load_runs(options.runs), len(os.sched_getaffinity(0))
    if options.model.suffix == ".so":
        stream = open_library(options.model, runs, threads)
    else:
        stream = open_session(options.model, runs, threads, options.carry)

    def run_all(numbers: range) -> float:
        start = time.perf_counter()
        for number in numbers:
            stream.step(number)
        return (time.perf_counter() - start) / len(numbers)

    def take_turn() -> None:
        stream.reset()
        seconds = run_all(range(1))
        seconds = seconds if options.first else run_all(range(1, len(runs)))
        print(f"\nturn {seconds * 1000}", flush=True)

    if not options.output:
        take_turn()
        for _ in sys.stdin:
            take_turn()
        return
    results = []
    for number in range(len(runs)):
        if number == 0 or options.apart:
            stream.reset()
        result = stream.step(number)
        results.append(result[0, result.shape[1] // 2 :] if result.ndim == 3 else result)
    np.save(options.output, np.concatenate(results if options.apart else results[1:]))


if __name__ == "__main__":
    main()
