"""The rows of the comparison, and the settings that each one tries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from . import host, iree
from .engines import Engine, ModelFile, Runtime
from .peer_models import FloatModel, NncfModel, OnnxRuntimeDynamicModel, OnnxRuntimeModel
from .qopt_models import METHODS, QoptLibrary, QoptModel
from .workspace import Workspace

# Engines by the name of their setting.
Settings = dict[str, Engine]


@dataclass(frozen=True)
class Row:
    """Each of its figures is that of the best setting."""

    runtime: Runtime
    variant: str
    timed: Settings = field(default_factory=dict)
    # These differ from timed settings only in their scales, or give up speed for accuracy.
    only_scored: Settings = field(default_factory=dict)
    held_to_avx2: bool = False
    rough: bool = False  # Too inaccurate to stand for its runtime, however fast it is.

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.runtime, self.variant, "AVX2" * self.held_to_avx2]))

    @property
    def is_peer(self) -> bool:
        return self.runtime != "qopt"

    @property
    def headline(self) -> bool:
        """Whether this is qopt with its defaults, which alone stands for it in a ratio."""
        return not self.is_peer and not self.variant

    @property
    def quantizer(self) -> str:
        """Who chose the scales; empty if nothing is quantized or scored."""
        if self.variant == "float" or self.held_to_avx2:
            return ""
        if self.runtime in ("qopt", "IREE"):
            return "qopt"
        return "NNCF" if self.variant == "NNCF" else "ONNX Runtime"

    @property
    def scored(self) -> Settings:
        return {} if self.held_to_avx2 else self.timed | self.only_scored


def _qopt(model: QoptModel, target: str = "host") -> Settings:
    return {"": Engine(model.workspace, "qopt", QoptLibrary(model, target))}


def qopt_rows(default: QoptModel) -> list[Row]:
    def variant(name: str, flags: list[str] | None) -> Settings:
        return _qopt(replace(default, name=name, flags=flags))

    rows = [Row("qopt", "", _qopt(default))]
    if host.has_more_than_avx2():
        rows.append(Row("qopt", "", _qopt(default, "x86-avx2"), held_to_avx2=True))
    if default.workspace.model.transformer:
        rows.append(Row("qopt", "dynamic", variant("dynamic", ["--dynamic"])))
    return [*rows, Row("qopt", "float", variant("float", None))]


def method_rows(default: QoptModel) -> list[Row]:
    variants = [replace(default, name=name, flags=["--method", name]) for name in METHODS]
    return [Row("qopt", model.name, only_scored=_qopt(model)) for model in variants]


def onnxruntime_row(
    variant: str, files: Sequence[OnnxRuntimeModel] | Sequence[OnnxRuntimeDynamicModel]
) -> Row:
    def engine(file: ModelFile, *settings: str) -> Engine:
        return Engine(first.workspace, "ONNX Runtime", file, settings)

    first, safer = files[0], {}
    if host.is_x86_without_vnni():
        # There, full-range weights saturate the kernels' 16-bit sums. These are two ways out.
        reduced = replace(first, reduce_range=True)
        safer = {
            reduced.setting: engine(reduced),
            f"{first.setting}, x64quantprecision": engine(first, "session.x64quantprecision=1"),
        }
    return Row("ONNX Runtime", variant, {file.setting: engine(file) for file in files}, safer)


def _openvino(space: Workspace, files: Mapping[str, ModelFile], bf16: bool) -> Settings:
    """The precision is that of the layers which stay in float."""
    return {
        f"{name}, {precision}".removeprefix(", "): Engine(
            space, "OpenVINO", file, [f"INFERENCE_PRECISION_HINT={precision}"]
        )
        for name, file in files.items()
        for precision in (("f32", "bf16") if bf16 else ("f32",))
    }


def _qdq_files(space: Workspace, method: str) -> list[OnnxRuntimeModel]:
    first = OnnxRuntimeModel(space, method, "u8")
    if space.model.transformer:
        return [replace(first, only_matmuls=True), first]
    return [first, replace(first, activations="s8")]


def onnxruntime_rows(space: Workspace) -> list[Row]:
    rows = [onnxruntime_row("min/max", _qdq_files(space, "minmax"))]
    if space.model.transformer:
        files = [
            OnnxRuntimeDynamicModel(space, fused, per_channel)
            for fused in (True, False)
            for per_channel in (True, False)
        ]
        return [*rows, onnxruntime_row("dynamic", files)]
    percentile = onnxruntime_row("percentile", _qdq_files(space, "percentile"))
    return [*rows, replace(percentile, timed={}, only_scored=percentile.scored)]


def _openvino_rows(space: Workspace) -> list[Row]:
    def settings(files: Sequence[OnnxRuntimeModel] | Sequence[NncfModel]) -> Settings:
        return _openvino(space, {file.setting: file for file in files}, host.has_bf16())

    qdq = _qdq_files(space, "minmax")
    nncf = [NncfModel(space, preset) for preset in ("performance", "mixed")]
    saturates = host.is_x86_without_vnni()
    reduced = [replace(qdq[0], reduce_range=True)] if saturates else []
    fixed = [replace(file, overflow_fix=True) for file in nncf if saturates]
    return [
        Row("OpenVINO", "ONNX Runtime's min/max", settings(qdq), settings(reduced)),
        Row("OpenVINO", "NNCF", settings(nncf), settings(fixed)),
        Row("OpenVINO", "float", _openvino(space, {"": FloatModel(space)}, bf16=False)),
    ]


def _held_to_avx2(row: Row) -> Row:
    timed = {
        name: replace(engine, variables=["ONEDNN_MAX_CPU_ISA=AVX2"])
        for name, engine in row.timed.items()
        if name.endswith("f32")
    }
    return Row(row.runtime, row.variant, timed, held_to_avx2=True)


def reference_row(space: Workspace) -> Row:
    return Row("ONNX Runtime", "float", {"": Engine(space, "ONNX Runtime", FloatModel(space))})


def peer_rows(space: Workspace) -> list[Row]:
    openvino = _openvino_rows(space)
    if host.has_more_than_avx2():
        openvino += [_held_to_avx2(row) for row in openvino]
    return [*openvino, *onnxruntime_rows(space), reference_row(space)]


def iree_row(model: QoptModel) -> Row:
    engine = Engine(model.workspace, "IREE", iree.Module(model), iree.RUNTIME_FLAGS)
    return Row("IREE", "qopt's export", {"": engine})
