"""Times a library for any size beside one that is pinned to the data's."""

from dataclasses import replace
from pathlib import Path
from statistics import median

from . import latency, summary
from .engines import Engine
from .kinds_models import KINDS
from .markdown import table
from .models import MODELS, Model
from .process import BenchmarkError
from .qopt_models import QoptLibrary, QoptModel
from .rows import Row
from .workspace import Workspace


def _with_symbols(model: Model, *arguments: str) -> Model:
    export = replace(model.export, exporter=model.export.exporter and "torchscript")
    return replace(model, export=replace(export, arguments=arguments), symbolic=True)


def _image_model(name: str) -> Model:
    return _with_symbols(MODELS[name], *MODELS[name].export.arguments, "--symbolic")


_WAV2VEC2 = KINDS["wav2vec2"].model
SYMBOLIC_MODELS = {
    "resnet18": _image_model("resnet18"),
    "mobilenetv2": _image_model("mobilenetv2"),
    "ocr_det": _with_symbols(KINDS["ocr_det"].model),
    "ocr_rec": _with_symbols(KINDS["ocr_rec"].model),
    "wav2vec2": _with_symbols(_WAV2VEC2, *_WAV2VEC2.export.arguments, "--symbolic"),
    "minilm": MODELS["minilm"],
}


def _measure(qopt: Path, space: Workspace, rounds: int) -> list[str]:
    model = QoptModel(qopt, space, "symbolic", strict=False)
    rows = [
        Row("qopt", "", {"": Engine(space, "qopt", QoptLibrary(model, any_size=any_size))})
        for any_size in (False, True)
    ]
    pairs = latency.measure(rows, rounds).values()
    if any(series.failure for pair in pairs for series in pair):
        raise BenchmarkError(f"a library of {space.model.title} could not be timed")
    times = [
        " / ".join(summary.milliseconds(series.milliseconds) for series in side)
        for side in zip(*pairs, strict=True)
    ]
    extra = [median(latency.ratios(symbolic, pinned)) - 1 for pinned, symbolic in pairs]
    return [space.model.title, *times, " / ".join(f"{share:+.0%}" for share in extra)]


def measure(qopt: Path, spaces: list[Workspace], rounds: int) -> str:
    rows = [_measure(qopt, space, rounds) for space in spaces]
    return table(["Model", "Pinned", "Any size", "Extra time"], rows)
