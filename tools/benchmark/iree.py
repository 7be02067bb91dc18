"""Compiles qopt's exported ONNX file with IREE, the peer that is also built on MLIR."""

from dataclasses import dataclass
from pathlib import Path

from .process import Command, run
from .qopt_models import QoptModel
from .workspace import cached, digest

COMPILER_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-global-opt-enable-qdq-to-integer-math",
    "--iree-opt-data-tiling",
    "--iree-llvmcpu-enable-ukernels=all",
    # Transformers do not compile within the default.
    "--iree-llvmcpu-stack-allocation-limit=4194304",
    # Only matmuls get its microkernels. Without this, a convolution is twenty times slower.
    "--iree-global-opt-use-im2col-for-convs",
)
RUNTIME_FLAGS = ("task_worker_spin_us=1000", "task_worker_stack_size=8388608")


@dataclass(frozen=True)
class Module:
    model: QoptModel

    def _imported(self) -> Path:
        model, space = self.model, self.model.workspace

        def export(output: Path) -> Command:
            return [model.program, "export", *model.pinned(), "-o", output]

        # Compiling takes minutes, so these files are kept until qopt's version changes.
        version = digest(run([model.program, "--version"]).stdout, space.iree.versions)
        onnx = cached(space.calibrated_folder / f"iree-{version}.onnx", export)
        importer = space.iree.folder / "bin" / "iree-import-onnx"
        return cached(onnx.with_suffix(".mlir"), lambda output: [importer, onnx, "-o", output])

    def path(self) -> Path:
        compiler = self.model.workspace.iree.folder / "bin" / "iree-compile"
        source = self._imported()
        return cached(
            source.with_name(f"{source.stem}-{digest(COMPILER_FLAGS)}.vmfb"),
            lambda output: [compiler, source, *COMPILER_FLAGS, "-o", output],
        )
