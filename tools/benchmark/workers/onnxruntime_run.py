"""Runs or times a model on ONNX Runtime."""

import os
from pathlib import Path

import onnxruntime as ort

from . import runner
from .samples import Sample


def load(model: Path, inputs: Sample, cpus: list[int], settings: dict[str, str]) -> runner.Bound:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.intra_op_num_threads = len(cpus)
    options.inter_op_num_threads = 1
    entries = {"session.intra_op.allow_spinning": "1"}
    if len(cpus) > 1:
        # It numbers CPUs from 1, and leaves pinning the calling thread to us.
        entries["session.intra_op_thread_affinities"] = ";".join(str(cpu + 1) for cpu in cpus[1:])
    for key, value in (entries | settings).items():
        options.add_session_config_entry(key, value)
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    os.sched_setaffinity(0, cpus[:1])

    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    outputs = session.run(None, inputs)
    for node, array in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_output(node.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
    return runner.Bound(lambda: session.run_with_iobinding(binding), outputs.__getitem__)


if __name__ == "__main__":
    runner.main(load)
