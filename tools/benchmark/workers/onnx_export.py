"""Writes a PyTorch module as one ONNX file, with either of PyTorch's exporters."""

import argparse
from pathlib import Path
from typing import Any

import torch

# The oldest opset that each exporter writes with layer normalization as one operator.
OPSETS = {"torchscript": 17, "dynamo": 18}


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("source")
    result.add_argument("output", type=Path)
    result.add_argument("--exporter", choices=OPSETS, required=True)
    return result


def write(
    model: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    output_name: str,
    options: argparse.Namespace,
    symbols: tuple[str, ...] = (),
) -> None:
    """`symbols` names the leading dimensions of every input, which stay symbolic if named."""
    dynamo = options.exporter == "dynamo"
    axes = {axis: name for axis, name in enumerate(symbols) if name}
    shapes: dict[str, Any] = {}
    if symbols and dynamo:
        # The model takes its inputs as *args, which is one argument to the tracer.
        shapes["dynamic_shapes"] = (tuple(axes for _ in inputs),)
    elif symbols:
        shapes["dynamic_axes"] = dict.fromkeys(inputs, axes) | {output_name: {0: symbols[0]}}
    with torch.no_grad():
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            options.output,
            input_names=list(inputs),
            output_names=[output_name],
            opset_version=OPSETS[options.exporter],
            dynamo=dynamo,
            external_data=False,
            **shapes,
        )
