"""Turns sentences into T5's padded requests for a translation."""

from pathlib import Path

import numpy as np

from . import data_parts, sentences
from .samples import Sample


def main() -> None:
    parser = data_parts.parser(__doc__)
    parser.add_argument("--tokenizer", required=True, help="a model's name on huggingface.co")
    parser.add_argument("--tokens", type=int, required=True)
    options = parser.parse_args()

    def make(path: Path, count: int, _: np.random.Generator) -> Sample:
        texts = [f"translate English to German: {text}" for text in data_parts.prose(path, count)]
        return sentences.tokenize(options.tokenizer, texts, options.tokens)

    data_parts.write(options, make)


if __name__ == "__main__":
    main()
