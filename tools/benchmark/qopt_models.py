"""The files that qopt makes. They are made afresh in every run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from .process import Command, Output, progress, run
from .workspace import Workspace

METHODS = ("minmax", "moving_average", "percentile", "mse", "entropy")


def host_target(program: Path) -> str:
    return run([program, "--version"]).last_line.split()[-1]


@dataclass(frozen=True)
class QoptModel:
    program: Path
    workspace: Workspace
    name: str
    flags: Sequence[str] | None = ()  # For `qopt quantize`; None leaves the model in float.
    strict: bool = True

    @property
    def _output(self) -> Path:
        return self.workspace.folder / f"qopt-{self.name}.mlirbc"

    def quantize(self) -> Command:
        self._output.parent.mkdir(parents=True, exist_ok=True)
        flags = [*["--strict"] * self.strict, *(self.flags or ())]
        if self.workspace.seeded:
            # Untrained weights are there to be timed, and their accuracy is not worth any speed.
            flags.append("--no-repair")
        if "--dynamic" not in flags:
            flags += ["--data", str(self.workspace.calibration)]
        return [self.program, "quantize", self.workspace.onnx, *flags, "-o", self._output]

    @cached_property
    def _quantized(self) -> tuple[Path, Output]:
        progress(f"Making {self._output.name}")
        printed = run(self.quantize())
        progress(printed.text.rstrip())
        return self._output, printed

    @property
    def messages(self) -> str:
        """The summary and the warnings of `qopt quantize`."""
        return self._quantized[1].text

    @property
    def file(self) -> Path:
        return self.workspace.onnx if self.flags is None else self._quantized[0]

    def pinned(self) -> Command:
        """The arguments that name the model, with the shapes that the peers are given too."""
        space = self.workspace
        if not space.model.symbolic:
            return [self.file]
        with np.load(space.timing) as inputs:
            shapes = {name: (space.model.batch, *array.shape[1:]) for name, array in inputs.items()}
        return [self.file, *(f"--shape={n}={'x'.join(map(str, s))}" for n, s in shapes.items())]


@dataclass(frozen=True)
class QoptLibrary:
    model: QoptModel
    target: str = "host"
    any_size: bool = False  # Whether symbolic sizes stay so.

    @property
    def _output(self) -> Path:
        name = f"{self.model.name}_{self.target}{'_any' * self.any_size}".replace("-", "_")
        return self.model.workspace.folder / f"lib{name}.so"

    def compile(self) -> Command:
        model = self.model
        source = [model.file] if self.any_size else model.pinned()
        return [model.program, "compile", *source, "--target", self.target, "-o", self._output]

    @cached_property
    def _path(self) -> Path:
        run(self.compile())
        return self._output

    def path(self) -> Path:
        return self._path
