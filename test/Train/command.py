# RUN: %python %s %t
"""`qopt train`: what it writes, its options and its errors."""

from pathlib import Path

import harness as h
import numpy as np
import training as t
from graph import Graph


@h.case
def it_needs_no_options():
    """The demo model is TOSA of batch 1, and these are fewer samples than a batch."""
    images = np.load(h.FASHION / "calibration.npz")["image"][:3]
    model, data = h.FASHION / "model.mlir", h.data_file(images)
    done = h.qopt("train", model, "--data", data, "-o", "out.mlir")
    assert "Trained to step 3" in done.stdout and "step 3 of 3: loss" in done.stderr
    text = Path("out.mlir").read_text()
    assert "qopt.dequantize" in text and "observe" not in text.replace("observer", "")
    h.assert_sqnr(h.run("out.mlir", data), h.run(model, data), 25)


@h.case
def no_steps_give_what_quantize_gives():
    t.write_problem()
    t.train("--steps", 0)
    expected = h.quantize("model.mlir", "x.npy", "--recipe", "recipe.yaml")
    assert Path("out.mlir").read_text() == expected.read_text()


@h.case
def training_wins_back_what_rounding_lost():
    t.write_problem(256, t.NARROW.replace("moving_average", "mse"), width=32)
    expected = h.run("model.mlir", "x.npy")
    before = h.run(h.quantize("model.mlir", "x.npy", "--recipe", "recipe.yaml"), "x.npy")
    for flags, decibels in (([], 0.5), (["--learn-scales"], 3)):
        t.train("--steps", 300, "--no-convert", *flags)
        simulated = h.run("out.mlir", "x.npy")
        assert h.sqnr(simulated, expected) > h.sqnr(before, expected) + decibels, flags
        converted = h.run(h.opt("out.mlir", "--qopt-convert"), "x.npy")
        assert np.isclose(converted, simulated, 1e-5).mean() > 0.99, flags


@h.case
def the_seed_decides_the_bytes_and_the_threads_do_not():
    t.write_problem()
    texts = []
    for flags in (["--threads", 1], ["--threads", 3], ["--seed", 1]):
        t.train("--steps", 6, "--batch-size", 4, "--no-convert", *flags)
        texts.append(Path("out.mlir").read_text())
    assert texts[0] == texts[1] != texts[2]


@h.case
def a_schedule_sets_flags_by_name():
    schedule = """schedule:
      - {from_step: 1, fake_quant_enabled: false}
      - {from_step: 2, name: "head/*", fake_quant_enabled: true}
      - {from_step: 2, observer_enabled: false}
      - {from_step: 9, name: nowhere, observer_enabled: true}
    """
    t.write_problem(recipe=t.NARROW + schedule)
    flags = ("--batch-size", 2, "--learning-rate", 0, "--checkpoint", "state.npz")
    assert t.train(*flags, "--steps", 1)["losses"] == [0]
    first = t.load("state.npz")
    done = h.qopt(*t.arguments(*flags, "--steps", 4))
    assert "recipe.yaml:8:10: warning: this entry matches no observer" in done.stderr
    last = t.load("state.npz")

    def collect(state, suffix):
        return [array.tolist() for name, array in state.items() if name.endswith(suffix)]

    assert collect(first, "observer_enabled") == [True] * 5
    assert collect(last, "observer_enabled") == [False] * 5
    # The input, a weight, the hidden values, the head's weight and its result.
    assert sorted(collect(last, "fake_quant_enabled")) == [False] * 3 + [True] * 2
    assert collect(first, ".scale") == collect(last, ".scale")


@h.case
def samples_may_differ_in_shape():
    g = Graph()
    text = g.text(g.matmul(g.input(h.normal(1, 7, 4)), g.constant(h.normal(4, 2))))
    Path("data").mkdir()
    for name, shape in (("a", (3, 2, 4)), ("b", (1, 5, 4))):
        np.save(f"data/{name}.npy", h.normal(*shape))
    model = h.model_file(text.replace("1x7x", "?x?x"))
    done = h.qopt("train", model, "--data", "data", "--batch-size", 2, "-o", "out.mlir")
    assert "Trained to step 9" in done.stdout
    x = h.normal(2, 9, 4)
    h.assert_sqnr(h.run("out.mlir", x / 4), h.run(model, x / 4), 20)


@h.case
def bad_input_is_named():
    t.write_problem()
    np.save("few.npy", [0, 1, 2])
    np.save("high.npy", [3] * 10)
    Path("idle.yaml").write_text("version: 1\nschedule: [{from_step: 2}]")
    for flags, saying in [
        (["--labels", "few.npy"], "found 3 labels for 10 samples"),
        (["--labels", "high.npy"], "labels below 3; found 1, up to 3"),
        (["--checkpoint", "missing/state.npz"], "cannot write 'missing/state.npz'"),
    ]:
        h.fails(*t.arguments(*flags), saying=saying)
    for flags in (["--batch-size", 0], ["--momentum", 1], ["--gradient-codec", "int3"]):
        h.fails(*t.arguments(*flags), saying=flags[0], status=2)
    rest = ("--data", "x.npy", "-o", "out.mlir")
    h.fails("train", "model.mlir", *rest, "--recipe", "idle.yaml", saying="needs 'from_step', and")
    h.fails("train", h.quantize("model.mlir", "x.npy"), *rest, saying="already quantized")
    h.qopt("train", "model.mlir", *rest[:2], "--steps", 0, "--no-convert", "-o", "fake.mlir")
    h.fails("train", "fake.mlir", *rest, "--method", "mse", saying="would change nothing")
    g = Graph()
    weightless = h.model_file(g.text(g.elementwise("tanh", g.input(h.normal(1, 6)))))
    h.fails("train", weightless, *rest, saying="no float weights to train")
    assert not Path("out.mlir").exists()


h.main()
