"""How close a model's outputs are to the labels and to the float model's."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .process import BenchmarkError
from .workspace import Workspace

NOT_FINITE = "NaN or infinite"


class NotFiniteError(BenchmarkError):
    """A model ran, and gave values that have no distance from float."""


@dataclass(frozen=True)
class Accuracy:
    """A figure that means nothing for the model is None."""

    sqnr: float
    top1: float | None = None
    agreement: float | None = None
    cosine: float | None = None


def first_output(path: Path) -> NDArray[np.float64]:
    with np.load(path) as outputs:
        return np.asarray(outputs[outputs.files[0]], np.float64)


def sqnr(outputs: Path, reference_outputs: Path) -> float:
    logits, reference = first_output(outputs), first_output(reference_outputs)
    if logits.shape != reference.shape:
        raise BenchmarkError(f"{outputs} has shape {logits.shape}, expected {reference.shape}")
    if not np.isfinite(logits).all():
        raise NotFiniteError(f"{outputs} holds values that are not finite")
    signal, noise = float(np.sum(reference**2)), float(np.sum((logits - reference) ** 2))
    return 10 * math.log10(signal / noise) if noise else math.inf


def score(outputs: Path, reference_outputs: Path, space: Workspace) -> Accuracy:
    decibels = sqnr(outputs, reference_outputs)
    logits, reference = first_output(outputs), first_output(reference_outputs)
    if space.model.embeds:
        lengths = np.linalg.norm(logits, axis=1) * np.linalg.norm(reference, axis=1)
        cosines = np.sum(logits * reference, axis=1) / np.maximum(lengths, np.finfo(float).tiny)
        return Accuracy(decibels, cosine=float(np.mean(cosines)))
    classes = logits.argmax(axis=1)
    return Accuracy(
        decibels,
        top1=None if space.seeded else float(np.mean(classes == space.labels)),
        agreement=float(np.mean(classes == reference.argmax(axis=1))),
    )
