"""A small classifier and its data, for the tests of `qopt train`."""

import json
from pathlib import Path

import harness as h
import numpy as np
from graph import Graph

NARROW = """version: 1
activations: {range: [0, 15], method: moving_average}
weights: {range: [-3, 3]}
"""


def write_problem(samples=10, recipe=NARROW, width=8):
    """Writes model.mlir, recipe.yaml, x.npy and labels.npy, the float model's own answers."""
    g = Graph()
    weight, bias = g.constant(h.normal(6, width)), g.constant(h.normal(width))
    hidden = g.matmul(g.input(h.normal(1, 6)), weight, bias)
    g.lines[-1] += ' loc("body/fc")'
    logits = g.matmul(g.elementwise("relu", hidden), g.constant(h.normal(width, 3) / 2))
    g.lines[-1] += ' loc("head/fc")'
    Path("model.mlir").write_text(g.text(logits))
    Path("recipe.yaml").write_text(recipe)
    np.save("x.npy", h.normal(samples, 6))
    np.save("labels.npy", h.run("model.mlir", "x.npy", "--reference").argmax(1))


def arguments(*flags, output="out.mlir"):
    files = ("model.mlir", "--data", "x.npy", "--recipe", "recipe.yaml", "-o", output)
    return ["train", *files, *map(str, flags)]


def train(*flags, output="out.mlir"):
    """The summary of a run."""
    return json.loads(h.qopt(*arguments(*flags, "--json", output=output)).stdout)


def load(path):
    with np.load(path) as arrays:
        return dict(arrays)
