"""Has each framework's own exporter write its model."""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ._command import Error
from ._data import Array, Samples


def is_torch(model: object) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def _get_parameters(model: Callable[..., Any]) -> list[inspect.Parameter]:
    function = getattr(model, "forward") if is_torch(model) else model  # noqa: B009
    named = inspect.signature(function).parameters.values()
    return [each for each in named if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def list_inputs(model: Callable[..., Any]) -> list[str]:
    """The parameters that have no default, or else the first."""
    parameters = _get_parameters(model)
    required = [each for each in parameters if each.default is each.empty] or parameters[:1]
    return [each.name for each in required] or ["input"]


def _choose_example(model: Callable[..., Any], samples: Samples) -> dict[str, tuple[str, Array]]:
    """For each input, the name of its array and the first sample."""
    if "arr_0" in samples.first or not _get_parameters(model):
        return {list_inputs(model)[0]: next(iter(samples.first.items()))}
    names = [each.name for each in _get_parameters(model) if each.name in samples.first]
    names = [name for name in names if name not in ("labels", "label")]
    if not names:
        raise Error(
            f"the samples have {list(samples.first)}, but the model takes {list_inputs(model)}"
        )
    return {name: (name, samples.first[name]) for name in names}


def export_torch(module: Any, samples: Samples, path: Path) -> None:
    """The batch, and each axis whose size differs between samples, stays symbolic."""
    torch, example = sys.modules["torch"], _choose_example(module, samples)
    tensors, shapes = {}, {}
    for name, (key, array) in example.items():
        tensor = torch.from_numpy(array.astype("f4") if array.dtype == "f8" else array)
        tensors[name] = tensor.to(next(module.parameters(), tensor).device)
        axes = samples.varying[key] | ({0} if array.ndim else set())
        shapes[name] = dict.fromkeys(axes, torch.export.Dim.AUTO)
    # A wrapper may have hidden the names of the parameters.
    by_position = list(example) == list_inputs(module)
    modes = {part: part.training for part in module.modules()}
    try:
        torch.onnx.export(
            module.eval(),
            tuple(tensors.values()) if by_position else (),
            path,
            kwargs={} if by_position else tensors,
            input_names=list(example),
            dynamic_shapes=tuple(shapes.values()) if by_position else shapes,
            dynamo=True,
            verbose=False,
        )
    finally:
        for part, was_training in modes.items():
            part.training = was_training


@contextmanager
def _embedding_constants(jax: Any) -> Iterator[None]:
    """Keeps JAX from making arguments of the weights that a function closes over."""
    key = "jax_embedded_constants_max_bytes"
    with ExitStack() as afterwards:
        if key in jax.config.values:
            afterwards.callback(jax.config.update, key, jax.config.values[key])
            jax.config.update(key, sys.maxsize)
        yield


def export_jax(function: Callable[..., Any], samples: Samples, path: Path) -> None:
    """The model has the shapes of the first sample."""
    jax, ir = importlib.import_module("jax"), importlib.import_module("jaxlib.mlir.ir")
    importlib.import_module("jaxlib.mlir.dialects.stablehlo").register_stablehlo_passes()
    example = _choose_example(function, samples)
    samples.keep_even()

    def call(*arrays: Any) -> Any:
        if list(example) == list_inputs(function):
            return function(*arrays)
        return function(**dict(zip(example, arrays, strict=True)))

    with _embedding_constants(jax):
        lowered = jax.jit(call, keep_unused=True).lower(*(array for _, array in example.values()))
    module = lowered.compiler_ir("stablehlo")
    with module.context:
        passes = importlib.import_module("jaxlib.mlir.passmanager").PassManager
        passes.parse("builtin.module(stablehlo-legalize-to-linalg)").run(module.operation)
        names = [ir.DictAttr.get({"qopt.name": ir.StringAttr.get(name)}) for name in example]
        ir.SymbolTable(module.operation)["main"].attributes["arg_attrs"] = ir.ArrayAttr.get(names)
    path.write_text(str(module))
