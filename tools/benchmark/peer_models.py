"""The model files that the peers run, and the quantizers that make them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from .process import Command, Cost, run_with_cost
from .workspace import Workspace, cached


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


@dataclass(frozen=True)
class FusedFloatModel:
    """The float model after ONNX Runtime's transformer optimizer."""

    workspace: Workspace

    def path(self) -> Path:
        return _fused(self.workspace)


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
    only_matmuls: bool = False
    stride: int = 0  # If not 0, calibration holds the activations of only so many batches.

    @property
    def setting(self) -> str:
        words = [f"{self.activations}/s8"] + ["only matmuls"] * self.only_matmuls
        return ", ".join(words + ["reduce_range"] * self.reduce_range)

    def _quantize(self, output: Path) -> Command:
        space = self.workspace
        worker = space.peers.worker("onnxruntime_quantize")
        return [
            *(*worker, "quantize", _prepared(space), output),
            *("--data", space.peer_calibration),
            *("--method", self.method),
            *("--activations", self.activations),
            *("--batch", space.model.batch),
            *["--reduce-range"] * self.reduce_range,
            *["--only-matmuls"] * self.only_matmuls,
            *("--stride", self.stride),
        ]

    def path(self) -> Path:
        variant = "-matmuls" * self.only_matmuls + "-reduced" * self.reduce_range
        name = f"onnxruntime-{self.method}-{self.activations}{variant}.onnx"
        return cached(self.workspace.calibrated_folder / name, self._quantize)

    def quantizing_cost(self) -> Cost:
        return _self_timed(self._quantize(self.workspace.folder / "timed.onnx"))


@dataclass(frozen=True)
class OnnxRuntimeDynamicModel:
    """A file from ONNX Runtime's dynamic quantizer."""

    workspace: Workspace
    fused: bool  # By its transformer optimizer, in place of the general pre-processing.
    per_channel: bool
    reduce_range: bool = False
    convolutions: bool = False

    @property
    def setting(self) -> str:
        words = ["fused"] * self.fused + ["per-channel" if self.per_channel else "per-tensor"]
        words += ["convolutions"] * self.convolutions
        return ", ".join(words + ["reduce_range"] * self.reduce_range)

    def _quantize(self, output: Path) -> Command:
        space = self.workspace
        source = _fused(space) if self.fused else _prepared(space)
        flags = ["--per-channel"] * self.per_channel + ["--reduce-range"] * self.reduce_range
        flags += ["--convolutions"] * self.convolutions
        return [*space.peers.worker("onnxruntime_dynamic"), source, output, *flags]

    def path(self) -> Path:
        name = f"onnxruntime-dynamic-{self.setting.replace(', ', '-')}.onnx"
        return cached(self.workspace.folder / name, self._quantize)

    def quantizing_cost(self) -> Cost:
        return _self_timed(self._quantize(self.workspace.folder / "timed.onnx"))


@dataclass(frozen=True)
class OnnxRuntimeBlockwiseModel:
    """A file whose matmuls have 8-bit weights and activations with a scale for each block."""

    workspace: Workspace
    fused: bool
    block: int

    @property
    def setting(self) -> str:
        return ", ".join([f"blocks of {self.block}"] + ["fused"] * self.fused)

    def path(self) -> Path:
        space = self.workspace

        def quantize(output: Path) -> Command:
            # The general pre-processing turns matmuls into Gemm, which this quantizer skips.
            source = _fused(space) if self.fused else space.static_onnx
            worker = space.peers.worker("onnxruntime_blockwise")
            return [*worker, source, output, f"--block={self.block}"]

        name = f"onnxruntime-blockwise-{self.block}{'-fused' * self.fused}.onnx"
        return cached(space.folder / name, quantize)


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
        flags = [f"--batch={space.model.batch}"] + ["--overflow-fix"] * self.overflow_fix
        if space.model.transformer:
            flags.append("--transformer")
        return cached(
            space.calibrated_folder / f"nncf-{self.preset}{'-fixed' * self.overflow_fix}.xml",
            lambda output: [
                *worker,
                space.static_onnx,
                space.peer_calibration,
                self.preset,
                output,
                *flags,
            ],
        )
