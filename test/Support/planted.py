"""Deep models with one layer that quantizes badly."""

import json

import harness as h
import numpy as np
from graphs import Graph

WIDTH = 24
# Two bits of weight, whatever the defaults do to help a layer.
COARSE = "rules: [{match: {name: fc9}, weights: {range: [-1, 1]}}]"


def make_weights(depth):
    """Near the identity, so that the signal neither dies nor grows."""
    return [
        np.eye(WIDTH) + h.normal(WIDTH, WIDTH) / (2 * depth**0.5 * WIDTH**0.5) for _ in range(depth)
    ]


def plant_weight_outliers(weights, layer):
    """Huge weights on two equal channels cancel, and take up the whole range."""
    weights[layer - 1][:, 1] = weights[layer - 1][:, 0]
    weights[layer][0, :] += 200
    weights[layer][1, :] -= 200


def plant_activation_outlier(weights, layer):
    """A huge channel that nothing reads. The tensor's own SQNR stays high."""
    weights[layer][:, 0] = 10 * np.abs(weights[layer][:, 0] + 1)
    weights[layer + 1][0, :] = 0


def escape(name):
    """For a string in MLIR."""
    return "".join(f"\\{byte:02x}" for byte in name.encode())


def chain(weights, names=None):
    """Linear layers with ReLUs between them."""
    g = Graph()
    x = g.input(1, WIDTH)
    for number, weight in enumerate(weights):
        x = g.apply("relu", x, name=f"relu{number}") if number else x
        name = names[number] if names else f"fc{number}"
        x = g.op("matmul", [x, g.constant(weight)], (1, WIDTH), name=escape(name))
    return h.model_file(g.text(x))


def samples(count=48):
    return h.data_file(np.abs(h.normal(count, WIDTH)))


def compare(model, quantized, data, *flags):
    """The result of `--json`, with the warnings under the key `warnings`."""
    done = h.qopt("compare", model, quantized, "--data", data, "--json", "--threads", 1, *flags)
    return json.loads(done.stdout) | {"warnings": done.stderr}
