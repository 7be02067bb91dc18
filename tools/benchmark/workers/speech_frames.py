"""Turns utterances into streams of Silero VAD's frames, each with the float model's state."""

from pathlib import Path

import numpy as np
import onnxruntime as ort

from . import data_parts, recordings
from .samples import Sample


def main() -> None:
    parser = data_parts.parser(__doc__)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--frames", type=int, required=True, help="in each stream")
    parser.add_argument("--hop", type=int, required=True, help="the new samples in a frame")
    options = parser.parse_args()
    session = ort.InferenceSession(options.model, providers=["CPUExecutionProvider"])
    shapes = {value.name: value.shape for value in session.get_inputs()}
    width, length = shapes["input"][1], options.frames * options.hop

    def make(path: Path, count: int, random: np.random.Generator) -> Sample:
        speech, frames, states = recordings.utterances(path), [], []
        for _ in range(count):
            sound = recordings.mix(speech, length, random, longest_pause=4, lowest_snr=0)
            sound = np.pad(sound, (width - options.hop, 0))
            state = np.zeros(shapes["state"], np.float32)
            for start in range(0, length, options.hop):
                frames.append(sound[None, start : start + width])
                states.append(state)
                _, state = session.run(None, {"input": frames[-1], "state": state})
        return {"input": np.concatenate(frames), "state": np.concatenate(states)}

    data_parts.write(options, make)


if __name__ == "__main__":
    main()
