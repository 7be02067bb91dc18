"""Cuts a text file into prompts for `qopt quantize --data`."""

import argparse
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

LENGTH, MOST_PROMPTS = 512, 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tokenizer", help="a tokenizer.json")
parser.add_argument("text", type=Path)
parser.add_argument("output", help="a .npz to write")
options = parser.parse_args()

tokens = Tokenizer.from_file(options.tokenizer).encode(options.text.read_text()).ids
count = min(len(tokens) // LENGTH, MOST_PROMPTS)
if count == 0:
    parser.error(f"the text has {len(tokens)} tokens, and a prompt needs {LENGTH}")
ids = np.array(tokens[: count * LENGTH]).reshape(count, LENGTH)
positions = np.tile(np.arange(LENGTH), (count, 1))
np.savez(options.output, input_ids=ids, attention_mask=np.ones_like(ids), position_ids=positions)
