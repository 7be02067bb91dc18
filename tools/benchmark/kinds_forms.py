"""The forms of a model that ONNX Runtime may enter in the table of kinds."""

from .engines import Engine
from .peer_models import (
    FloatModel,
    FusedFloatModel,
    OnnxRuntimeBlockwiseModel,
    OnnxRuntimeDynamicModel,
    OnnxRuntimeModel,
)
from .rows import Settings, onnxruntime_row
from .workspace import Workspace

REFERENCE = "float"
BLOCKS = (32, 128)


def float_forms(space: Workspace) -> Settings:
    forms = {REFERENCE: Engine(space, "ONNX Runtime", FloatModel(space))}
    if space.model.transformer:
        forms["float, fused"] = Engine(space, "ONNX Runtime", FusedFloatModel(space))
    return forms


def _static(space: Workspace) -> dict[str, list[OnnxRuntimeModel]]:
    # The percentile method holds every activation of a stride: a gigabyte a sample for Whisper.
    loop = space.model.recurrence
    stride = loop.stream_length if loop else 1

    def file(method: str, activations: str, only_matmuls: bool) -> OnnxRuntimeModel:
        return OnnxRuntimeModel(space, method, activations, False, only_matmuls, stride)

    minmax = [file("minmax", "u8", only) for only in (True, False)]
    percentile = [file("percentile", "u8", True)]
    if not space.model.transformer:
        minmax.append(file("minmax", "s8", False))
        percentile.append(file("percentile", "u8", False))
    return {"min/max": [*minmax, file("minmax", "u16", True)], "percentile": percentile}


def _dynamic(space: Workspace) -> list[OnnxRuntimeDynamicModel]:
    fused = bool(space.model.transformer)
    files = [
        OnnxRuntimeDynamicModel(space, fused, per_channel=True),
        OnnxRuntimeDynamicModel(space, fused, per_channel=False),
    ]
    if fused:
        files.append(OnnxRuntimeDynamicModel(space, fused=False, per_channel=True))
    else:
        files.append(OnnxRuntimeDynamicModel(space, fused, per_channel=True, convolutions=True))
    return files


def quantized_forms(space: Workspace) -> Settings:
    rows = [onnxruntime_row(method, files) for method, files in _static(space).items()]
    rows.append(onnxruntime_row("dynamic", _dynamic(space)))
    forms = {f"{row.variant}, {name}": each for row in rows for name, each in row.scored.items()}
    for block in BLOCKS:
        file = OnnxRuntimeBlockwiseModel(space, bool(space.model.transformer), block)
        forms[file.setting] = Engine(space, "ONNX Runtime", file)
    return forms
