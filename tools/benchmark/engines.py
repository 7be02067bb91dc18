"""How each toolchain quantizes, runs and times a model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from .process import Command, Cost, progress, run, run_with_cost
from .workspace import Workspace, cached


class Engine(Protocol):
    """A model file and the runtime that executes it."""

    def logits(self) -> Path:
        """Runs the evaluation data, and returns the .npz file of outputs."""

    def milliseconds(self, cpus: Sequence[int], runs: int) -> float:
        """The median latency in a new process, with a thread on each of `cpus`."""


@dataclass
class Qopt:
    program: Path
    workspace: Workspace
    name: str
    flags: Sequence[str] | None  # For `qopt quantize`; None leaves the model in float.

    def _quantize(self) -> Command:
        flags = ["--strict", *(self.flags or ())]
        if "--dynamic" not in flags:
            flags += ["--data", str(self.workspace.calibration)]
        return [self.program, "quantize", self.workspace.onnx, *flags, "-o", self._path(".mlirbc")]

    def _path(self, suffix: str) -> Path:
        return self.workspace.folder / f"qopt-{self.name}{suffix}"

    @cached_property
    def _model(self) -> Path:
        if self.flags is None:
            return self.workspace.onnx
        progress(f"Making {self._path('.mlirbc').name}")
        run(self._quantize())
        return self._path(".mlirbc")

    def logits(self) -> Path:
        output = self._path(".npz")
        run([self.program, "run", self._model, "--data", self.workspace.evaluation, "-o", output])
        return output

    def milliseconds(self, cpus: Sequence[int], runs: int) -> float:
        bench: Command = [self.program, "bench", self._model, "--data", self.workspace.sample]
        output = run([*bench, "--threads", len(cpus), "--runs", runs, "--json"], cpus)
        return float(json.loads(output.stdout)["median_ms"])

    def quantizing_cost(self) -> Cost:
        return run_with_cost(self._quantize())[1]


class PeerModel(Protocol):
    def path(self) -> Path:
        """The model's file, made if need be."""


@dataclass(frozen=True)
class FloatModel:
    workspace: Workspace

    def path(self) -> Path:
        return self.workspace.static_onnx


def _prepared(space: Workspace) -> Path:
    worker = space.peers.worker("onnxruntime_quantize")
    return cached(
        space.folder / "onnxruntime-prepared.onnx",
        lambda path: [*worker, "prepare", space.static_onnx, path],
    )


def _fused(space: Workspace) -> Path:
    worker, kind = space.peers.worker("onnxruntime_fuse"), space.model.transformer
    return cached(
        space.folder / "onnxruntime-fused.onnx",
        lambda path: [*worker, space.static_onnx, path, "--model-type", kind],
    )


def _self_timed(command: Command) -> Cost:
    output, cost = run_with_cost(command)
    # The worker's own clock leaves out starting Python and importing.
    return replace(cost, seconds=float(output.last_line))


@dataclass(frozen=True)
class OnnxRuntimeModel:
    """A per-channel Q/DQ file from ONNX Runtime's quantizer."""

    workspace: Workspace
    method: str
    activations: str
    reduce_range: bool = False

    @property
    def setting(self) -> str:
        return f"{self.activations}/s8" + (", reduce_range" if self.reduce_range else "")

    def _quantize(self, output: Path) -> Command:
        space = self.workspace
        worker = space.peers.worker("onnxruntime_quantize")
        return [
            *(*worker, "quantize", _prepared(space), output),
            *("--data", space.calibration),
            *("--method", self.method),
            *("--activations", self.activations),
            *(["--reduce-range"] if self.reduce_range else []),
        ]

    def path(self) -> Path:
        name = f"onnxruntime-{self.method}-{self.activations}{'-reduced' * self.reduce_range}.onnx"
        return cached(self.workspace.folder / name, self._quantize)

    def quantizing_cost(self) -> Cost:
        return _self_timed(self._quantize(self.workspace.folder / "timed.onnx"))


@dataclass(frozen=True)
class OnnxRuntimeDynamicModel:
    """A file from ONNX Runtime's dynamic quantizer."""

    workspace: Workspace
    fused: bool  # By its transformer optimizer, in place of the general pre-processing.
    per_channel: bool
    reduce_range: bool = False

    @property
    def setting(self) -> str:
        words = ["fused"] * self.fused + ["per-channel" if self.per_channel else "per-tensor"]
        return ", ".join(words + ["reduce_range"] * self.reduce_range)

    def _quantize(self, output: Path) -> Command:
        space = self.workspace
        source = _fused(space) if self.fused else _prepared(space)
        flags = ["--per-channel"] * self.per_channel + ["--reduce-range"] * self.reduce_range
        return [*space.peers.worker("onnxruntime_dynamic"), source, output, *flags]

    def path(self) -> Path:
        name = f"onnxruntime-dynamic-{self.setting.replace(', ', '-')}.onnx"
        return cached(self.workspace.folder / name, self._quantize)

    def quantizing_cost(self) -> Cost:
        return _self_timed(self._quantize(self.workspace.folder / "timed.onnx"))


@dataclass(frozen=True)
class NncfModel:
    workspace: Workspace
    preset: str
    overflow_fix: bool = False

    @property
    def setting(self) -> str:
        return self.preset + (", overflow_fix" if self.overflow_fix else "")

    def path(self) -> Path:
        space = self.workspace
        worker = space.peers.worker("nncf_quantize")
        flags = ["--overflow-fix"] if self.overflow_fix else []
        if space.model.transformer:
            flags.append("--transformer")
        return cached(
            space.folder / f"nncf-{self.preset}{'-fixed' * self.overflow_fix}.xml",
            lambda output: [
                *worker,
                space.static_onnx,
                space.calibration,
                self.preset,
                output,
                *flags,
            ],
        )


@dataclass(frozen=True)
class Peer:
    workspace: Workspace
    worker: str
    model: PeerModel
    settings: Sequence[str] = ()  # KEY=VALUE, in the runtime's own terms.

    def _command(self, data: Path) -> Command:
        worker = self.workspace.peers.worker(self.worker)
        return [*worker, self.model.path(), data, *(f"--set={s}" for s in self.settings)]

    def logits(self) -> Path:
        name = "+".join([self.model.path().stem, self.worker, *self.settings])
        return cached(
            self.workspace.outputs / f"{name}.npz",
            lambda output: [*self._command(self.workspace.evaluation), "--output", output],
        )

    def milliseconds(self, cpus: Sequence[int], runs: int) -> float:
        return float(run([*self._command(self.workspace.sample), "--runs", runs], cpus).last_line)
