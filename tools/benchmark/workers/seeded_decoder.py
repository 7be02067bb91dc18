"""Exports a seeded decoder of 2.7 GB in float, with grouped heads and a head of its own."""

import argparse
import tempfile
from pathlib import Path

import torch
import transformers  # type: ignore[import-not-found, unused-ignore]
from optimum.exporters.onnx import main_export  # type: ignore[import-not-found, unused-ignore]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder to create")
    options = parser.parse_args()
    torch.manual_seed(0)
    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 11}
    config = transformers.LlamaConfig(
        vocab_size=49152, num_attention_heads=16, num_key_value_heads=4, **sizes
    )
    with tempfile.TemporaryDirectory(dir=options.output.parent) as folder:
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
        task = "text-generation-with-past"
        main_export(folder, options.output, task=task, do_validation=False, no_post_process=True)


if __name__ == "__main__":
    main()
