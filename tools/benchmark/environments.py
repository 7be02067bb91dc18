"""The Python environments that hold the peers, PyTorch and Piper."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .process import Command, progress, run

PEER_PINS = {
    "onnxruntime": "1.32.0",
    "openvino": "2026.5.1",
    "nncf": "3.4.0",
    "onnx": "1.24.0",
    "pillow": "13.0.0",
    "numpy": "2.4.6",
    "sympy": "1.14.0",  # For ONNX Runtime's transformer optimizer.
    "onnx-ir": "1.2.0",  # For its blockwise quantizer.
}
IREE_PINS = {
    "iree-base-compiler": "3.13.0",
    "iree-base-runtime": "3.13.0",
    "onnx": "1.24.0",
    "numpy": "2.4.6",
}
EXPORT_PINS = {
    "torch": "2.10.0",
    "torchvision": "0.25.0",
    "timm": "1.0.27",
    "onnx": "1.21.0",
    "onnxscript": "0.5.6",
    "transformers": "5.27.1",
}
# Optimum needs an older Transformers.
OPTIMUM_PINS = {
    **{name: EXPORT_PINS[name] for name in ("torch", "torchvision", "timm", "onnx")},
    "transformers": "4.57.6",
    "optimum-onnx": "0.1.0",
    "sentencepiece": "0.2.1",  # For llama.cpp's converter.
    "onnxruntime": PEER_PINS["onnxruntime"],
}
SPEECH_PINS = {
    "piper-tts": "1.8.0",
    "huggingface-hub": "2.8.0",
    **{name: PEER_PINS[name] for name in ("onnxruntime", "onnx", "numpy")},
}
# conda-forge does not have the pinned versions.
PYPI_ONLY = ("transformers", "optimum-onnx", "onnxruntime", "sentencepiece")


@dataclass(frozen=True)
class Environment:
    folder: Path
    packages: tuple[str, ...] = ()

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def worker(self, name: str) -> Command:
        return [self.python, "-m", f"{__package__}.workers.{name}"]

    @cached_property
    def versions(self) -> dict[str, str]:
        """The packages' installed versions, which in a user's environment may not be the pins."""
        code = "import importlib.metadata as m, sys; print(*map(m.version, sys.argv[1:]))"
        found = run([self.python, "-c", code, *self.packages]).last_line.split()
        return dict(zip(self.packages, found, strict=True))


Installer = Callable[[Environment, dict[str, str]], None]


def _pip_install(environment: Environment, pins: dict[str, str]) -> None:
    run([environment.python, "-m", "pip", "install", *(f"{n}=={v}" for n, v in pins.items())])


def _from_pypi(environment: Environment, pins: dict[str, str]) -> None:
    run([sys.executable, "-m", "venv", environment.folder])
    _pip_install(environment, pins)


def _from_conda_forge(environment: Environment, pins: dict[str, str]) -> None:
    conda = {name: version for name, version in pins.items() if name not in PYPI_ONLY}
    packages = [f"{'pytorch-cpu' if n == 'torch' else n}={v}" for n, v in conda.items()]
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge"]
    run([*create, "--prefix", environment.folder, "python=3.12", "pip", *packages])
    _pip_install(environment, {name: pins[name] for name in pins if name not in conda})


def _provide(variable: str, folder: Path, pins: dict[str, str], install: Installer) -> Environment:
    if override := os.environ.get(variable):
        return Environment(Path(override).absolute(), tuple(pins))
    environment, stamp = Environment(folder, tuple(pins)), folder / "pins"
    if not stamp.exists() or stamp.read_text() != str(pins):
        progress(f"Installing {', '.join(pins)} in {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        install(environment, pins)
        stamp.write_text(str(pins))
    return environment


def peers(parent: Path) -> Environment:
    return _provide("QOPT_PEERS_ENV", parent / "peers-env", PEER_PINS, _from_pypi)


def iree(parent: Path) -> Environment:
    return _provide("QOPT_IREE_ENV", parent / "iree-env", IREE_PINS, _from_pypi)


def speech(parent: Path) -> Environment:
    return _provide("QOPT_SPEECH_ENV", parent / "speech-env", SPEECH_PINS, _from_pypi)


def _with_pytorch() -> Installer:
    # PyPI's PyTorch brings gigabytes of CUDA with it.
    return _from_conda_forge if shutil.which("micromamba") else _from_pypi


def optimum(parent: Path) -> Environment:
    return _provide("QOPT_OPTIMUM_ENV", parent / "optimum-env", OPTIMUM_PINS, _with_pytorch())


def exporter(parent: Path) -> Environment:
    return _provide("QOPT_EXPORT_ENV", parent / "export-env", EXPORT_PINS, _with_pytorch())
