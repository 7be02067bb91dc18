"""Turns tab-separated sentences and labels into a model's padded tokens and labels."""

import argparse
from pathlib import Path

import numpy as np
import transformers  # type: ignore[import-not-found, unused-ignore]
from numpy.typing import NDArray

from .data_parts import labelled_sentences


def tokenize(source: str, texts: list[str], length: int) -> dict[str, NDArray[np.int64]]:
    tokens = transformers.AutoTokenizer.from_pretrained(source)(
        texts,
        padding="max_length",
        truncation=True,
        max_length=length,
        # DistilBERT's tokenizer offers segment ids that its model does not take.
        return_token_type_ids=hasattr(
            transformers.AutoConfig.from_pretrained(source), "type_vocab_size"
        ),
    )
    return {name: np.array(rows, np.int64) for name, rows in tokens.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--tokenizer", required=True, help="a model's name on huggingface.co")
    parser.add_argument("--tokens", type=int, required=True)
    for name in "--calibration", "--evaluation":
        parser.add_argument(name, type=Path, required=True)
    options = parser.parse_args()
    calibration, _ = labelled_sentences(options.calibration)
    evaluation, labels = labelled_sentences(options.evaluation)

    options.output.mkdir()
    for name, texts in ("calibration", calibration), ("evaluation", evaluation):
        arrays = tokenize(options.tokenizer, texts, options.tokens)
        np.savez(options.output / f"{name}.npz", allow_pickle=False, **arrays)
    np.save(options.output / "labels.npy", labels)


if __name__ == "__main__":
    main()
