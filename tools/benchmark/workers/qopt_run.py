"""Runs or times a library from `qopt compile`, through the Python package."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

import qopt

from . import runner
from .samples import Sample


def select_inputs(session: qopt.Session, sample: Sample) -> Sample:
    return {port.name: sample[port.name] for port in session.get_inputs()}


def load(model: Path, inputs: Sample, cpus: list[int], settings: dict[str, str]) -> runner.Bound:
    session = qopt.Session(model, threads=len(cpus))
    feeds = select_inputs(session, inputs)
    results: list[NDArray[Any]] = []

    def infer() -> None:
        results[:] = session.run(None, feeds)

    return runner.Bound(infer, results.__getitem__)


if __name__ == "__main__":
    runner.main(load)
