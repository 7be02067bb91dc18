"""The models that are measured. A new model is a new row."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from .process import BenchmarkError

EnvironmentName = Literal["peers", "export", "speech"]


@dataclass(frozen=True)
class Dataset:
    """A part of the data folder, and the worker that turns it into a model's inputs."""

    calibration: str  # A glob.
    evaluation: str
    worker: str
    arguments: tuple[str, ...]
    environment: EnvironmentName = "peers"
    spoken: bool = False  # The worker gets the sentences as speech.
    runs_model: bool = False  # The worker gets the float model too.

    def files(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """The calibration files and the evaluation files."""

        def matching(pattern: str) -> list[Path]:
            if found := sorted(folder.glob(pattern)):
                return found
            raise BenchmarkError(
                f"no file matches {folder / pattern}; see docs/internals/benchmark-running.md"
            )

        return matching(self.calibration), matching(self.evaluation)


@dataclass(frozen=True)
class Export:
    """How a model becomes an ONNX file."""

    worker: str
    exporter: Literal["torchscript", "dynamo"] | None  # None if it is published as ONNX.
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recurrence:
    """Within a stream of samples, an input takes the second output of the run before."""

    state: str
    stream_length: int


@dataclass(frozen=True)
class Model:
    title: str
    source: str  # Its name on huggingface.co, or what else its export's worker takes.
    export: Export
    dataset: Dataset
    transformer: str = ""  # Its model type in ONNX Runtime's transformer optimizer.
    symbolic: bool = False  # In batch and length.
    embeds: bool = False  # Its output is an embedding, not logits.
    batch: int = 1
    recurrence: Recurrence | None = None


def _photos(mean: str, deviation: str) -> Dataset:
    arguments = ("--mean", *mean.split(), "--std", *deviation.split())
    return Dataset("images/calibration/*.jpg", "images/evaluation/*.jpg", "photos", arguments)


def from_sentences(worker: str, arguments: str, environment: EnvironmentName = "peers") -> Dataset:
    words = tuple(arguments.split())
    return Dataset("sst2/calibration.tsv", "sst2/validation.tsv", worker, words, environment)


def _sentences(source: str) -> Dataset:
    return from_sentences("sentences", f"--tokenizer={source} {TOKENS}", "export")


def _timm(title: str, source: str) -> Model:
    """A model that gets seeded weights if it cannot be downloaded."""
    architecture = source.removeprefix("timm/").partition(".")[0]
    export = Export("export_timm", "torchscript", (f"--or-seeded={architecture}",))
    return Model(title, source, export, IMAGENET)


def _batched(model: Model, batch: int) -> Model:
    flag = f"--batch={batch}"
    return replace(
        model,
        title=f"{model.title}, batch {batch}",
        export=replace(model.export, arguments=(*model.export.arguments, flag)),
        dataset=replace(model.dataset, arguments=(*model.dataset.arguments, flag)),
        batch=batch,
    )


IMAGENET = _photos("0.485 0.456 0.406", "0.229 0.224 0.225")
SPEECH = from_sentences(
    "speak", "--voice=en_US-ljspeech-medium --voice=en_US-john-medium --counts 24 40", "speech"
)
TOKENS = "--tokens=128"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

MODELS = {
    "resnet18": Model(
        "ResNet-18", "timm/resnet18.a1_in1k", Export("export_timm", "torchscript"), IMAGENET
    ),
    # The pinned dynamo exporter mixes up the biases of convolutions that share an input.
    "resnet50": Model(
        "ResNet-50", "timm/resnet50.a1_in1k", Export("export_timm", "torchscript"), IMAGENET
    ),
    "mobilenetv2": Model(
        "MobileNetV2",
        "timm/mobilenetv2_100.ra_in1k",
        Export("export_timm", "dynamo", ("--or-seeded=mobilenetv2_100",)),
        IMAGENET,
    ),
    "distilbert": Model(
        "DistilBERT",
        DISTILBERT,
        Export("export_transformer", "torchscript", ("--task=classify-text", TOKENS)),
        _sentences(DISTILBERT),
        transformer="bert",
    ),
    "vit": Model(
        "ViT-B/16",
        "google/vit-base-patch16-224",
        Export("export_transformer", "torchscript", ("--task=classify-image",)),
        _photos("0.5 0.5 0.5", "0.5 0.5 0.5"),
        transformer="vit",
    ),
    "minilm": Model(
        "all-MiniLM-L6-v2",
        MINILM,
        Export("export_transformer", "dynamo", ("--task=embed-text",)),
        _sentences(MINILM),
        transformer="bert",
        symbolic=True,
        embeds=True,
    ),
    "efficientnet": _timm("EfficientNet-B0", "timm/efficientnet_b0.ra_in1k"),
    "regnet": _timm("RegNetX-800MF", "timm/regnetx_008.pycls_in1k"),
}
MODELS |= {f"{name}-batch16": _batched(MODELS[name], 16) for name in ("resnet18", "mobilenetv2")}
# For the parts that do not take every model. MiniLM is there for its embeddings.
DEFAULT_MODELS = {
    "speed": tuple(name for name in MODELS if name != "minilm"),
    "accuracy": ("resnet18", "resnet50", "mobilenetv2", "vit", "distilbert", "minilm"),
}
# The kernels are tuned on these, and the geometric mean is over them.
MAIN_MODELS = tuple(MODELS[name] for name in ("resnet18", "resnet50", "mobilenetv2", "distilbert"))
