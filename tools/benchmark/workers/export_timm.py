"""Exports a pretrained timm model from huggingface.co to ONNX, at batch 1."""

import argparse

import timm
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("output")
    options = parser.parse_args()

    model = timm.create_model(f"hf_hub:{options.source}", pretrained=True).eval()
    torch.onnx.export(
        model,
        (torch.zeros(1, *model.pretrained_cfg["input_size"]),),
        options.output,
        input_names=["image"],
        output_names=["logits"],
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
