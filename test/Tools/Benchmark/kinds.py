# RUN: env PYTHONPATH=%root/tools %python %s | FileCheck %s
"""The table of kinds, on made-up scores and times."""

import numpy as np

from benchmark import accuracy, kinds_report, latency
from benchmark.kinds import Results
from benchmark.kinds_models import KINDS
from benchmark.kinds_scores import Form, Score
from benchmark.rows import Row


def form(name, sqnr, errors, quantized=True):
    return Form(name, Score(sqnr, np.array(errors, float)), quantized=quantized)


ours = form("qopt", 25, [1, 3])
peers = [
    form("float", np.inf, [0, 0], quantized=False),
    form("wide", 40, [1, 1]),
    form("near", 22.5, [4, 4]),
    form("lucky", 15, [0, 0]),
    form("rough", 21, [4, 4]),
    Form("broken", fault=accuracy.NOT_FINITE),
]
rough = {each.name: not each.score.is_like(ours.score) for each in peers if each.score}
assert [name for name in rough if rough[name]] == ["rough"]

times = {"float": 40, "wide": 50, "near": 20, "lucky": 30, "rough": 2}
series = {
    name: latency.Series(Row("ONNX Runtime", name, rough=rough[name]), "", [time] * 4)
    for name, time in times.items()
}
# However fast it is, a rough form does not end the timing of an accurate one.
assert not latency.is_outrun(series["near"], series.values())
assert latency.is_outrun(series["wide"], series.values())

timed = {1: [latency.Series(Row("qopt", ""), "", [10] * 4), *series.values()]}
good = Results(KINDS["t5"], peers, ours, latencies=timed)
bad = Results(KINDS["silero"], peers, Form("qopt", fault="refused"))
assert bad.failed
assert not good.failed

# CHECK: | broken | NaN or infinite |
print(kinds_report.details(good))
# Each measure takes its own best form, and never float.
# CHECK: | T5-small encoder | 25.0 | 40.0 (wide) | Word error rate, % | 2.00 | 0.00 | +2.00 ± 2.00 |
# CHECK: | Silero VAD | refused | 40.0 (wide) | Frames changed, % | | 0.00 | |
# CHECK: | T5-small encoder | 10.0 | 20.0 | near (22.5 dB) | **2.00x**
# CHECK: | Silero VAD | refused | | |
print(kinds_report.markdown([good, bad]))
