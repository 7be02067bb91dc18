# RUN: %python %s %t
"""Compares the fused structure of small programs with PyTorch's."""

import json

import graphs
import harness as h
from graphs import Graph

CASES = json.loads((h.ROOT / "test/golden/fusion.json").read_text())["cases"]

KERNELS = {
    "quantize_per_tensor": "quantize",
    "conv2d": "conv",
    "conv2d_relu": "conv",
    "linear_relu": "matmul",
    "relu": "map",
    "add": "map",
    "mul_relu": "map",
    "cat": "concat",
    "max_pool2d": "pool",
    "flatten": "reshape",
    "mean": "reduce",
    "sin": "elementwise",
}

# The observers and the kernels, where they differ from the recorded ones.
DEPARTURES = {
    # Both results are converted.
    "y = self.conv(x); return torch.relu(y), y": (3, "quantize conv dequantize map dequantize"),
    # These join the convolution's epilogue.
    "y = self.conv(x); return torch.clamp(y, 0.0, 6.0)": (3, "quantize conv dequantize"),
    "y = self.conv(x) + self.other(x); return torch.relu(y)": (5, "quantize conv conv dequantize"),
    "y = self.conv(x) + 1.0; return y": (3, "quantize conv dequantize"),
    "y = torch.sigmoid(self.conv(x)); return self.other(y)": (5, "quantize conv conv dequantize"),
    # The factor folds into the second weight, and the add joins the first convolution.
    "y = torch.add(self.conv(x), self.other(x), alpha=2); return y": (
        5,
        "quantize conv conv dequantize",
    ),
    # A concat and its inputs have one scale.
    "y = torch.cat([self.conv(x), self.other(x)], 1); return y": (
        4,
        "quantize conv conv concat dequantize",
    ),
    # An average reads codes, and gives floats when nothing quantizes them.
    "y = self.conv(x); return torch.mean(y, [2, 3])": (3, "quantize conv reduce"),
}


def build(program):
    """Runs a recorded program on stand-ins that add ops to a graph."""
    g = Graph()

    class Tensor:
        def __init__(self, value):
            self.value = value

        def __add__(self, other):
            return apply("add")(self, other)

        def __mul__(self, other):
            return apply("mul")(self, other)

        def flatten(self, _):
            return Tensor(g.reshape(self.value, 1, 3 * 3 * 8))

    def apply(function):
        return lambda *xs: Tensor(g.apply(function, *(getattr(x, "value", x) for x in xs)))

    class Layers:
        conv = other = staticmethod(lambda x: Tensor(g.conv(x.value, window=1)))
        linear = staticmethod(lambda x: Tensor(g.linear(x.value)))

    class Functions:
        relu, clamp, sigmoid, sin = map(apply, ["relu", "clamp", "sigmoid", "sin"])
        add = staticmethod(lambda x, y, alpha: x + y * alpha)
        cat = staticmethod(lambda xs, _: Tensor(g.concat([x.value for x in xs])))
        max_pool2d = staticmethod(lambda x, _: Tensor(g.pool("max", x.value)))
        mean = staticmethod(lambda x, _: Tensor(g.reduce("mean", x.value, [1, 2])))

    names = {"torch": Functions}
    exec(f"def forward(self, x): {program}", names)
    results = names["forward"](Layers, Tensor(g.input(1, 6, 6, 8)))
    results = results if isinstance(results, tuple) else [results]
    return g.text(*(result.value for result in results)), g.data


@h.case
def observers_and_kernels():
    assert set(DEPARTURES) <= {case["program"] for case in CASES}
    for case in CASES:
        names = [op.partition("::")[2] for op in case["ops"]]
        recorded = case["observers"], " ".join(KERNELS.get(name, name) for name in names)
        program = case["program"]
        assert DEPARTURES.get(program) != recorded, f"{program}: not a departure"
        observers, kernels = DEPARTURES.get(program, recorded)

        model, data = build(program)
        observed = h.opt(model, "--qopt-prepare", *graphs.OBSERVE)
        assert len(graphs.observers(observed)) == observers, f"{program}\n{observed}"
        quantized = graphs.quantize(model, data)
        fused = h.opt(quantized, "--qopt-fuse")
        assert sorted(graphs.kernels(fused)) == sorted(kernels.split()), f"{program}\n{fused}"
        outputs = h.run_exactly(quantized, data, "--threads", 1)
        outputs = outputs if isinstance(outputs, list) else [outputs]
        for found, (exact, _) in zip(outputs, graphs.evaluate(h.opt(model), data), strict=True):
            h.assert_sqnr(found, exact, 28)


h.main()
