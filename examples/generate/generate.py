"""Continues a text with a compiled decoder, taking the likeliest token each time."""

import argparse
import ctypes
import sys
from collections.abc import Iterator
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_void_p
from itertools import islice
from pathlib import Path

import numpy as np


class Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("bytes", c_int64),
    )


class Model(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("target", c_char_p),
        ("inputs", POINTER(Port)),
        ("outputs", POINTER(Port)),
        ("input_count", c_int32),
    )


def addresses(arrays: list[np.ndarray]) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


def generate(library: Path, tokens: list[int]) -> Iterator[int]:
    api, context = ctypes.CDLL(str(library.absolute())), c_void_p()
    api.qopt_describe.restype, api.qopt_message.restype = POINTER(Model), c_char_p

    def check(status: int) -> None:
        if status:
            sys.exit(api.qopt_message(context, status).decode())

    check(api.qopt_create(0, ctypes.byref(context)))
    model, past = api.qopt_describe(context).contents, 0
    while True:
        # The context holds the past's keys and values, so only new tokens go in.
        total = past + len(tokens)
        known = {
            b"input_ids": tokens,
            b"attention_mask": np.ones(total),
            b"position_ids": np.arange(past, total),
        }
        ports = model.inputs[: model.input_count]
        inputs = [np.array([known[port.name]], np.int64) for port in ports]
        shapes = [np.array(array.shape, np.int64) for array in inputs]
        check(api.qopt_set_shapes(context, addresses(shapes)))
        logits = np.empty(model.outputs[0].shape[:3], np.float32)
        check(api.qopt_run(context, addresses(inputs), addresses([logits])))
        tokens, past = [int(logits[0, -1].argmax())], total
        yield tokens[0]


def main() -> None:
    from tokenizers import Tokenizer  # type: ignore[import-not-found, unused-ignore]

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
