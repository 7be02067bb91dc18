"""Runs a model as a compiled library, on the caller's own arrays."""

import os
import shutil
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._command import Error, Scratch
from ._data import Array, to_array
from ._library import Library
from ._model import AnyPath, Model

# By the value of `qopt_type`. NumPy has no bfloat16, so its bits are passed.
_TYPES = [np.dtype(name) for name in ("f4", "i1", "u1", "i4", "i8", "?", "i2", "u2", "f2", "u2")]
_BFLOAT16 = 9


class Port(NamedTuple):
    """An input or an output, as ONNX Runtime describes one. A symbolic size is None."""

    name: str
    shape: list[int | None]
    type: str


def _describe(name: bytes, kind: int, shape: tuple[int, ...]) -> Port:
    element = "bfloat16" if kind == _BFLOAT16 else _TYPES[kind].name.replace("float32", "float")
    sizes = [None if size < 0 else size for size in shape]
    return Port(name.decode(errors="replace"), sizes, f"tensor({element})")


def _convert(value: Any, name: str, dtype: np.dtype[Any]) -> Array:
    given = to_array(value)
    if given.dtype.name == "bfloat16" and dtype == np.uint16:
        given = given.view(np.uint16)
    if given.dtype.kind not in ("biuf" if dtype.kind == "f" else "biu"):
        raise Error(f"the input '{name}' takes {dtype}, not {given.dtype}")
    array = np.asarray(given, dtype, order="C")
    if dtype.kind != "f" and array is not given and not np.array_equal(array, given):
        raise Error(f"the input '{name}' has values that {dtype} cannot hold")
    return array


class Session:
    """Runs a `Model`, a model's file, or a library from `qopt compile`.

    The options are the flags of `qopt compile`, such as `carry`, `last` and `shape`. Calls from
    several threads take turns; to run at once, give each a session.
    """

    def __init__(self, model: Model | AnyPath, threads: int = 0, **options: object) -> None:
        scratch = Scratch()
        with scratch as folder:
            # A name of its own keeps the loader from reusing an earlier file of that path.
            path = folder / "libmodel.so"
            if not isinstance(model, Model) and Path(model).suffix == ".so":
                if options:
                    raise Error("a compiled library takes no options but 'threads'")
                shutil.copyfile(model, path)
            else:
                source = (
                    model if isinstance(model, Model) else Model(Path(model).absolute(), scratch)
                )
                source.compile(path, **options)
            try:
                self._library = Library(os.fsencode(path), threads)
            except RuntimeError as error:
                raise Error(f"cannot load the model: {error}") from None
        inputs, outputs, self._has_state = self._library.describe()
        self._inputs = [_describe(*port) for port in inputs]
        self._outputs = [_describe(*port) for port in outputs]
        self._types = [
            (x.name, _TYPES[port[1]]) for x, port in zip(self._inputs, inputs, strict=True)
        ]
        self._numbers = {port.name: number for number, port in enumerate(self._outputs)}
        self._lock = threading.Lock()
        self._shapes: list[tuple[int, ...]] | None = None
        self._results: list[tuple[tuple[int, ...], np.dtype[Any]]] = []
        self._late: list[int] = []

    def get_inputs(self) -> list[Port]:
        return list(self._inputs)

    def get_outputs(self) -> list[Port]:
        return list(self._outputs)

    def reset(self) -> None:
        """Returns the state that is carried to its start."""
        with self._lock:
            self._library.reset()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: None = None,
    ) -> list[Array]:
        """Gives the named outputs, or all. A contiguous array of the input's type is not copied."""
        if len(input_feed) != len(self._types):
            raise self._refuse_names(input_feed)
        arrays = []
        for name, dtype in self._types:
            array = input_feed.get(name)
            if array is None:
                raise self._refuse_names(input_feed)
            if (
                type(array) is not np.ndarray
                or array.dtype != dtype
                or not array.flags.c_contiguous
            ):
                array = _convert(array, name, dtype)
            arrays.append(array)
        try:
            numbers = [self._numbers[name] for name in output_names] if output_names else None
        except KeyError as name:
            raise Error(f"the model has no output {name}; it has {list(self._numbers)}") from None
        shapes = [array.shape for array in arrays]
        with self._lock:
            try:
                if self._has_state or shapes != self._shapes:
                    self._set_shapes(arrays)
                    self._shapes = shapes
                results = [np.empty(shape, dtype) for shape, dtype in self._results]
                self._library.run(arrays, results)
            except RuntimeError as error:
                self._shapes = None
                raise Error(str(error)) from None
            for number in self._late:
                _, kind, shape = self._library.describe()[1][number]
                contents = self._library.copy_output(number)
                results[number] = np.frombuffer(contents, _TYPES[kind]).reshape(shape)
        return [results[number] for number in numbers] if numbers else results

    def _refuse_names(self, feeds: Mapping[str, Any]) -> Error:
        return Error(f"the model takes {[name for name, _ in self._types]}, not {list(feeds)}")

    def _set_shapes(self, arrays: list[Array]) -> None:
        for port, array in zip(self._inputs, arrays, strict=True):
            pairs = zip(port.shape, array.shape, strict=False)
            if array.ndim != len(port.shape) or any(x not in (None, y) for x, y in pairs):
                raise Error(
                    f"the input '{port.name}' has the shape {port.shape}, not {array.shape}"
                )
        self._library.set_shapes(arrays)
        outputs = self._library.describe()[1]
        self._late = [number for number, port in enumerate(outputs) if -1 in port[2]]
        self._results = [
            ((0,) if -1 in shape else shape, _TYPES[kind]) for _, kind, shape in outputs
        ]
