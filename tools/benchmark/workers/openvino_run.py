"""Runs or times a model on OpenVINO."""

from pathlib import Path

import openvino as ov

from . import runner
from .samples import Sample


def load(model: Path, inputs: Sample, cpus: list[int], settings: dict[str, str]) -> runner.Bound:
    config = {
        "PERFORMANCE_HINT": "LATENCY",
        "NUM_STREAMS": "1",
        "INFERENCE_NUM_THREADS": len(cpus),
        "ENABLE_CPU_PINNING": True,
        # Otherwise it would leave one of the CPUs idle if they share a core.
        "ENABLE_HYPER_THREADING": True,
    }
    request = ov.Core().compile_model(model, "CPU", config | settings).create_infer_request()
    for name, array in inputs.items():
        request.set_tensor(name, ov.Tensor(array, shared_memory=True))
    return runner.Bound(
        lambda: request.infer(share_outputs=True),
        lambda index: request.get_output_tensor(index).data,
    )


if __name__ == "__main__":
    runner.main(load)
