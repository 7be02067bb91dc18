"""The rows of the comparison, and the settings that each one tries."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import host
from .engines import (
    Engine,
    FloatModel,
    NncfModel,
    OnnxRuntimeDynamicModel,
    OnnxRuntimeModel,
    Peer,
    PeerModel,
    Qopt,
)
from .workspace import Workspace

QOPT_FLOAT = "qopt, float"
QOPT_INT8 = "qopt"
QOPT_DYNAMIC = "qopt, dynamic"
REFERENCE = "ONNX Runtime, float"


@dataclass(frozen=True)
class Row:
    name: str
    settings: dict[str, Engine]  # Each figure is the best of these.
    rival: bool = False  # An int8 peer, which qopt is compared with.
    timed: bool = True  # Not if it differs from another row only in its scales.


def qopt_rows(program: Path, space: Workspace) -> list[Row]:
    def row(name: str, file: str, flags: list[str] | None, timed: bool = True) -> Row:
        return Row(name, {"": Qopt(program, space, file, flags)}, timed=timed)

    return [
        row(QOPT_INT8, "default", []),
        *(
            row(f"qopt, {method}", method, ["--method", method], timed=False)
            for method in ("minmax", "percentile", "mse")
        ),
        *([row(QOPT_DYNAMIC, "dynamic", ["--dynamic"])] if space.model.transformer else []),
        row(QOPT_FLOAT, "float", None),
    ]


def _qdq_files(space: Workspace, method: str) -> list[OnnxRuntimeModel]:
    files = [OnnxRuntimeModel(space, method, activations) for activations in ("u8", "s8")]
    if host.is_x86_without_vnni():
        # There, full-range weights saturate the kernels' 16-bit sums.
        files.append(OnnxRuntimeModel(space, method, "u8", reduce_range=True))
    return files


def _dynamic_files(space: Workspace) -> list[OnnxRuntimeDynamicModel]:
    ranges = (False, True) if host.is_x86_without_vnni() else (False,)
    return [
        OnnxRuntimeDynamicModel(space, fused, per_channel, reduce_range)
        for fused in (True, False)
        for per_channel in (True, False)
        for reduce_range in (ranges if per_channel else (False,))
    ]


def _onnxruntime(
    space: Workspace, files: Sequence[OnnxRuntimeModel | OnnxRuntimeDynamicModel]
) -> dict[str, Engine]:
    engines: dict[str, Engine] = {f.setting: Peer(space, "onnxruntime_run", f) for f in files}
    if host.is_x86_without_vnni():
        # Slower kernels that keep the full range and do not saturate.
        engines[f"{files[0].setting}, x64quantprecision"] = Peer(
            space, "onnxruntime_run", files[0], ["session.x64quantprecision=1"]
        )
    return engines


def _nncf_files(space: Workspace) -> list[NncfModel]:
    fixes = (False, True) if host.is_x86_without_vnni() else (False,)
    return [NncfModel(space, preset, fix) for preset in ("performance", "mixed") for fix in fixes]


def _openvino(space: Workspace, files: dict[str, PeerModel], bf16: bool) -> dict[str, Engine]:
    """The precision is that of the layers which stay in float."""
    return {
        f"{name}, {precision}".removeprefix(", "): Peer(
            space, "openvino_run", file, [f"INFERENCE_PRECISION_HINT={precision}"]
        )
        for name, file in files.items()
        for precision in (("f32", "bf16") if bf16 else ("f32",))
    }


def _static_rows(space: Workspace) -> list[Row]:
    minmax, percentile = _qdq_files(space, "minmax"), _qdq_files(space, "percentile")
    openvino = _openvino(space, {file.setting: file for file in minmax}, host.has_bf16())
    return [
        Row("ONNX Runtime, min/max", _onnxruntime(space, minmax), rival=True),
        Row("ONNX Runtime, percentile", _onnxruntime(space, percentile), rival=True, timed=False),
        Row("OpenVINO, ONNX Runtime's min/max", openvino, rival=True),
    ]


def reference_row(space: Workspace) -> Row:
    return Row(REFERENCE, {"": Peer(space, "onnxruntime_run", FloatModel(space))})


def peer_rows(space: Workspace) -> list[Row]:
    if space.model.transformer:
        # A static scale on every tensor ruins a transformer, and no peer recommends it.
        rows = [
            Row("ONNX Runtime, dynamic", _onnxruntime(space, _dynamic_files(space)), rival=True)
        ]
        nncf_name = "OpenVINO, NNCF transformer"
    else:
        rows, nncf_name = _static_rows(space), "OpenVINO, NNCF"
    nncf: dict[str, PeerModel] = {file.setting: file for file in _nncf_files(space)}
    return [
        *rows,
        Row(nncf_name, _openvino(space, nncf, host.has_bf16()), rival=True),
        reference_row(space),
        Row("OpenVINO, float", _openvino(space, {"": FloatModel(space)}, bf16=False)),
    ]
