"""Trains the demo model and writes it, with its data, beside this script."""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from tosa import Graph, Value

EPOCHS = 4
BATCH = 128
CALIBRATION_IMAGES = 200
TEST_IMAGES = 1000
EXPECTED_IMAGES = 16


class ConvNorm(nn.Module):
    """A convolution and a batch norm, exported as one convolution."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.stride = stride
        self.padding = (kernel - 1) // 2
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, self.padding, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(self.conv(x))

    def export(self, graph: Graph, name: str, x: Value) -> Value:
        folded = nn.utils.fuse_conv_bn_eval(self.conv, self.norm)
        weight = folded.weight.detach().permute(0, 2, 3, 1).numpy()
        bias = folded.bias.detach().numpy()
        return graph.conv2d(name, x, weight, bias, self.stride, self.padding)


class Block(nn.Module):
    """ResNet's basic block."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = ConvNorm(inputs, outputs, 3, stride)
        self.conv2 = ConvNorm(outputs, outputs, 3)
        # TOSA's windows must end on the input's edge; a strided 1x1 would not.
        same = inputs == outputs and stride == 1
        self.shortcut = None if same else ConvNorm(inputs, outputs, stride, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.conv2(self.conv1(x).relu())
        return (y + (self.shortcut(x) if self.shortcut else x)).relu()

    def export(self, graph: Graph, name: str, x: Value) -> Value:
        y = graph.relu(f"{name}/relu1", self.conv1.export(graph, f"{name}/conv1", x))
        y = self.conv2.export(graph, f"{name}/conv2", y)
        if self.shortcut:
            x = self.shortcut.export(graph, f"{name}/shortcut", x)
        return graph.relu(f"{name}/relu2", graph.add(f"{name}/add", y, x))


class Network(nn.Module):
    """Maps NHWC images to the logits of ten classes."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = ConvNorm(1, 16, 3)
        self.blocks = nn.Sequential(Block(16, 16), Block(16, 32), Block(32, 64, stride=2))
        self.classifier = nn.Linear(64, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        x = nn.functional.max_pool2d(self.stem(image.permute(0, 3, 1, 2)).relu(), 2)
        return self.classifier(self.blocks(x).mean((2, 3)))

    def to_tosa(self) -> str:
        graph = Graph("image", (1, 28, 28, 1))
        x = graph.relu("stem/relu", self.stem.export(graph, "stem/conv", graph.input))
        x = graph.max_pool("stem/pool", x, 2)
        for number, block in enumerate(self.blocks, 1):
            x = block.export(graph, f"block{number}", x)
        x = graph.global_average_pool("head/pool", x)
        # TOSA 1.0 has no fully connected op: its equal is a 1x1 convolution.
        weight = self.classifier.weight.detach().numpy()[:, None, None, :]
        x = graph.conv2d("head/classifier", x, weight, self.classifier.bias.detach().numpy())
        return graph.finish("logits", graph.reshape("head/flatten", x, (1, 10)))


def load(folder: Path, split: str) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Reads one split's IDX files as NHWC images in [0, 1] and their labels."""

    def read(name: str, header: int) -> NDArray[np.uint8]:
        data = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    images = read("images-idx3", 16).reshape(-1, 28, 28, 1) / 255
    return images.astype(np.float32), read("labels-idx1", 8).astype(np.int64)


def train(images: NDArray[np.float32], labels: NDArray[np.int64]) -> Network:
    # One thread and one seed, so that a machine repeats its own result.
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = Network().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = len(images) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=EPOCHS * steps)
    x, y = torch.from_numpy(images), torch.from_numpy(labels)
    for epoch in range(1, EPOCHS + 1):
        total = 0.0
        for batch in torch.randperm(len(images)).split(BATCH)[:steps]:
            loss = nn.functional.cross_entropy(network(x[batch]), y[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch} of {EPOCHS}: loss {total / steps:.3f}", flush=True)
    trained: Network = network.eval()
    return trained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dataset",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        help="the folder of Fashion-MNIST's four .gz files",
    )
    dataset = parser.parse_args().dataset
    train_images, train_labels = load(dataset, "train")
    images, labels = load(dataset, "t10k")

    network = train(train_images, train_labels)
    with torch.no_grad():
        logits = torch.cat([network(x) for x in torch.from_numpy(images).split(BATCH)]).numpy()
    print(f"accuracy on {len(labels)} test images: {np.mean(logits.argmax(1) == labels):.2%}")

    here = Path(__file__).parent
    (here / "model.mlir").write_text(network.to_tosa())
    np.savez_compressed(here / "calibration.npz", image=train_images[:CALIBRATION_IMAGES])
    np.savez_compressed(here / "test.npz", image=images[:TEST_IMAGES], labels=labels[:TEST_IMAGES])
    np.savez_compressed(
        here / "expected.npz", image=images[:EXPECTED_IMAGES], logits=logits[:EXPECTED_IMAGES]
    )


if __name__ == "__main__":
    main()
