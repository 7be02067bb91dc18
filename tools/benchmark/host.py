"""What this machine's CPU is and has."""

import os
import platform
from pathlib import Path


def _cpuinfo(key: str) -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        name, _, value = line.partition(":")
        if name.strip() == key:
            return value.strip()
    return ""


def cpu_name() -> str:
    name, family = _cpuinfo("model name") or platform.machine(), _cpuinfo("cpu family")
    # A virtual machine often has the same name on every generation.
    return f"{name} (family {family}, model {_cpuinfo('model')})" if family else name


def is_x86_without_vnni() -> bool:
    flags = set(_cpuinfo("flags").split())
    return platform.machine() == "x86_64" and not flags & {"avx512_vnni", "avx_vnni"}


def has_more_than_avx2() -> bool:
    return platform.machine() == "x86_64" and bool(
        set(_cpuinfo("flags").split()) & {"avx512f", "avx_vnni"}
    )


def has_bf16() -> bool:
    return "avx512_bf16" in _cpuinfo("flags").split()


def cpus() -> list[int]:
    """The CPUs that we may use: one of each core first, then their siblings."""
    first: dict[str, int] = {}
    allowed = sorted(os.sched_getaffinity(0))
    for cpu in allowed:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return sorted(allowed, key=lambda cpu: cpu not in first.values())
