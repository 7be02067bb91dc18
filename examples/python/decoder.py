"""Continues a text with a Hugging Face decoder. Usage: decoder.py EXPORTED_FOLDER PROMPT"""

import sys

import numpy as np
from tokenizers import Tokenizer

import qopt

folder, prompt = sys.argv[1:]
tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
model = qopt.quantize(f"{folder}/model.onnx", weights="int8", carry="present.*=past_key_values.*")
session, tokens, past = qopt.Session(model, last="logits:1"), tokenizer.encode(prompt).ids, 0
for _ in range(40):
    ids, places = np.array([tokens[past:]]), np.arange(past, len(tokens))[None]
    feeds = {"input_ids": ids, "position_ids": places, "attention_mask": [[1] * len(tokens)]}
    (logits,) = session.run(["logits"], feeds)
    past, tokens = len(tokens), [*tokens, int(logits.argmax())]
print(tokenizer.decode(tokens))
