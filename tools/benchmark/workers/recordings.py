"""Makes clean utterances into recordings, with pauses and noise at varied levels."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RATE = 16000
Sound = NDArray[np.float32]


def utterances(path: Path) -> Iterator[Sound]:
    with np.load(path) as file:
        return cycle(list(file.values()))


def mix(
    speech: Iterator[Sound],
    length: int,
    random: np.random.Generator,
    longest_pause: float,
    lowest_snr: float,
) -> Sound:
    """Utterances with a pause of up to so many seconds before each, in white to brown noise."""
    pieces: list[Sound] = []
    while sum(map(len, pieces)) < length:
        pause = np.zeros(int(random.uniform(0.1, 1) * longest_pause * RATE), np.float32)
        pieces += [pause, next(speech)]
    level = np.concatenate(pieces[1::2]).std()
    spectrum = np.fft.rfft(random.standard_normal(length))
    hertz = np.fft.rfftfreq(length, 1 / RATE)
    noise = np.fft.irfft(spectrum / np.maximum(hertz, 50) ** random.uniform(0, 1), length)
    noise *= level / noise.std() * 10 ** (-random.uniform(lowest_snr, 45) / 20)
    sound = np.concatenate(pieces)[:length] + noise
    return np.asarray(sound * 10 ** (random.uniform(-26, -2) / 20), np.float32)
