"""Has Piper's voices read sentences in turn, or gives what its vocoder would get from them."""

import json
from pathlib import Path

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray
from piper import PiperConfig, PiperVoice  # type: ignore[import-not-found, unused-ignore]

from . import data_parts, voices
from .recordings import RATE
from .samples import Sample


def load(name: str, latent: bool) -> PiperVoice:
    path = voices.download(name)
    model = voices.halves(name)[0].SerializeToString() if latent else path
    config = PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes()))
    return PiperVoice(ort.InferenceSession(model, providers=["CPUExecutionProvider"]), config)


def say(voice: PiperVoice, text: str) -> NDArray[np.float32]:
    phonemes = [phoneme for sentence in voice.phonemize(text) for phoneme in sentence]
    return np.asarray(voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes)))


def record(voice: PiperVoice, text: str) -> NDArray[np.float32]:
    sound = say(voice, text)
    resampled = np.fft.irfft(np.fft.rfft(sound), len(sound) * RATE // voice.config.sample_rate)
    return np.asarray(resampled / np.abs(resampled).max(), np.float32)


def main() -> None:
    parser = data_parts.parser(__doc__)
    parser.add_argument("--voice", action="append", required=True)
    parser.add_argument("--latent-frames", type=int, help="write so many in place of the sound")
    options = parser.parse_args()
    frames = options.latent_frames

    # A voice draws its timing and its latent frames at random.
    ort.set_seed(0)
    speakers = [load(name, bool(frames)) for name in options.voice]

    def make(path: Path, count: int, random: np.random.Generator) -> Sample:
        texts = data_parts.prose(path, count)
        turns = [(speakers[index % len(speakers)], text) for index, text in enumerate(texts)]
        if not frames:
            return {str(index): record(*turn) for index, turn in enumerate(turns)}
        windows = []
        for latent in (say(*turn) for turn in turns):
            start = random.integers(max(latent.shape[1] - frames, 1))
            windows.append(latent.take(range(start, start + frames), axis=1, mode="wrap"))
        return {voices.LATENT: np.stack(windows)}

    data_parts.write(options, make)


if __name__ == "__main__":
    main()
