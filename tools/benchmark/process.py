"""Runs other programs, and measures what they cost."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
    def text(self) -> str:
        return self.stderr + self.stdout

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


def _failure(words: Sequence[str], status: int, log: str) -> BenchmarkError:
    return BenchmarkError(f"{shlex.join(words)} ended with status {status}\n{log.rstrip()}")


def run(command: Command) -> Output:
    """Runs a command quietly."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | NO_TELEMETRY,
    )
    if done.returncode:
        raise _failure(words, done.returncode, done.stdout[-2000:] + done.stderr[-4000:])
    return Output(done.stdout, done.stderr)


def run_with_cost(command: Command) -> tuple[Output, Cost]:
    # A direct child's peak memory would start from ours, so GNU time stands between.
    with tempfile.NamedTemporaryFile("r") as log:
        start = time.perf_counter()
        output = run(["time", "--format=%M", f"--output={log.name}", *command])
        return output, Cost(time.perf_counter() - start, int(log.read()) * 1024 / 1e6)


@contextmanager
def resident(command: Command, cpus: Sequence[int]) -> Iterator[Callable[[], float]]:
    """Starts a timing worker on `cpus`, and gives a function that has it take a turn.

    It is stopped between turns, so that its idle threads cannot spin beside another's.
    """
    words = [str(word) for word in command]
    # In a group of its own, a stopped worker is hung up by the kernel if we are killed.
    worker = subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        env=os.environ | NO_TELEMETRY,
        preexec_fn=lambda: os.sched_setaffinity(0, cpus),
        process_group=0,
    )

    def answer() -> float:
        log = b""
        for line in worker.stdout or ():
            if line.startswith(b"turn "):
                worker.send_signal(signal.SIGSTOP)
                return float(line.split()[1])
            log += line
        raise _failure(words, worker.wait(), log[-4000:].decode(errors="replace"))

    def turn() -> float:
        assert worker.stdin
        worker.send_signal(signal.SIGCONT)
        worker.stdin.write(b"\n")
        return answer()

    with worker:
        try:
            answer()
            yield turn
        finally:
            worker.kill()
