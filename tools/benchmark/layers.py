"""Times single layers beside ONNX Runtime, and measures what compiling them costs."""

import random
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from . import environments, host
from .latency import THREADS
from .markdown import table
from .process import Command, progress, resident, run, run_with_cost
from .workspace import cached, digest, sources

# As workers/single_layers.py builds them.
TITLES = {
    "lstm-100": "LSTM of 256, 100 steps",
    "lstm-1": "LSTM of 256, one step",
    "gru-100": "GRU of 256, 100 steps",
    "gru-1": "GRU of 256, one step",
    "stft": "Window of 1024, stride 256",
    "inverse-stft": "The same, transposed",
    "upsample-1d": "Transposed 1-D, stride 8",
    "upsample-2d": "Transposed 4 x 4, stride 2",
    "dilated-1d": "1-D, dilation 9",
    "few-channels": "5 x 5, 3 channels to 3",
    "one-output": "1-D, 32 channels to 1",
    "patches": "32 x 32, stride 32",
    "large-image": "3 x 3 over 2000 x 2000",
    "large-window": "Depthwise 31 x 31",
    "large-pool": "Max pool 13 x 13",
    "attention": "Attention over 8,192 tokens",
}
QOPT = "qopt"


def _take_turns(
    commands: dict[str, Command], cpus: Sequence[int], rounds: int
) -> dict[str, list[float]]:
    with ExitStack() as stack:
        workers = {name: stack.enter_context(resident(c, cpus)) for name, c in commands.items()}
        turns: dict[str, list[float]] = {name: [] for name in workers}
        order, shuffle = list(workers), random.Random(0).shuffle
        for _ in range(rounds):
            shuffle(order)
            for name in order:
                turns[name].append(workers[name]())
    return turns


def _measure(qopt: Path, parent: Path, name: str, rounds: int) -> list[str]:
    progress(f"Measuring {name}")
    peers = environments.peers(parent)
    folder = cached(
        parent / "layers" / f"{name}-{digest(sources('single_layers'), peers.versions)}",
        lambda output: [*peers.worker("single_layers"), name, output],
    )
    data = folder / "samples.npz"
    with tempfile.TemporaryDirectory() as scratch:
        quantized, library = Path(scratch) / "int8.mlirbc", Path(scratch) / "liblayer.so"
        run([qopt, "quantize", folder / "float.onnx", "--data", data, "-o", quantized])
        _, cost = run_with_cost([qopt, "compile", quantized, "-o", library])
        commands: dict[str, Command] = {QOPT: [*peers.worker("qopt_run"), library, data]}
        for form in sorted(folder.glob("*.onnx")):
            commands[form.stem] = [*peers.worker("onnxruntime_run"), form, data]
        cpus = host.cpus()
        runs = [_take_turns(commands, cpus[:n], rounds) for n in THREADS if n <= len(cpus)]

    ours = [turns.pop(QOPT) for turns in runs]
    theirs = [min(turns.values(), key=median) for turns in runs]
    ratios = [
        median(peer / own for own, peer in zip(*both, strict=True))
        for both in zip(ours, theirs, strict=True)
    ]
    return [
        TITLES[name],
        *(" / ".join(f"{median(each):.3g}" for each in side) for side in (ours, theirs)),
        " / ".join(f"{ratio:.2f}x" for ratio in ratios),
        f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB",
    ]


def measure(qopt: Path, parent: Path, names: Sequence[str], rounds: int) -> str:
    rows = [_measure(qopt, parent, name, rounds) for name in names or TITLES]
    return table(["Layer", "qopt", "ONNX Runtime", "Ratio", "Compiling"], rows)
