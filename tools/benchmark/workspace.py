"""One model's files. Those that qopt has no part in are kept between runs."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import environments
from .environments import Environment
from .models import SPEECH, Dataset, EnvironmentName, Model
from .process import Command, progress, run

# The workers that decide the data, beside its own, the peers' models, and their outputs.
DATA_WORKERS = ("data_parts", "recordings", "voices")
MODEL_WORKERS = ("*_quantize", "*_dynamic", "*_blockwise", "*_fuse", "pin_shapes", "*samples")
OUTPUT_WORKERS = ("onnxruntime_run", "openvino_run", "iree_run", "runner")
TIMED_BATCHES = 8
FEW_SAMPLES = 16


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def sources(*patterns: str) -> list[bytes]:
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
        # Whole batches or streams only.
        unit = model.recurrence.stream_length if model.recurrence else model.batch
        self._samples = samples and max(samples - samples % unit, unit)
        self._parent = parent
        self._calibration, self._evaluation = model.dataset.files(data)
        # A folder is named after all that decides its contents, so none goes stale.
        name = re.sub(r"[/:=]+", "-", model.source)
        self._export = parent / f"{name}-{digest(model.export, environments.EXPORT_PINS)}"
        self._files = [
            (file.name, hashlib.sha256(file.read_bytes()).hexdigest())
            for file in self._calibration + self._evaluation
        ]
        self._data_key = self._key(model.dataset)
        self.folder = self._export / digest(self._data_key, sources(*MODEL_WORKERS))
        self._speed_only = speed_only
        self.calibrated_folder = self.folder / "speed-only" if speed_only else self.folder

    def _key(self, dataset: Dataset) -> str:
        speech = dataset.spoken and self._key(SPEECH)
        pins = dataset.environment == "speech" and environments.SPEECH_PINS
        workers = sources(dataset.worker, *DATA_WORKERS)
        return digest(dataset, self._files, self.peers.versions, workers, speech, pins)

    def environment(self, name: EnvironmentName) -> Environment:
        if name == "peers":
            return self.peers
        return (environments.exporter if name == "export" else environments.speech)(self._parent)

    @property
    def iree(self) -> Environment:
        return environments.iree(self._parent)

    @cached_property
    def onnx(self) -> Path:
        def export(output: Path) -> Command:
            how = self.model.export
            worker = self.environment("export").worker(how.worker)
            exporter = [f"--exporter={how.exporter}"] if how.exporter else []
            return [*worker, self.model.source, output, *exporter, *how.arguments]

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

    def _convert(self, dataset: Dataset, folder: Path) -> Path:
        def convert(output: Path) -> Command:
            calibration, evaluation = self._calibration, self._evaluation
            if dataset.spoken:
                speech = self.speech
                calibration, evaluation = [speech / "calibration.npz"], [speech / "evaluation.npz"]
            worker = self.environment(dataset.environment).worker(dataset.worker)
            command = [*worker, output, *dataset.arguments]
            if dataset.runs_model:
                command += ["--model", self.onnx]
            return [*command, "--calibration", *calibration, "--evaluation", *evaluation]

        return cached(folder, convert)

    @property
    def speech(self) -> Path:
        """The folder of the model's sentences, spoken."""
        return self._convert(SPEECH, self._parent / f"speech-{self._key(SPEECH)}")

    @cached_property
    def _data(self) -> Path:
        return self._convert(self.model.dataset, self._export / f"data-{self._data_key}")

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
        return self.folder / f"outputs-{digest(self._samples, sources(*OUTPUT_WORKERS))}"

    @property
    def labels(self) -> NDArray[np.int64]:
        return np.asarray(np.load(self._data / "labels.npy")[: self._samples], np.int64)
