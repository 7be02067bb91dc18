"""What the workers share that make a calibration file and an evaluation file alike."""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .samples import Sample

PARTS = ("calibration", "evaluation")
# Takes a part's source file, its number of samples and its own random numbers.
Maker = Callable[[Path, int, np.random.Generator], Sample]


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("output", type=Path)
    result.add_argument("--counts", type=int, nargs=2, required=True, help="of each part")
    for part in PARTS:
        result.add_argument(f"--{part}", type=Path, required=True)
    return result


def write(options: argparse.Namespace, make: Maker) -> None:
    options.output.mkdir()
    for seed, (part, count) in enumerate(zip(PARTS, options.counts, strict=True)):
        arrays = make(getattr(options, part), count, np.random.default_rng(seed))
        np.savez(options.output / f"{part}.npz", allow_pickle=False, **arrays)


def labelled_sentences(path: Path) -> tuple[list[str], list[int]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    if len(lines) < 2 or lines[0] != "sentence\tlabel":
        sys.exit(f"{path} must have the header 'sentence<TAB>label' and at least one row")
    sentences, labels = [], []
    for number, line in enumerate(lines[1:], 2):
        sentence, tab, label = line.rpartition("\t")
        if not tab or not label.isdecimal():
            sys.exit(f"{path}:{number} is not a sentence, a tab and a class index")
        sentences.append(sentence)
        labels.append(int(label))
    return sentences, labels


def prose(path: Path, count: int) -> list[str]:
    """The first sentences of 10 to 24 words, without the spaces that SST-2 puts between tokens."""
    joined = (re.sub(r" (?=[,.;:!?']|n't)", "", text) for text in labelled_sentences(path)[0])
    found = [text.strip().capitalize() for text in joined if 10 <= len(text.split()) <= 24]
    if len(found) < count:
        sys.exit(f"{path} has {len(found)} sentences of 10 to 24 words, and {count} are needed")
    return found[:count]
