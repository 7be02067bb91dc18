"""Pairs a model file with the runtime that executes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from .process import Command, run
from .workspace import Workspace, cached

Runtime = Literal["qopt", "OpenVINO", "ONNX Runtime", "IREE"]

WORKERS: dict[Runtime, str] = {
    "qopt": "qopt_run",
    "OpenVINO": "openvino_run",
    "ONNX Runtime": "onnxruntime_run",
    "IREE": "iree_run",
}


class ModelFile(Protocol):
    def path(self) -> Path:
        """The model's file, made if need be."""


@dataclass(frozen=True)
class Engine:
    workspace: Workspace
    runtime: Runtime
    model: ModelFile
    settings: Sequence[str] = ()  # KEY=VALUE, in the runtime's own terms.
    variables: Sequence[str] = ()  # NAME=VALUE, for the environment.

    def command(self, data: Path) -> Command:
        """A worker that times the model on `data`."""
        space = self.workspace
        environment = space.iree if self.runtime == "IREE" else space.peers
        return [
            *("env", *self.variables, *environment.worker(WORKERS[self.runtime])),
            *(self.model.path(), data, f"--batch={space.model.batch}"),
            *(f"--set={setting}" for setting in self.settings),
        ]

    def logits(self) -> Path:
        """Runs the evaluation data, and returns the .npz file of outputs."""

        def score(output: Path) -> Command:
            command = [*self.command(self.workspace.evaluation), "--output", output]
            if loop := self.workspace.model.recurrence:
                command += [f"--state={loop.state}", f"--stream={loop.stream_length}"]
            return command

        name = "+".join([self.model.path().stem, WORKERS[self.runtime], *self.settings])
        if self.runtime != "qopt":
            return cached(self.workspace.outputs / f"{name}.npz", score)
        output = self.workspace.folder / f"{name}.npz"
        run(score(output))
        return output
