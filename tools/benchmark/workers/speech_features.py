"""Turns utterances into the inputs of a `transformers` speech recognizer."""

from pathlib import Path

import numpy as np
import transformers  # type: ignore[import-not-found, unused-ignore]

from . import data_parts, recordings
from .recordings import RATE
from .samples import Sample


def main() -> None:
    parser = data_parts.parser(__doc__)
    parser.add_argument("--extractor", required=True, help="a model's name on huggingface.co")
    parser.add_argument("--seconds", type=int, nargs=2, required=True, help="the least and most")
    options = parser.parse_args()
    extract = transformers.AutoFeatureExtractor.from_pretrained(options.extractor)
    shortest, longest = options.seconds

    def make(path: Path, count: int, random: np.random.Generator) -> Sample:
        speech = recordings.utterances(path)
        sounds = [
            recordings.mix(speech, int(seconds * RATE), random, longest_pause=0.5, lowest_snr=15)
            for seconds in random.uniform(shortest, longest, count)
        ]
        name = extract.model_input_names[0]
        return {name: np.asarray(extract(sounds, sampling_rate=RATE)[name], np.float32)}

    data_parts.write(options, make)


if __name__ == "__main__":
    main()
