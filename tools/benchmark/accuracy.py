"""How close a model's logits are to the labels and to the float model's."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .process import BenchmarkError


@dataclass(frozen=True)
class Accuracy:
    top1: float
    agreement: float
    sqnr: float


def _first_output(path: Path) -> NDArray[np.float64]:
    with np.load(path) as outputs:
        return np.asarray(outputs[outputs.files[0]], np.float64)


def score(outputs: Path, reference_outputs: Path, labels: Path) -> Accuracy:
    logits, reference = _first_output(outputs), _first_output(reference_outputs)
    if logits.shape != reference.shape:
        raise BenchmarkError(f"{outputs} has shape {logits.shape}, expected {reference.shape}")
    if not np.isfinite(logits).all():
        raise BenchmarkError(f"{outputs} holds values that are not finite")
    classes = logits.argmax(axis=1)
    signal, noise = float(np.sum(reference**2)), float(np.sum((logits - reference) ** 2))
    return Accuracy(
        top1=float(np.mean(classes == np.load(labels))),
        agreement=float(np.mean(classes == reference.argmax(axis=1))),
        sqnr=10 * math.log10(signal / noise) if noise else math.inf,
    )
