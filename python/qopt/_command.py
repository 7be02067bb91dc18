"""Runs the compiler. It has a process of its own, so its LLVM meets no other package's, and
nothing that happens to it can harm the interpreter."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import IO, cast

import numpy as np

PROGRAM = Path(__file__).with_name("bin") / "qopt"
# Where /proc is not mounted, as in a chroot, this lets the loader find the wheel's libraries.
ORIGIN = {"LD_ORIGIN_PATH": str(PROGRAM.parent)}
_DIAGNOSTIC = re.compile(r"(?:^|(?<=: ))(error|warning|note): ")
_SCRATCH = re.compile(re.escape(tempfile.gettempdir()) + r"/qopt-\w{8}/")
_END_OF_STATUS = "\033[K"


class Error(RuntimeError):
    """What qopt refused, with the cause."""


class QuantizationWarning(UserWarning):
    """A result that may be poor, or a choice that qopt made for you."""


class Scratch:
    """A folder that lives as long as this does, or until the end of a `with`."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="qopt-"))
        self._remove = weakref.finalize(self, _remove_folder, self.path, os.getpid())

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self._remove()


def _remove_folder(path: Path, owner: int) -> None:
    # A DataLoader's workers are forked with a copy of each object.
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


def _spell(name: str, value: object, folder: Path) -> list[str]:
    if name == "recipe" and isinstance(value, Mapping):
        text = json.dumps({"version": 1, **value}, ensure_ascii=False)
        (value := folder / "recipe.yaml").write_text(text, encoding="utf-8")
    elif name == "labels" and not isinstance(value, str | os.PathLike):
        np.save(folder / "labels.npy", np.asarray(value))
        value = folder / "labels.npy"
    if isinstance(value, Mapping):
        between = ":" if name == "last" else "="
        return [f"{key}{between}{_join_sizes(part)}" for key, part in value.items()]
    return [str(each) for each in value] if isinstance(value, list | tuple) else [str(value)]


def _join_sizes(value: object) -> str:
    if isinstance(value, list | tuple):
        return "x".join("?" if size is None else str(size) for size in value)
    return str(value)


def to_flags(options: Mapping[str, object], folder: Path) -> list[str]:
    """`min_sqnr=30` is `--min-sqnr=30`. What a flag wants as a file is written to `folder`."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name == "repair":
            flags += ["--no-repair"] * (not value)
        elif isinstance(value, bool):
            flags += [flag] * value
        elif value is not None:
            flags += [f"{flag}={text}" for text in _spell(name, value, folder)]
    return flags


def _read_messages(stream: io.TextIOBase) -> list[str]:
    """Passes progress on to a terminal or a notebook as it comes, and gives the other lines."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    pending, lines = "", []
    while character := stream.read(1):
        pending += character
        if pending.endswith(_END_OF_STATUS):
            if is_watched:
                print(pending, end="", file=sys.stderr, flush=True)
            pending = ""
        elif character == "\n":
            lines.append(pending.rstrip())
            pending = ""
    return lines


def warn(message: str) -> None:
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, QuantizationWarning, stacklevel=level)


def call(*words: str | Path) -> str:
    """Gives what the command prints."""
    environment = {**os.environ, **ORIGIN, "QOPT_PROGRESS": "1"}
    # Under mpirun, the ranks are the Python processes.
    environment.pop("OMPI_COMM_WORLD_SIZE", None)
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            [PROGRAM, *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment,
        ) as process,
        io.TextIOWrapper(cast(IO[bytes], process.stderr), "utf-8", "replace", "") as messages,
    ):
        try:
            lines = _read_messages(messages)
        except BaseException:
            process.terminate()
            process.wait()
            raise
        status = process.wait()
        output.seek(0)
        printed = output.read().decode(errors="replace")

    errors = []
    for line in (_SCRATCH.sub("", each) for each in lines):
        place, kind, text = [*_DIAGNOSTIC.split(line, maxsplit=1), "", ""][:3]
        if kind == "warning" or (kind == "note" and status == 0):
            warn(place + text)
        elif status == 0:
            print(line, file=sys.stderr)
        elif not line.startswith("Run with --help"):
            errors.append(place + text)
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status != 0:
        raise Error("\n".join(errors) or f"qopt ended with the status {status}")
    return printed
