# RUN: env PYTHONPATH=%root/tools %python %s | FileCheck %s
"""The table of accuracies, on made-up scores."""

from benchmark import scoreboard
from benchmark.accuracy import Accuracy
from benchmark.rows import Row

rows = {
    "qopt": {"": Accuracy(30, top1=0.8)},
    "qopt, dynamic": {"": Accuracy(50, top1=0.9)},
    "IREE, qopt's export": {"": Accuracy(40)},
    "ONNX Runtime, min/max": {"u8": Accuracy(20), "s8": Accuracy(21)},
    "OpenVINO, ONNX Runtime's min/max": {"u8": Accuracy(22)},
    "OpenVINO, NNCF": {"mixed": Accuracy(25), "performance": Accuracy(24)},
    "OpenVINO, float": {"": Accuracy(120)},
    "ONNX Runtime, float": {"": Accuracy(999, top1=0.805)},
}


def entry(title, scores):
    return scoreboard.entry(title, [Row(*name.partition(", ")[::2]) for name in scores], scores)


def alone(title, score):
    return entry(title, {"qopt": {"": score}, "ONNX Runtime, float": {"": Accuracy(999)}})


# qopt is its default row, and a peer is its quantizer's best on any runtime.
# CHECK: | photos | 30.0 | 22.0 | 25.0 | Top-1 80.00%, from 80.50% |
# CHECK: | seeded | 28.0 | | | Seeded weights, so only SQNR counts |
# CHECK: | text | 26.0 | | | Cosine 0.9950 |
entries = [
    entry("photos", rows),
    alone("seeded", Accuracy(28)),
    alone("text", Accuracy(26, cosine=0.995)),
]
print(scoreboard.markdown(entries))
