"""Decodes files of encoder outputs greedily with the float decoder, and prints the texts."""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
import transformers  # type: ignore[import-not-found, unused-ignore]

MAX_TOKENS = 96
WHISPER_PROMPT = ("<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>")


def decode(
    model: torch.nn.Module, prompt: list[int], states: torch.Tensor, masks: dict[str, torch.Tensor]
) -> torch.Tensor:
    end = model.config.eos_token_id
    tokens, cache = torch.tensor([prompt] * len(states)), None
    chosen: list[torch.Tensor] = []
    ended = torch.zeros(len(states), 1, dtype=torch.bool)
    while len(chosen) < MAX_TOKENS and not ended.all():
        step = model(
            encoder_outputs=(states,), decoder_input_ids=tokens, past_key_values=cache, **masks
        )
        tokens, cache = step.logits[:, -1:].argmax(-1).masked_fill(ended, end), step.past_key_values
        ended |= tokens == end
        chosen.append(tokens)
    return torch.cat(chosen, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a model's name on huggingface.co")
    parser.add_argument("inputs", type=Path, help="the encoder's")
    parser.add_argument("outputs", type=Path, nargs="+")
    options = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.source)
    masks = {}
    if transformers.AutoConfig.from_pretrained(options.source).model_type == "whisper":
        model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(options.source)
        prompt = tokenizer.convert_tokens_to_ids(list(WHISPER_PROMPT))
    else:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(options.source)
        prompt = [model.config.decoder_start_token_id]
        with np.load(options.inputs) as inputs:
            masks["attention_mask"] = torch.from_numpy(inputs["attention_mask"])
    texts = []
    for path in options.outputs:
        with np.load(path) as outputs, torch.no_grad():
            tokens = decode(model, prompt, torch.from_numpy(outputs[outputs.files[0]]), masks)
        texts.append(tokenizer.batch_decode(tokens, skip_special_tokens=True))
    print(f"\n{json.dumps(texts)}")


if __name__ == "__main__":
    main()
