"""One model's files. Those that qopt has no part in are kept between runs."""

import hashlib
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import environments
from .environments import Environment
from .models import Model
from .process import Command, progress, run

# The workers that decide the peers' models, beside the dataset's own, and their outputs.
MODEL_WORKERS = ("*_quantize", "onnxruntime_dynamic", "onnxruntime_fuse", "pin_shapes", "*samples")
OUTPUT_WORKERS = ("onnxruntime_run", "openvino_run", "iree_run", "runner")
TIMED_BATCHES = 8
FEW_SAMPLES = 16


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _sources(*patterns: str) -> list[bytes]:
    folder = Path(__file__).parent / "workers"
    return [file.read_bytes() for name in patterns for file in sorted(folder.glob(f"{name}.py"))]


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
    def __init__(
        self,
        model: Model,
        data: Path,
        parent: Path,
        peers: Environment,
        samples: int | None,
        speed_only: bool = False,
    ) -> None:
        self.peers = peers
        self.model = model
        # Whole batches only.
        self._samples = samples and max(samples - samples % model.batch, model.batch)
        self._parent = parent
        self._calibration, self._evaluation = model.dataset.files(data)
        # A folder is named after all that decides its contents, so none goes stale.
        name = model.source.replace("/", "-")
        self._export = parent / f"{name}-{digest(model.export, environments.EXPORT_PINS)}"
        files = [
            (file.name, hashlib.sha256(file.read_bytes()).hexdigest())
            for file in self._calibration + self._evaluation
        ]
        workers = _sources(model.dataset.worker, *MODEL_WORKERS)
        self.folder = self._export / digest(model.dataset, files, peers.versions, workers)
        self._speed_only = speed_only
        self.calibrated_folder = self.folder / "speed-only" if speed_only else self.folder

    @property
    def iree(self) -> Environment:
        return environments.iree(self._parent)

    @cached_property
    def onnx(self) -> Path:
        def export(output: Path) -> Command:
            how = self.model.export
            worker = environments.exporter(self._parent).worker(how.worker)
            return [
                *worker,
                self.model.source,
                output,
                f"--exporter={how.exporter}",
                *how.arguments,
            ]

        return cached(self._export / "model.onnx", export)

    @property
    def seeded(self) -> bool:
        """Whether the export had to do without pretrained weights."""
        return self.onnx.with_suffix(".seeded").exists()

    @property
    def static_onnx(self) -> Path:
        """For the peers: qopt compiles for the data's shapes, so they are told them too."""
        if not self.model.symbolic:
            return self.onnx
        return cached(
            self.folder / "static.onnx",
            lambda output: [*self.peers.worker("pin_shapes"), self.onnx, self.timing, output],
        )

    @cached_property
    def _data(self) -> Path:
        def convert(output: Path) -> Command:
            dataset = self.model.dataset
            environment = environments.exporter(self._parent) if dataset.tokenized else self.peers
            return [
                *(*environment.worker(dataset.worker), output, *dataset.arguments),
                "--calibration",
                *self._calibration,
                "--evaluation",
                *self._evaluation,
            ]

        return cached(self.folder / "data", convert)

    @property
    def calibration(self) -> Path:
        return self._data / "calibration.npz"

    @property
    def peer_calibration(self) -> Path:
        """A peer's speed does not depend on its scales, so a few samples do for timing it."""
        if self._speed_only:
            return self._first(max(FEW_SAMPLES, self.model.batch), "calibration")
        return self.calibration

    def _first(self, count: int, part: str = "evaluation") -> Path:
        whole = self._data / f"{part}.npz"
        return cached(
            self.folder / f"{part}-{count}.npz",
            lambda output: [*self.peers.worker("first_samples"), whole, count, output],
        )

    @property
    def evaluation(self) -> Path:
        return self._first(self._samples) if self._samples else self._data / "evaluation.npz"

    @property
    def timing(self) -> Path:
        """The inputs that every engine cycles through while it is timed."""
        return self._first(TIMED_BATCHES * self.model.batch)

    @property
    def outputs(self) -> Path:
        """The folder for the peers' outputs, which depend on how many samples are run."""
        return self.folder / f"outputs-{digest(self._samples, _sources(*OUTPUT_WORKERS))}"

    @property
    def labels(self) -> NDArray[np.int64]:
        return np.asarray(np.load(self._data / "labels.npy")[: self._samples], np.int64)
