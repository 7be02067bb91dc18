"""Measures training: its speed against PyTorch, on two ranks, and what it wins back."""

import gzip
import json
import os
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import environments, host
from .markdown import table
from .process import BenchmarkError, Command, progress, run
from .workspace import cached, digest

BATCH = 32
# The first step compiles, and is not counted.
TIMED_STEPS = 4
FASHION = Path("/usr/share/datasets/fashion-mnist")
DEMO = Path(__file__).parents[2] / "examples" / "fashion"


def on_two_ranks(command: Command) -> Command:
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    return ["mpirun", *as_root, "--mca", "btl", "self,vader", "-n", 2, *command, "--threads", 1]


def summary(command: Command) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(run([*command, "--json"]).last_line)
    return found


def spread(values: Sequence[float], digits: int) -> str:
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def speed(qopt: Path, folder: Path, scratch: Path, rounds: int) -> str:
    """Times ResNet-18 steps of SGD with momentum, with every observer on."""
    worker = environments.exporter(folder).worker("torch_training")
    files = cached(
        folder / f"training-{digest(BATCH, environments.EXPORT_PINS)}",
        lambda output: [*worker, "export", output, "--batch", BATCH],
    )
    train: Command = [
        *(qopt, "train", files / "model.onnx", "-o", scratch / "resnet18.mlirbc"),
        *("--data", files / "images.npy", "--labels", files / "labels.npy"),
        *("--method", "moving_average"),
        *("--optimizer", "sgd", "--batch-size", BATCH, "--steps", TIMED_STEPS),
    ]
    commands: dict[tuple[str, int], Command] = {}
    for cores in range(1, min(len(host.cpus()), 2) + 1):
        commands["qopt", cores] = [*train, "--threads", cores]
        for name, form in (("PyTorch", "stock"), ("PyTorch, batch norm folded", "folded")):
            commands[name, cores] = [
                *worker,
                form,
                files,
                "--threads",
                cores,
                "--steps",
                TIMED_STEPS,
            ]
    if len(host.cpus()) > 1:
        commands["qopt, two ranks", 2] = on_two_ranks(train)

    times: dict[tuple[str, int], list[float]] = {key: [] for key in commands}
    for number in range(rounds):
        progress(f"Timing round {number + 1} of {rounds}")
        for key, command in commands.items():
            times[key].append(summary(command)["median_step_ms"])

    def against(key: tuple[str, int], baseline: tuple[str, int]) -> str:
        pairs = zip(times[baseline], times[key], strict=True)
        return spread([theirs / ours for theirs, ours in pairs], 2)

    rows = [
        [name, str(cores), spread(own, 0)]
        + [against((name, cores), baseline) for baseline in (("qopt", cores), ("qopt", 1))]
        for (name, cores), own in times.items()
    ]
    header = [f"ResNet-18, batch {BATCH}", "Cores", "Step, ms", "Speed / qopt's", "/ on one core"]
    return table(header, rows)


def save_fashion(split: str, path: Path) -> NDArray[np.int64]:
    def read(name: str, header: int) -> NDArray[np.uint8]:
        file = FASHION / f"{split}-{name}-ubyte.gz"
        if not file.exists():
            raise BenchmarkError(f"{file} is missing; install Debian's dataset-fashion-mnist")
        return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header)

    labels = read("labels-idx1", 8).astype(np.int64)
    images = read("images-idx3", 16).reshape(-1, 28, 28, 1) / 255
    np.savez(path, image=images.astype(np.float32), labels=labels)
    return labels


def accuracy(qopt: Path, scratch: Path, seeds: int) -> str:
    """Trains the demo model at 3 bits, and scores it on all test images."""
    save_fashion("train", scratch / "train.npz")
    labels = save_fashion("t10k", scratch / "test.npz")
    model, output, saved = DEMO / "model.mlir", scratch / "model.mlir", scratch / "saved.json"
    recipe = ("--recipe", DEMO / "three-bits.yaml")
    rows = []

    def score(name: str, path: Path, sent: str = "") -> NDArray[np.int64]:
        run([qopt, "run", path, "--data", scratch / "test.npz", "-o", scratch / "logits.npy"])
        classes: NDArray[np.int64] = np.load(scratch / "logits.npy").argmax(1)
        rows.append([name, f"{100 * np.mean(classes == labels):.2f}", sent])
        progress(f"{name}: {rows[-1][1]}%")
        return classes

    score("Float", model)
    calibration = ("--data", DEMO / "calibration.npz", "--save-statistics", saved)
    run([qopt, "quantize", model, *recipe, *calibration, "-o", output])
    score("Calibrated", output)

    data = ("--data", scratch / "train.npz", "--labels", scratch / "train.npz")
    train: Command = [qopt, "train", model, *recipe, *data, "--statistics", saved, "-o", output]
    run([*train, "--no-convert"])
    simulated = score("Trained, fake-quantized", output)
    run([qopt, output, "--qopt-convert", "-o", scratch / "converted.mlir"])
    agreement = np.mean(score("Trained", scratch / "converted.mlir") == simulated)
    # Any change of rounding sends a run this narrow along another path, so seeds are compared.
    for codec in ("fp32", "int8") if len(host.cpus()) > 1 else ():
        for seed in range(seeds):
            command = on_two_ranks([*train, "--gradient-codec", codec, "--seed", seed])
            sent = summary(command)["bytes_sent"]
            score(f"Two ranks, {codec} gradients, seed {seed}", output, f"{sent / 1e6:.1f}")
    return (
        table(["Fashion-MNIST, 3 bits", "Accuracy, %", "Sent by a rank, MB"], rows)
        + f"\nThe fake-quantized and the integer model agree on {100 * agreement:.2f}%.\n"
    )


def measure(qopt: Path, folder: Path, rounds: int, only: str | None) -> str:
    parts = [f"{host.cpu_name()}\n"]
    with tempfile.TemporaryDirectory() as scratch:
        if only in (None, "speed"):
            parts.append(speed(qopt, folder, Path(scratch), rounds))
        if only in (None, "accuracy"):
            parts.append(accuracy(qopt, Path(scratch), rounds))
    return "\n".join(parts)
