"""What quantizing and compiling cost, and what the library is like."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from .peer_models import OnnxRuntimeDynamicModel, OnnxRuntimeModel
from .process import Cost, run, run_with_cost
from .qopt_models import METHODS, QoptLibrary, QoptModel
from .workspace import Workspace

ROUNDS, COMPILES, LOADS = 5, 3, 5


@dataclass(frozen=True)
class LibraryCost:
    compile_seconds: float
    ready_milliseconds: float
    megabytes: float
    weight_megabytes: float


Quantizer = Callable[[], Cost]


def qopt_quantizers(default: QoptModel) -> dict[str, Quantizer]:
    def measure(flags: list[str]) -> Cost:
        return run_with_cost(replace(default, name="timed", flags=flags).quantize())[1]

    variants = {"qopt": [], **{f"qopt, {method}": ["--method", method] for method in METHODS}}
    if default.workspace.model.transformer:
        variants["qopt, dynamic"] = ["--dynamic"]
    return {name: partial(measure, flags) for name, flags in variants.items()}


def onnxruntime_quantizer(space: Workspace) -> tuple[str, Quantizer]:
    if space.model.transformer:
        dynamic = OnnxRuntimeDynamicModel(space, fused=True, per_channel=True)
        return "ONNX Runtime, dynamic", dynamic.quantizing_cost
    return "ONNX Runtime, min/max", OnnxRuntimeModel(space, "minmax", "u8").quantizing_cost


def of_quantizers(quantizers: dict[str, Quantizer]) -> dict[str, Cost]:
    """The median time and the highest memory. They take turns, so a slow spell hits them all."""
    rounds = [{name: measure() for name, measure in quantizers.items()} for _ in range(ROUNDS)]
    return {
        name: Cost(
            median(costs[name].seconds for costs in rounds),
            max(costs[name].megabytes for costs in rounds),
        )
        for name in quantizers
    }


def of_library(model: QoptModel) -> LibraryCost:
    space, library = model.workspace, QoptLibrary(model)
    compiles = [run_with_cost(library.compile())[1].seconds for _ in range(COMPILES)]
    bench = [str(model.program), "bench", str(library.path()), "--runs=1", "--json"]
    loads = [json.loads(run(bench).stdout)["ready_ms"] for _ in range(LOADS)]
    weights = int(run([*space.peers.worker("weight_bytes"), space.onnx]).last_line)
    size = library.path().stat().st_size
    return LibraryCost(median(compiles), median(loads), size / 1e6, weights / 1e6)
