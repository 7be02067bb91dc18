"""How far a task's results are from the float model's: one figure for each independent sample."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Errors = NDArray[np.float64]

NEIGHBOURS = 5
# The thresholds of Silero's and RapidOCR's own code.
SPEECH_THRESHOLD = 0.5
TEXT_THRESHOLD = 0.3
# The spectrogram that Piper's medium voices are trained on.
RATE, WINDOW, HOP, BANDS, FLOOR = 22050, 1024, 256, 80, 1e-5


def edit_distance(found: Sequence[object], expected: Sequence[object]) -> int:
    row = list(range(len(expected) + 1))
    for index, ours in enumerate(found, 1):
        above, row = row, [index]
        for column, theirs in enumerate(expected):
            row.append(min(above[column] + (ours != theirs), above[column + 1] + 1, row[-1] + 1))
    return row[-1]


def edits(found: Sequence[Sequence[object]], expected: Sequence[Sequence[object]]) -> Errors:
    """Scaled so that their mean is the error rate of the whole text, in percent."""
    counts = np.array([edit_distance(*pair) for pair in zip(found, expected, strict=True)], float)
    return np.asarray(100 * counts * len(expected) / max(sum(map(len, expected)), 1))


def ctc_text(scores: Array) -> list[list[int]]:
    """The likeliest classes, without repeats and without the blank, which is class 0."""
    return [[int(label) for label, _ in groupby(row) if label] for row in scores.argmax(axis=-1)]


def characters(found: Array, expected: Array) -> Errors:
    return edits(ctc_text(found), ctc_text(expected))


def lost_neighbours(found: Array, expected: Array) -> Errors:
    """The percentage of each embedding's nearest others, by cosine, that are so no longer."""

    def nearest(outputs: Array) -> list[set[int]]:
        # Of a sequence, the class token stands for the sample.
        vectors = outputs[:, 0] if outputs.ndim == 3 else outputs
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        units = vectors / np.maximum(lengths, np.finfo(np.float32).tiny)
        cosines = units @ units.T
        np.fill_diagonal(cosines, -np.inf)
        return [set(row) for row in np.argsort(-cosines, axis=1)[:, :NEIGHBOURS]]

    pairs = zip(nearest(found), nearest(expected), strict=True)
    return np.array([100 * len(theirs - ours) / len(theirs) for ours, theirs in pairs])


def _log_mel(sounds: Array) -> Array:
    samples = sounds.reshape(len(sounds), -1)
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW, axis=1)[:, ::HOP]
    spectra = np.abs(np.fft.rfft(frames * np.hanning(WINDOW)))
    mels = np.log1p(np.fft.rfftfreq(WINDOW, 1 / RATE) / 700)
    centres, step = np.linspace(0, mels[-1], BANDS + 2, retstep=True)
    filters = np.maximum(1 - np.abs(mels[:, None] - centres[1:-1]) / step, 0)
    return np.asarray(20 * np.log10(np.maximum(spectra @ (filters / filters.sum(axis=0)), FLOOR)))


def mel_distance(found: Array, expected: Array) -> Errors:
    """The mean absolute difference of the mel spectrograms, in decibels."""
    return np.asarray(np.abs(_log_mel(found) - _log_mel(expected)).mean(axis=(1, 2)))


def changed_frames(found: Array, expected: Array, stream_frames: int) -> Errors:
    """For each stream, since its frames are not independent."""
    changed = (found > SPEECH_THRESHOLD) != (expected > SPEECH_THRESHOLD)
    return np.asarray(100 * changed.reshape(-1, stream_frames).mean(axis=1))


def mask_mismatch(found: Array, expected: Array) -> Errors:
    """One minus the intersection over the union, in percent."""
    ours, theirs = (maps.reshape(len(maps), -1) > TEXT_THRESHOLD for maps in (found, expected))
    union = np.maximum((ours | theirs).sum(axis=1), 1)
    return np.asarray(100 * (ours ^ theirs).sum(axis=1) / union)


def noise(errors: Errors) -> float:
    """Twice the standard error of the mean."""
    return 2 * float(errors.std(ddof=1)) / math.sqrt(len(errors)) if len(errors) > 1 else math.inf
