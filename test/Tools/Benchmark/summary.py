# RUN: env PYTHONPATH=%root/tools %python %s | FileCheck %s
"""The benchmark's arithmetic, on made-up times."""

from xml.etree import ElementTree

from benchmark import chart, summary
from benchmark.latency import Series, is_outrun
from benchmark.models import MAIN_MODELS, MODELS
from benchmark.rows import Row


def series(runtime, variant, *turns, held_to_avx2=False):
    return Series(Row(runtime, variant, held_to_avx2=held_to_avx2), "", list(turns))


def line(model, *entrants):
    return list(summary.lines(model, {1: list(entrants), 2: list(entrants)}))


# The fastest peer may be a float row, and qopt is always its default row. The
# last round is a slow spell, which moves no ratio.
# CHECK: | ResNet-18 | 10.0 / 10.0 | 20.0 / 20.0 | 30.0 / 30.0 | | **2.00x** (2.00-2.00) |
lines = line(
    MAIN_MODELS[0],
    series("qopt", "", 10, 10, 20),
    series("qopt", "dynamic", 5, 5, 10),
    series("OpenVINO", "NNCF", 25, 25, 50),
    series("OpenVINO", "float", 20, 20, 40),
    series("ONNX Runtime", "min/max", 30, 30, 60),
)
# CHECK: | DistilBERT | 4.00 / 4.00 | | 2.00 / 2.00 | | **0.50x**
for model, time in zip(MAIN_MODELS[1:], (16, 16, 2), strict=True):
    lines += line(model, series("qopt", "", 4), series("ONNX Runtime", "dynamic", time))

# Rows held to AVX2 meet only each other. Neither they nor ViT enter the mean.
# CHECK: | ViT-B/16 | {{.*}} | **3.00x**
# CHECK: | ViT-B/16, AVX2 | {{.*}} | **1.25x**
lines += line(
    MODELS["vit"],
    series("qopt", "", 1),
    series("OpenVINO", "NNCF", 3),
    series("qopt", "", 4, held_to_avx2=True),
    series("OpenVINO", "NNCF", 5, held_to_avx2=True),
)
# CHECK: the geometric mean is **2.00x** and the lowest is 0.50x
print(summary.markdown(lines))
assert "geometric mean" not in summary.markdown(lines[1:])

labels = [element.text for element in ElementTree.fromstring(chart.svg(lines, "A & B"))]
assert labels.count("4.00x") == 4

leader = series("OpenVINO", "NNCF", *[10] * 10)
assert is_outrun(series("OpenVINO", "float", *[12] * 10), [leader])
assert is_outrun(series("IREE", "export", 40, 40), [leader])
# One good turn keeps a setting in, and so does being the best of its runtime.
assert not is_outrun(series("OpenVINO", "float", 10, *[12] * 9), [leader])
assert not is_outrun(series("ONNX Runtime", "min/max", *[20] * 10), [leader])
assert not is_outrun(series("qopt", "", *[40] * 10), [leader])
