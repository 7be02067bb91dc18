# RUN: %python %s %t
"""On random graphs, each value that gets no observer ends inside a fused op."""

import re

import graphs
import harness as h
from graphs import Graph

SHAPE = (1, 4, 4, 8)
STEPS = [
    lambda g, x, y: g.conv(x, window=1),
    lambda g, x, y: g.conv(x, window=1, bias=False),
    lambda g, x, y: g.linear(x),
    lambda g, x, y: g.apply("add", x, y),
    lambda g, x, y: g.apply("add", y, x),
    lambda g, x, y: g.apply("add", x, g.weight(8)),
    lambda g, x, y: g.apply("mul", x, y),
    lambda g, x, y: g.apply("mul", x, g.reduce("mean", y, [1, 2])),
    lambda g, x, y: g.apply("batch_norm", x, g.weight(8), g.weight(8)),
    lambda g, x, y: g.apply("relu", x),
    lambda g, x, y: g.apply("clamp", x, -1, 2),
    lambda g, x, y: g.apply("sigmoid", x),
    lambda g, x, y: g.apply("tanh", x),
    lambda g, x, y: g.apply("mul", x, g.apply("sigmoid", x)),
    lambda g, x, y: g.apply("max", x, g.apply("mul", x, 0.2)),
    lambda g, x, y: g.apply("sin", x),
    lambda g, x, y: g.transpose(x, 0, 2, 1, 3),
    lambda g, x, y: g.conv(g.concat([x, y]), 8, window=1),
]


def draw_graph(g):
    """Adds a random graph to `g`, and gives its results."""
    random = h.generator()
    values = [g.input(*SHAPE), g.input(*SHAPE)]
    values.append(g.conv(values[0], window=1))
    for _ in range(random.integers(3, 12)):
        x, y = (values[index] for index in random.integers(len(values), size=2))
        x = values[-1] if random.random() < 0.8 else x
        values.append(STEPS[random.integers(len(STEPS))](g, x, y))
    text = "\n".join(g.lines)
    return [
        v
        for v in values[2:]
        if text.count(v.name + " ") + text.count(v.name + ",") == 1 or random.random() < 0.05
    ]


def give_ranges(observed):
    """Stands in for calibration."""

    def draw(found):
        return (
            f"{found[0]} range [{-h.generator().integers(5)}.0] to [{h.generator().uniform(2, 9)}]"
        )

    return re.sub(r"qopt.observer @\w+ #qopt.spec.*", draw, observed)


def list_skipped(observed):
    """The edges between integer ops that have no observer, as pairs of names."""
    ops, returned = graphs.parse(observed)
    # A square, a norm and what leads to them are given floats by integer ops too.
    wants_floats = re.search(r'"it leads to mul|mul (%\w+), \1 ', observed)
    for op in ops:
        # An average leaves its result to be quantized by its readers.
        if op.mnemonic in ("constant", "observe", "reduce") or "qopt.float" in op.text:
            continue
        users = [user for user in ops if op.result in user.operands]
        if wants_floats and any("qopt.float" in user.text for user in users):
            continue
        assert op.result not in returned, f"{op.name} is returned unobserved\n{observed}"
        for user in users:
            if user.mnemonic != "observe":
                yield op.name, user.name


def check_invariant(*passes):
    texts = [g.text(*draw_graph(g)) for g in (Graph() for _ in range(150))]
    observed = list(map(give_ranges, graphs.opt_each(texts, *passes, *graphs.OBSERVE)))
    printing = ["--mlir-print-debuginfo", "--mlir-print-local-scope"]
    # Locations name the ops that a fused op came from.
    located = [re.sub(r'(qopt.name = ("\w+").*)', r"\1 loc(\2)", text) for text in observed]
    fused = graphs.opt_each(located, "--qopt-convert", "--qopt-fuse", *printing)
    count = 0
    for before, after in zip(observed, fused, strict=True):
        kernels = [
            set(re.findall(r'"(v\d+)"', op.text.splitlines()[-1]))
            for op in graphs.parse(after)[0]
            if op.mnemonic in ("conv", "matmul", "map") and "uniform" in op.text
        ]
        for edge in list_skipped(before):
            # A bias or a batch norm that folds into constants leaves no name.
            names = {name for name in edge if f'"{name}"' in after}
            assert any(names <= kernel for kernel in kernels), f"{edge}\n{before}\n{after}"
            count += 1
    assert count > len(texts)


@h.case
def skipped_values_are_fused():
    check_invariant()


@h.case
def skipped_values_are_fused_after_preparing():
    check_invariant("--qopt-prepare")


@h.case
def fused_graphs_compute_what_their_qdq_form_does():
    g = Graph()
    results = [result for _ in range(12) for result in draw_graph(g)]
    quantized = graphs.quantize(g.text(*results), g.data)
    outputs = h.run_exactly(quantized, g.data, "--threads", 1)
    # A code that differs near a tie is carried through the later ops.
    for found, (expected, _) in zip(outputs, graphs.evaluate(quantized, g.data), strict=True):
        h.assert_sqnr(found, expected, 40)


h.main()
