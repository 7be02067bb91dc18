"""Models, and what the compiler does with them."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from . import _frameworks
from ._command import Error, Scratch, call, to_flags
from ._data import Data, Samples, spool

AnyPath = str | os.PathLike[str]
# The options that say which part of a file is the model.
_PART = ("shape", "inputs", "outputs", "entry")


class Report(Mapping[str, Any]):
    """What the command's `--json` gives, by key or as attributes. It prints as its text."""

    def __init__(self, printed: str, html: str | None = None) -> None:
        self._fields: dict[str, Any] = json.loads(printed)
        self._text = self._fields.pop("text", None) or json.dumps(self._fields, indent=2)
        self.html = html

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __getattr__(self, key: str) -> Any:
        if key not in vars(self).get("_fields", ()):
            raise AttributeError(key)
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return str(self._text).rstrip()

    def _repr_html_(self) -> str | None:
        frame = '<iframe sandbox="allow-scripts" srcdoc="{}" width="100%" height="700"></iframe>'
        return frame.format(escape(self.html)) if self.html else None


class Model:
    """A float or quantized model, from `quantize`, `train` or `load`."""

    def __init__(self, path: Path, scratch: Scratch) -> None:
        self._path, self._scratch = path, scratch
        self._floats: Model | None = None
        self._part: dict[str, object] = {}
        self._carry: object = None
        self.summary: Report | None = None
        """What `quantize` or `train` found."""
        self.recipe: str | None = None
        """The text of a recipe with which the same data gives the same model."""

    def __repr__(self) -> str:
        return f"<qopt.Model>\n{self.summary}" if self.summary else "<qopt.Model>"

    def __reduce__(self) -> str:
        raise TypeError("a model cannot be pickled; use save and qopt.load")

    def _call(self, command: str, *words: str | Path, **options: object) -> str:
        with Scratch() as folder:
            return call(command, self._path, *words, *to_flags(options, folder))

    def save(self, path: AnyPath) -> None:
        """Writes MLIR: as bytecode if the name ends in `.mlirbc`, and else as text."""
        path = Path(path).absolute()
        if self._path.suffix == ".onnx":
            self._call("import", "-o", path)
        elif path.suffix == self._path.suffix:
            _copy_whole(self._path, path)
        else:
            call(self._path, "--allow-unregistered-dialect", "-o", path)

    def explain(self, **options: object) -> Report:
        """Says what became of each op, and why."""
        return Report(self._call("explain", "--json", **options))

    def compare(self, data: Data, reference: Any = None, **options: object) -> Report:
        """Measures what was lost on `data`, and in which layers. A notebook shows its page.

        `reference` is the float model, which `quantize` remembers.
        """
        reference = self._floats if reference is None else reference
        if reference is None:
            raise Error("give the float model as 'reference'")
        options = {"carry": self._carry, **self._part, **options}
        with Scratch() as folder:
            floats, flags = _stage(reference, data, folder, options)
            page = folder / "page.html"
            printed = call("compare", floats, self._path, *flags, "--json", "--html", page)
            return Report(printed, page.read_text(encoding="utf-8"))

    def export(self, path: AnyPath, **options: object) -> None:
        """Writes ONNX."""
        self._call("export", "-o", Path(path).absolute(), **options)

    def compile(self, path: AnyPath, **options: object) -> None:
        """Writes `libNAME.so`, and a C header beside it."""
        if isinstance(targets := options.get("target"), list | tuple):
            options["target"] = ",".join(targets)
        self._call("compile", "-o", Path(path).absolute(), **{"carry": self._carry, **options})


def _copy_whole(source: Path, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        Path(shutil.copyfile(source, Path(folder) / path.name)).replace(path)


def _place(model: Any, samples: Samples | None, folder: Path) -> Path:
    """The model's file, which is written to `folder` if it has none."""
    if isinstance(model, Model):
        return model._path
    if isinstance(model, str | os.PathLike):
        return Path(model).absolute()
    if hasattr(model, "SerializeToString"):
        (folder / "float.onnx").write_bytes(model.SerializeToString())
        return folder / "float.onnx"
    if not callable(model):
        raise TypeError(
            "a model is a path, an onnx.ModelProto, a torch.nn.Module or a JAX function, "
            f"not {type(model).__name__}"
        )
    if samples is None:
        raise Error("a module or a function needs samples in memory, as an example of its inputs")
    if _frameworks.is_torch(model):
        _frameworks.export_torch(model, samples, folder / "float.onnx")
        return folder / "float.onnx"
    _frameworks.export_jax(model, samples, folder / "float.mlir")
    return folder / "float.mlir"


def _stage(
    model: Any,
    data: Data | None,
    folder: Path,
    options: dict[str, object],
    kept: Path | None = None,
) -> tuple[Path, list[str]]:
    """Gives the model's file, which may be new in `kept`, and the flags for data and options."""

    @cache
    def get_names() -> list[str]:
        if callable(model):
            return _frameworks.list_inputs(model)
        part = to_flags({key: options.get(key) for key in _PART}, folder)
        rows = json.loads(call("explain", _place(model, None, folder), "--json", *part))["ops"]
        return [row["name"] for row in rows if row["op"] == "input"]

    samples = None
    if data is not None and not isinstance(data, str | os.PathLike):
        samples = spool(data, folder / "data", get_names)
    path = _place(model, samples, kept or folder)
    if samples and samples.labels and options.get("labels") is True:
        options["labels"] = np.concatenate(samples.labels)
    elif options.get("labels") is True:
        raise Error("labels=True needs tuples that end in their labels")
    return path, to_flags({"data": samples.folder if samples else data, **options}, folder)


def _make(command: str, model: Any, data: Data | None, options: dict[str, object]) -> Model:
    scratch = Scratch()
    result = Model(scratch.path / "model.mlirbc", scratch)
    recipe = Path(str(options.get("save_recipe") or scratch.path / "recipe.yaml"))
    if command == "quantize":
        options["save_recipe"] = recipe
    with Scratch() as folder:
        floats, flags = _stage(model, data, folder, options, scratch.path)
        printed = call(command, floats, *flags, "--json", "-o", result._path)
    # The path of a temporary file is of no use to the reader.
    result.summary = Report(printed.replace(f"recipe: {scratch.path}/recipe.yaml", ""))
    result.recipe = recipe.read_text(encoding="utf-8") if recipe.exists() else None
    result._floats = model if isinstance(model, Model) else Model(floats, scratch)
    result._part = {key: options[key] for key in _PART if key in options}
    result._carry = options.get("carry")
    return result


def quantize(model: Any, data: Data | None = None, **options: object) -> Model:
    """Calibrates a float model, checks the result, and repairs it if it is poor.

    `model` is a path, an `onnx.ModelProto`, a `torch.nn.Module` or a JAX function. `data` is a
    path, or an iterable of arrays, tensors, tuples or dicts, which is read once. The options are
    the flags of `qopt quantize`, such as `weights="int4"`, and `recipe` may be a dict.
    """
    return _make("quantize", model, data, options)


def train(model: Any, data: Data, **options: object) -> Model:
    """As `quantize`, and fine-tunes the model first. The options are those of `qopt train`."""
    return _make("train", model, data, options)


def load(path: AnyPath) -> Model:
    """Takes a model that was saved, or any other that the command reads."""
    source, scratch = Path(path).absolute(), Scratch()
    model = Model(source, scratch)
    if source.suffix != ".onnx":
        # A copy stays the same if the file is written again.
        model._path = Path(shutil.copyfile(source, scratch.path / source.name))
    model._call("explain")
    return model
