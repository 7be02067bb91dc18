"""Exports a torchvision model with seeded weights, with samples and PyTorch's results."""

import argparse
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch_mlir import fx

OUTPUT_TYPES = {"linalg": "linalg-on-tensors", "tosa": "tosa"}


def images(count: int, size: int) -> torch.Tensor:
    """Smooth noise, since white noise looks alike to every channel after a few layers."""
    coarse = torch.randn(count, 3, 7, 7)
    return torch.nn.functional.interpolate(coarse, size=size, mode="bicubic")


def seeded_model(name: str, size: int) -> torch.nn.Module:
    options = {"aux_logits": False, "init_weights": True}
    model = torchvision.models.get_model(
        name, **(options if name.startswith(("googlenet", "inception")) else {})
    )
    # With the initial statistics, activations vanish or explode with depth.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            layer.bias.data.normal_(1, 0.2)
    model.train()
    for _ in range(2):
        model(images(8, size))
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("size", type=int)
    parser.add_argument("output", type=Path, help="a folder to create")
    parser.add_argument("formats", nargs="+", choices=["onnx", *OUTPUT_TYPES])
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = seeded_model(options.model, options.size)
    samples = images(4, options.size)
    options.output.mkdir()
    np.save(options.output / "calibration.npy", images(16, options.size).numpy())
    np.save(options.output / "samples.npy", samples.numpy())
    np.save(options.output / "expected.npy", model(samples).numpy())
    for name in options.formats:
        if name == "onnx":
            torch.onnx.export(model, (samples[:1],), options.output / "onnx.onnx", dynamo=False)
            continue
        module = fx.export_and_import(model, samples[:1], output_type=OUTPUT_TYPES[name])
        # The bytecode of torch-mlir's newer MLIR may hold attributes that ours cannot read.
        (options.output / f"{name}.mlir").write_text(str(module))


if __name__ == "__main__":
    main()
