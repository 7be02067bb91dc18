"""What quantizing and compiling cost, and what the library is like."""

import json
from dataclasses import dataclass, replace
from statistics import median

from .peer_models import OnnxRuntimeDynamicModel, OnnxRuntimeModel
from .process import Cost, run, run_with_cost
from .qopt_models import METHODS, QoptLibrary, QoptModel
from .workspace import Workspace

COMPILES, LOADS = 3, 5


@dataclass(frozen=True)
class LibraryCost:
    compile_seconds: float
    ready_milliseconds: float
    megabytes: float
    weight_megabytes: float


def of_qopt(default: QoptModel) -> dict[str, Cost]:
    variants = {"qopt": [], **{f"qopt, {method}": ["--method", method] for method in METHODS}}
    if default.workspace.model.transformer:
        variants["qopt, dynamic"] = ["--dynamic"]
    return {
        name: run_with_cost(replace(default, name="timed", flags=flags).quantize())[1]
        for name, flags in variants.items()
    }


def of_onnxruntime(space: Workspace) -> tuple[str, Cost]:
    if space.model.transformer:
        dynamic = OnnxRuntimeDynamicModel(space, fused=True, per_channel=True)
        return "ONNX Runtime, dynamic", dynamic.quantizing_cost()
    return "ONNX Runtime, min/max", OnnxRuntimeModel(space, "minmax", "u8").quantizing_cost()


def of_library(model: QoptModel) -> LibraryCost:
    space, library = model.workspace, QoptLibrary(model)
    compiles = [run_with_cost(library.compile())[1].seconds for _ in range(COMPILES)]
    bench = [str(model.program), "bench", str(library.path()), "--runs=1", "--json"]
    loads = [json.loads(run(bench).stdout)["ready_ms"] for _ in range(LOADS)]
    weights = int(run([*space.peers.worker("weight_bytes"), space.onnx]).last_line)
    size = library.path().stat().st_size
    return LibraryCost(median(compiles), median(loads), size / 1e6, weights / 1e6)
