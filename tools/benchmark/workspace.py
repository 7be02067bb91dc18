"""One model's files. Those that qopt has no part in are kept between runs."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from . import environments
from .environments import Environment
from .models import Model
from .process import Command, progress, run


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def cached(path: Path, command: Callable[[Path], Command]) -> Path:
    """Makes `path` by running `command(path)`, unless it is there."""
    if not path.exists():
        progress(f"Making {path.name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        # An interrupted run must not leave something that looks finished.
        with tempfile.TemporaryDirectory(dir=path.parent) as staging:
            run(command(Path(staging) / path.name))
            for made in sorted(Path(staging).iterdir(), key=lambda file: file.name == path.name):
                made.replace(path.with_name(made.name))
    return path


class Workspace:
    def __init__(self, model: Model, data: Path, parent: Path, peers: Environment) -> None:
        self.peers = peers
        self._model = model
        self._parent = parent
        self._calibration, self._evaluation = model.dataset.files(data)
        # A folder is named after all that decides its contents, so none goes stale.
        name = model.source.replace("/", "-")
        self._export = parent / f"{name}-{_digest(model.exporter, environments.EXPORT_PINS)}"
        files = [
            (os.fspath(file.resolve()), file.stat().st_mtime_ns)
            for file in self._calibration + self._evaluation
        ]
        workers = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("workers/*.py"))]
        self.folder = self._export / _digest(model.dataset, files, peers.versions, workers)

    @cached_property
    def onnx(self) -> Path:
        def export(output: Path) -> Command:
            worker = environments.exporter(self._parent).worker(self._model.exporter)
            return [*worker, self._model.source, output]

        return cached(self._export / "model.onnx", export)

    @cached_property
    def _data(self) -> Path:
        dataset = self._model.dataset
        return cached(
            self.folder / "data",
            lambda output: [
                *self.peers.worker(dataset.worker),
                output,
                *dataset.arguments,
                "--calibration",
                *self._calibration,
                "--evaluation",
                *self._evaluation,
            ],
        )

    @property
    def calibration(self) -> Path:
        return self._data / "calibration.npz"

    @property
    def evaluation(self) -> Path:
        return self._data / "evaluation.npz"

    @property
    def labels(self) -> Path:
        return self._data / "labels.npy"

    @property
    def sample(self) -> Path:
        """The one input that every engine is timed on."""
        return self._data / "sample.npz"
