"""Jobs whose cost must grow no faster than their size, each at one size and at ten times that."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from .process import Command, progress, run, run_with_cost

WIDTH = 16
ROW = f"tensor<1x{WIDTH}xf32>"


def _linear(name: str, source: str, seed: int, outputs: int = WIDTH) -> str:
    """Nearly the identity, so that a long chain neither fades nor overflows."""
    noise = np.random.default_rng(seed).standard_normal((WIDTH, outputs)) / 100
    weight = (np.eye(WIDTH, outputs) + noise).astype(np.float32)
    kind = f"tensor<{WIDTH}x{outputs}xf32>"
    return (
        f'%w{name} = qopt.constant dense<"0x{weight.tobytes().hex()}"> : {kind}\n'
        f"%{name} = qopt.matmul %{source}, %w{name} : ({ROW}, {kind}) -> tensor<1x{outputs}xf32>\n"
    )


def _save(folder: Path, body: str, result: str, samples: int = 32) -> tuple[Path, Path]:
    model, data = folder / "model.mlir", folder / "samples.npy"
    model.write_text(f"func.func @main(%x: {ROW}) -> {result} {{\n{body}return %y : {result}\n}}\n")
    np.save(data, np.random.default_rng(0).standard_normal((samples, WIDTH), np.float32))
    return model, data


def _train(qopt: Path, folder: Path, layers: int) -> Command:
    names = ["x", *(f"v{number}" for number in range(1, layers)), "y"]
    body = "".join(_linear(names[at + 1], names[at], at) for at in range(layers))
    model, data = _save(folder, body, ROW)
    flags: Command = ["--steps", 2, "--no-repair", "-o", folder / "out.mlirbc"]
    return [qopt, "train", model, "--data", data, *flags]


def _concat(qopt: Path, folder: Path, inputs: int) -> Command:
    result = f"tensor<1x{inputs * WIDTH}xf32>"
    body = "".join(_linear(f"v{number}", "x", number) for number in range(inputs))
    operands = ", ".join(f"%v{number}" for number in range(inputs))
    body += f"%y = qopt.concat {operands} axis 1 : ({', '.join([ROW] * inputs)}) -> {result}\n"
    model, data = _save(folder, body, result)
    return [qopt, "quantize", model, "--data", data, "-o", folder / "out.mlirbc"]


def _compare(qopt: Path, folder: Path, samples: int) -> Command:
    outputs = 250_000
    model, data = _save(folder, _linear("y", "x", 0, outputs), f"tensor<1x{outputs}xf32>", samples)
    run([qopt, "quantize", model, "--data", data, "--no-repair", "-o", folder / "out.mlirbc"])
    return [qopt, "compare", model, folder / "out.mlirbc", "--data", data]


JOBS: dict[str, tuple[Callable[[Path, Path, int], Command], int]] = {
    "train, {} layers": (_train, 100),
    "quantize, a concat of {} inputs": (_concat, 100),
    "compare, {} outputs of 1 MB": (_compare, 40),
}
HEADER = ["Job", "Seconds", "At ten times the size", "Peak memory, MB", "At ten times the size"]


def measure(qopt: Path, folder: Path) -> list[list[str]]:
    rows = []
    for name, (prepare, size) in JOBS.items():
        progress(f"Measuring {name.format(size)}")
        costs = [run_with_cost(prepare(qopt, folder, each))[1] for each in (size, 10 * size)]
        seconds = [f"{cost.seconds:.2f}" for cost in costs]
        rows.append([name.format(size), *seconds, *(f"{cost.megabytes:.0f}" for cost in costs)])
    return rows
