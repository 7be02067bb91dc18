"""Exports ResNet-18 with seeded weights, or times PyTorch's quantization-aware steps on it."""

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch.ao import quantization


def create() -> torch.nn.Module:
    torch.manual_seed(0)
    model: torch.nn.Module = torchvision.models.quantization.resnet18()
    # Biases of zero could be optimized away.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.bias.data.normal_(0, 0.1)
    return model


def export(folder: Path, batch: int) -> None:
    model = create().eval()
    images = torch.randn(batch, 3, 224, 224)
    folder.mkdir()
    np.save(folder / "images.npy", images.numpy())
    np.save(folder / "labels.npy", torch.randint(1000, (batch,)).numpy())
    torch.onnx.export(model, (images[:1],), folder / "model.onnx", dynamo=False)


def time_steps(folder: Path, folds: bool, steps: int) -> float:
    """PyTorch's own recipe keeps training batch norm. Folding it first is qopt's graph."""
    model = create().train(not folds)
    model.fuse_model(is_qat=not folds)
    model.qconfig = quantization.get_default_qat_qconfig("x86")
    model = quantization.prepare_qat(model.train()).to(memory_format=torch.channels_last)
    images = torch.from_numpy(np.load(folder / "images.npy"))
    images = images.contiguous(memory_format=torch.channels_last)
    labels = torch.from_numpy(np.load(folder / "labels.npy"))
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, fused=True)
    seconds = []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["export", "stock", "folded"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--json", action="store_true", help="as qopt takes it")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    if options.job == "export":
        export(options.folder, options.batch)
    else:
        seconds = time_steps(options.folder, options.job == "folded", options.steps)
        print(json.dumps({"median_step_ms": 1000 * seconds}))


if __name__ == "__main__":
    main()
