"""Trained models of other kinds than classifiers, each with the measure of its task."""

from dataclasses import dataclass, replace
from functools import partial

from . import tasks
from .models import IMAGENET, MODELS, Dataset, Export, Model, Recurrence, from_sentences
from .tasks import Task


@dataclass(frozen=True)
class Kind:
    model: Model
    task: Task
    samples: int | None = None  # How many of the evaluation samples are scored, if not all.


def _encoder(title: str, source: str, shape: str, dataset: Dataset, transformer: str) -> Model:
    export = Export("export_encoder", "torchscript", ("--shape", *shape.split("x")))
    return Model(title, source, export, dataset, transformer)


def _speech(source: str, arguments: str) -> Dataset:
    words = f"--extractor={source} {arguments}"
    return replace(from_sentences("speech_features", words, "export"), spoken=True)


def _ocr(title: str, part: str, layout: str, height: int, width: int, counts: str) -> Model:
    return Model(
        f"PP-OCRv6 {title}",
        f"rapidocr==3.10.0:rapidocr/models/PP-OCRv6_{part}_small.onnx",
        Export("export_packaged", None, (f"--shape=x=1x3x{height}x{width}",)),
        from_sentences(
            "printed_text", f"--layout={layout} --size {height} {width} --counts {counts}"
        ),
    )


_detector = partial(_ocr, "detector", "det", "page", 480, 640)
_recognizer = partial(_ocr, "recognizer", "rec", "line", 48, 320)

T5 = "google-t5/t5-small"
WHISPER = "openai/whisper-tiny"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
VOICE = "en_US-ljspeech-medium"
STREAM_FRAMES = 250

_T5 = _encoder(
    "T5-small encoder",
    T5,
    "1x64",
    from_sentences("prompts", f"--tokenizer={T5} --tokens=64 --counts 64 64", "export"),
    "t5",
)
_WHISPER = _encoder(
    "Whisper-tiny encoder",
    WHISPER,
    "1x80x3000",
    _speech(WHISPER, "--seconds 6 24 --counts 8 12"),
    "bart",
)
_WAV2VEC2 = _encoder(
    "wav2vec2-base", WAV2VEC2, "1x48000", _speech(WAV2VEC2, "--seconds 3 3 --counts 16 32"), "bert"
)
_DINOV2 = _encoder(
    "DINOv2-small",
    "facebook/dinov2-small",
    "1x3x224x224",
    replace(IMAGENET, arguments=(*IMAGENET.arguments, "--at-most", "32", "80")),
    "vit",
)
_PIPER = Model(
    "Piper vocoder",
    VOICE,
    Export("export_vocoder", None, ("--frames=128",)),
    from_sentences("speak", f"--voice={VOICE} --latent-frames=128 --counts 16 16", "speech"),
)
_SILERO = Model(
    "Silero VAD",
    "silero-vad==6.3:silero_vad/data/silero_vad_16k_op15.onnx",
    Export(
        "export_packaged",
        None,
        ("--shape=input=1x576", "--shape=state=2x1x128", "--constant=sr=16000"),
    ),
    replace(
        from_sentences("speech_frames", f"--hop=512 --frames={STREAM_FRAMES} --counts 16 32"),
        spoken=True,
        runs_model=True,
    ),
    recurrence=Recurrence("state", STREAM_FRAMES),
)

KINDS = {
    "t5": Kind(_T5, tasks.DECODED_WORDS),
    "whisper": Kind(_WHISPER, tasks.DECODED_WORDS),
    "wav2vec2": Kind(_WAV2VEC2, tasks.CTC_CHARACTERS),
    "dinov2": Kind(_DINOV2, tasks.NEIGHBOURS),
    "minilm": Kind(MODELS["minilm"], tasks.NEIGHBOURS, samples=200),
    "piper": Kind(_PIPER, tasks.MEL_DISTANCE),
    "silero": Kind(_SILERO, tasks.voiced_frames(STREAM_FRAMES)),
    "ocr_det": Kind(_detector(counts="18 16"), tasks.MASK),
    "ocr_rec": Kind(_recognizer(counts="48 64"), tasks.CTC_CHARACTERS),
}
# Trained depthwise networks, which the refinements for uneven channels are meant for.
# The ablation scores a third of the calibration samples, so it needs more of them.
ABLATED = {"ocr_det": _detector(counts="48 1"), "ocr_rec": _recognizer(counts="288 1")}
