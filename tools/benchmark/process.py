"""Runs other programs, and measures what they cost."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | int | Path]

# The peers report their use to their makers unless told not to.
NO_TELEMETRY = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NNCF_CI": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


class BenchmarkError(Exception):
    """A failure that is shown to the user without a traceback."""


@dataclass(frozen=True)
class Output:
    stdout: str
    stderr: str

    @property
    def last_line(self) -> str:
        """The result, after whatever a library logged."""
        return self.stdout.splitlines()[-1]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(command: Command, cpus: Sequence[int] = ()) -> Output:
    """Runs a command quietly, confined to `cpus` if any are given."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | NO_TELEMETRY,
        preexec_fn=(lambda: os.sched_setaffinity(0, cpus)) if cpus else None,
    )
    if done.returncode:
        log = (done.stdout[-2000:] + done.stderr[-4000:]).rstrip()
        raise BenchmarkError(f"{shlex.join(words)} ended with status {done.returncode}\n{log}")
    return Output(done.stdout, done.stderr)


def run_with_cost(command: Command) -> tuple[Output, Cost]:
    # A direct child's peak memory would start from ours, so GNU time stands between.
    with tempfile.NamedTemporaryFile("r") as log:
        start = time.perf_counter()
        output = run(["time", "--format=%M", f"--output={log.name}", *command])
        return output, Cost(time.perf_counter() - start, int(log.read()) * 1024 / 1e6)
