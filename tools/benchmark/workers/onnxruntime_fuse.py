"""Rewrites a float model with ONNX Runtime's transformer optimizer."""

import argparse
import tempfile
from pathlib import Path

import onnx
import onnxruntime as ort
from onnxruntime.transformers import optimizer

# These would hide the patterns that the transformer optimizer looks for.
DISABLED = ["ConstantSharing", "MatMulAddFusion"]


def simplified(model: Path) -> onnx.ModelProto:
    """The optimizer's own first step, which it takes only where PyTorch is installed."""
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = file.name
        ort.InferenceSession(
            model,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=DISABLED,
        )
        return onnx.load(file.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model-type", choices=optimizer.MODEL_TYPES, required=True)
    options = parser.parse_args()

    fused = optimizer.optimize_by_fusion(simplified(options.model), options.model_type)
    print(fused.get_fused_operator_statistics())
    fused.topological_sort()
    onnx.save(fused.model, options.output)


if __name__ == "__main__":
    main()
