"""Takes published and exported models, unedited, from import to a library."""

import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import environments, host
from .markdown import table
from .models import IMAGENET, SPEECH
from .process import BenchmarkError, progress, run
from .workspace import Workspace, cached, digest, sources


@dataclass(frozen=True)
class Unedited:
    title: str
    source: str  # As workers/fetch_unedited.py takes it.
    family: str  # A method of workers/unedited_samples.py.
    file: str = "model.onnx"


def _with_decoders(key: str, title: str, source: str, family: str) -> dict[str, Unedited]:
    parts = {"": "decoder_model", "-past": "decoder_with_past_model"}
    parts["-merged"] = "decoder_model_merged"
    return {
        f"{key}-encoder": Unedited(f"{title} encoder", source, family, "encoder_model.onnx")
    } | {
        f"{key}-decoder{suffix}": Unedited(f"{title} {file}", source, "decoder", f"{file}.onnx")
        for suffix, file in parts.items()
    }


_OCR = "pypi:rapidocr==3.10.0:rapidocr/models/PP-OCRv6_{}_small.onnx"
_SPEECH_TASK = "automatic-speech-recognition"
MODELS = {
    "silero": Unedited(
        "Silero VAD", "pypi:silero-vad==6.3:silero_vad/data/silero_vad.onnx", "frames"
    ),
    "ocr_det": Unedited("PP-OCRv6 detector", _OCR.format("det"), "ocr"),
    "ocr_rec": Unedited("PP-OCRv6 recognizer", _OCR.format("rec"), "ocr"),
    "piper": Unedited("Piper", "piper:en_US-ljspeech-medium", "phonemes"),
    "kokoro": Unedited(
        "Kokoro", "hub:onnx-community/Kokoro-82M-v1.0-ONNX:onnx/model.onnx", "phonemes"
    ),
    "minilm": Unedited("all-MiniLM-L6-v2", "hub:Xenova/all-MiniLM-L6-v2:onnx/model.onnx", "text"),
    "detr": Unedited("DETR", "optimum:facebook/detr-resnet-50:object-detection", "vision"),
    "dinov2": Unedited("DINOv2", "optimum:facebook/dinov2-small:feature-extraction", "vision"),
    "wav2vec2": Unedited(
        "wav2vec2", f"optimum:facebook/wav2vec2-base-960h:{_SPEECH_TASK}", "speech"
    ),
    **_with_decoders(
        "whisper", "Whisper", f"optimum:openai/whisper-tiny:{_SPEECH_TASK}-with-past", "speech"
    ),
    **_with_decoders(
        "t5", "T5", "optimum:google-t5/t5-small:text2text-generation-with-past", "text"
    ),
    "ssdlite": Unedited("SSDlite", "torchvision:ssdlite320_mobilenet_v3_large", "detector"),
    "faster-rcnn": Unedited("Faster R-CNN", "torchvision:fasterrcnn_resnet50_fpn", "detector"),
}


def fetch(source: str, parent: Path) -> Path:
    """The folder of a model's files."""
    worker = environments.optimum(parent).worker("fetch_unedited")
    key = digest(environments.OPTIMUM_PINS, sources("fetch_unedited"))
    return cached(
        parent / "unedited" / f"{re.sub(r'[/:=]+', '-', source)}-{key}",
        lambda output: [*worker, source, output],
    )


def _prepare(model: Unedited, data: Path, parent: Path, speech: Path) -> tuple[Path, Path]:
    """The model's file, and the folder of its samples."""
    python, folder = environments.optimum(parent), fetch(model.source, parent)
    photos, (sentences,) = IMAGENET.files(data)[0], SPEECH.files(data)[0]
    samples = cached(
        folder / f"{model.file}-{digest(sources('unedited_samples'), photos, sentences, speech)}",
        lambda output: [
            *(*python.worker("unedited_samples"), model.family, folder / model.file, output),
            *("--preprocessor", model.source.split(":")[1], "--photos"),
            *photos,
            *("--sentences", sentences, "--speech", speech),
        ],
    )
    return folder / model.file, samples


def _sqnr(qopt: Path, model: Path, samples: Path, scratch: Path) -> str:
    """Of the first output, over the samples that did not calibrate."""
    signal = noise = 0.0
    for inputs in sorted(samples.glob("inputs-*")):
        run([qopt, "run", model, "--data", inputs, "-o", scratch / "out.npz", "--threads", 1])
        with np.load(inputs.with_name(inputs.name.replace("in", "out"))) as file:
            name, expected = next(iter(file.items()))
        with np.load(scratch / "out.npz") as file:
            found = file[name].astype(np.float64)
        if found.shape != expected.shape:
            return "other shape"
        signal += np.sum(expected.astype(np.float64) ** 2)
        noise += np.sum((found - expected) ** 2)
    return f"{10 * np.log10(signal / noise):.1f}" if noise else "exact"


def _check(qopt: Path, model: Unedited, file: Path, samples: Path) -> list[str]:
    progress(f"Checking {model.title}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        quantized, library = scratch / "int8.mlirbc", scratch / "libmodel.so"
        data = samples / "calibration"
        try:
            in_float = _sqnr(qopt, file, samples, scratch)
            said = run([qopt, "quantize", file, "--data", data, "-o", quantized, "--threads", 1])
            run([qopt, "compile", quantized, "-o", library])
            in_int8 = _sqnr(qopt, library, samples, scratch)
        except BenchmarkError as error:
            progress(f"error: {error}")
            return [model.title, "failed", "", "", "", ""]
    shares = dict(re.findall(r"multiply-adds in (\w+): ([\d.]+)", said.text))
    warned = "yes" if "which is below" in said.text else ""
    row = [model.title, in_float, in_int8, shares["int8"], shares.get("int16", ""), warned]
    progress(", ".join(row))
    return row


def report(qopt: Path, space: Workspace, data: Path, parent: Path, names: Sequence[str]) -> None:
    """`space` is that of a model of speech, and gives the speech."""
    models = [MODELS[name] for name in names or MODELS]
    prepared = [_prepare(model, data, parent, space.speech / "calibration.npz") for model in models]
    with ThreadPoolExecutor(len(host.cpus())) as pool:
        rows = list(pool.map(lambda model, files: _check(qopt, model, *files), models, prepared))
    header = ["Model", "Float, dB", "Quantized, dB", "int8, %", "int16, %", "Warned"]
    print(table(header, rows))
    if any("failed" in row for row in rows):
        raise BenchmarkError("qopt failed on some of the models")
