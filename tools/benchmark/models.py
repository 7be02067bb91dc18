"""The models that are measured. A new model is a new row."""

from dataclasses import dataclass
from pathlib import Path

from .process import BenchmarkError


@dataclass(frozen=True)
class Dataset:
    """A part of the data folder, and the worker that turns it into a model's inputs."""

    calibration: str  # A glob.
    evaluation: str
    worker: str
    arguments: tuple[str, ...]

    def files(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """The calibration files and the evaluation files."""

        def matching(pattern: str) -> list[Path]:
            if found := sorted(folder.glob(pattern)):
                return found
            raise BenchmarkError(f"no file matches {folder / pattern}; see docs/benchmark.md")

        return matching(self.calibration), matching(self.evaluation)


@dataclass(frozen=True)
class Model:
    title: str
    exporter: str  # The worker that writes the ONNX file.
    source: str  # Its name on huggingface.co.
    dataset: Dataset


IMAGENET = Dataset(
    "images/calibration/*.jpg",
    "images/evaluation/*.jpg",
    "photos",
    ("--mean", "0.485", "0.456", "0.406", "--std", "0.229", "0.224", "0.225"),
)

MODELS = {
    "resnet18": Model("ResNet-18", "export_timm", "timm/resnet18.a1_in1k", IMAGENET),
}
