"""Runs or times a module on IREE."""

from pathlib import Path
from typing import Any

import iree.runtime as rt

from . import runner
from .samples import Sample


def load(model: Path, inputs: Sample, cpus: list[int], settings: dict[str, str]) -> runner.Bound:
    flags = {"task_topology_cpu_ids": ",".join(map(str, cpus))} | settings
    rt.flags.parse_flags(*(f"--{name}={value}" for name, value in flags.items()))
    config = rt.Config("local-task" if len(cpus) > 1 else "local-sync")
    module = rt.VmModule.mmap(config.vm_instance, str(model))
    function = rt.load_vm_module(module, config)["main"]
    result: Any = None

    def infer() -> None:
        nonlocal result
        result = function(*inputs.values())

    def output(index: int) -> Any:
        return (result if isinstance(result, tuple) else (result,))[index].to_host()

    return runner.Bound(infer, output)


if __name__ == "__main__":
    runner.main(load)
