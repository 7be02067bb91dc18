"""qopt quantizes neural networks, and compiles them for the CPU.

model = qopt.quantize("resnet18.onnx", batches)
(logits,) = qopt.Session(model).run(None, {"x": photo})
"""

from ._command import Error, QuantizationWarning
from ._model import Model, Report, load, quantize, train
from ._session import Port, Session

__all__ = [
    "Error",
    "Model",
    "Port",
    "QuantizationWarning",
    "Report",
    "Session",
    "load",
    "quantize",
    "train",
]
