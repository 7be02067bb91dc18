"""Quantizes a graph with no flags but those given, and reads what `quantize` says."""

import re
from dataclasses import dataclass
from pathlib import Path

import graphs
import harness as h
import numpy as np


@dataclass
class Result:
    model: Path
    quantized: Path
    summary: str
    warnings: str

    def share(self, precision):
        """Of the multiply-adds, in percent."""
        found = re.search(rf"multiply-adds in {precision}: ([\d.]+)%", self.summary)
        return float(found[1]) if found else 0

    def stated_sqnr(self):
        return float(re.search(r"SQNR of '.*': (\S+) dB", self.summary)[1])

    def rows(self):
        return graphs.explain(self.quantized)

    def repaired(self):
        """Maps each layer that was changed to what it runs in."""
        return {
            name: "dynamic"
            if row["dynamic_reason"] and row["precision"] == "int8"
            else row["precision"]
            for name, row in self.rows().items()
            if row["repair_reason"]
        }

    def outputs(self, data):
        """The quantized model's, and the float one's."""
        data = h.data_file(data)
        return [h.run(model, data, "--threads", 1) for model in (self.quantized, self.model)]

    def sqnr(self, data):
        return h.sqnr(*self.outputs(data))


def quantize(model, data, *flags):
    model, output = h.model_file(model), h.fresh_path(".mlir")
    done = h.qopt("quantize", model, "--data", h.data_file(data), "-o", output, *flags)
    return Result(model, output, done.stdout, done.stderr)


def varying_sqnr(found, expected):
    """Against what is left of each column without its mean."""
    mean = expected.mean(0, dtype=np.float64)
    return h.sqnr(found - mean, expected - mean)
