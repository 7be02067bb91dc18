"""Continues a text with a compiled decoder, taking the likeliest token each time."""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

import qopt


def generate(library: Path, tokens: list[int]) -> Iterator[int]:
    session, past = qopt.Session(library), 0
    while True:
        # The session holds the past's keys and values, so only new tokens go in.
        total = past + len(tokens)
        known = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, total), np.int64),
            "position_ids": np.arange(past, total)[None],
        }
        feeds = {port.name: known[port.name] for port in session.get_inputs()}
        (logits,) = session.run(["logits"], feeds)
        tokens, past = [int(logits[0, -1].argmax())], total
        yield tokens[0]


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("tokenizer", help="a tokenizer.json")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    options = parser.parse_args()
    tokenizer = Tokenizer.from_file(options.tokenizer)
    prompt = tokenizer.encode(options.prompt).ids
    added = islice(generate(options.library, prompt), options.tokens)
    print(tokenizer.decode([*prompt, *added]))


if __name__ == "__main__":
    main()
