"""Fixes a model's symbolic dimensions at the sizes of a sample."""

import argparse
from pathlib import Path

import onnx
from onnxruntime.tools.onnx_model_utils import make_dim_param_fixed

from . import samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "data", "output":
        parser.add_argument(name, type=Path)
    options = parser.parse_args()

    model, sample = onnx.load(options.model), samples.load(options.data)[0]
    for value in model.graph.input:
        dims = value.type.tensor_type.shape.dim
        for dim, size in zip(dims, sample[value.name].shape, strict=True):
            if dim.dim_param:
                make_dim_param_fixed(model.graph, dim.dim_param, size)
    onnx.save(model, options.output)


if __name__ == "__main__":
    main()
