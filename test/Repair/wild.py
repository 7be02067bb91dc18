# RUN: %python %s %t
"""Whatever the scales, offsets and outliers, a result reaches the floor or warns."""

import harness as h
import numpy as np
import repairing as r
from graphs import Graph

GRAPHS = 10
WIDTH = 16
FLOOR = 24


def wild(random, *shape):
    """Normal values; perhaps with sizes over decades along each axis, and outliers."""
    values = random.normal(size=shape)
    for axis in 0, len(shape) - 1:
        if random.random() < 0.4:
            sizes = [size if each == axis else 1 for each, size in enumerate(shape)]
            values *= 10 ** random.uniform(-2, 2, sizes)
    if random.random() < 0.3:
        values[random.random(shape) < 0.01] *= 300
    return values


def add_layer(g, random, x):
    weight = wild(random, WIDTH, WIDTH)
    if random.random() < 0.5:
        return g.op("matmul", [x, g.constant(weight / weight.std() / 4)], x.shape)
    return g.conv(g.apply("mul", x, g.constant(weight[0] / weight[0].std())))


def add_function(g, random, x, earlier):
    match random.integers(7):
        case 0:
            return g.apply("add", x, earlier)
        case 1:
            return g.apply("add", x, g.constant(30 * wild(random, WIDTH)))
        case 2:
            return g.apply("log", g.apply("add", g.apply("mul", x, x), 1e-2))
        case 3:
            return g.apply("mul", g.apply("sigmoid", x), earlier)
        case 4:
            return g.apply("tanh", x)
    return g.apply("relu", x)


def draw_problem(random):
    g = Graph()
    values = [g.input(1, 4, WIDTH)]
    for _ in range(random.integers(2, 5)):
        y = add_layer(g, random, values[-1])
        values.append(add_function(g, random, y, values[random.integers(len(values))]))
    offsets = 30 * wild(random, WIDTH) * (random.random() < 0.4)
    return g.text(values[-1]), np.float32(wild(random, 48, 4, WIDTH) + offsets)


@h.case
def each_result_reaches_the_floor_or_warns():
    repaired = warned = 0
    for seed in range(GRAPHS):
        text, data = draw_problem(np.random.default_rng(seed))
        flags = ["--strict"] if seed % 3 == 2 else []
        result = r.quantize(text, data, "--threads", 1, *flags)
        found, expected = result.outputs(data)
        is_sound = h.sqnr(found, expected) >= FLOOR and r.varying_sqnr(found, expected) >= 19.5
        has_warned = "an SQNR of" in result.warnings
        assert is_sound or has_warned, f"seed {seed}: {result.summary}"
        assert flags or not has_warned, f"seed {seed}: {result.warnings}"
        repaired += "repaired" in result.summary
        warned += has_warned
    assert repaired >= GRAPHS / 3 and warned < repaired, (repaired, warned)


h.main()
