# Masks, symbolic lengths and dynamic scales, against NumPy.
# RUN: %python %s %t
from pathlib import Path

import harness as h
import libraries as lib
import numpy as np
from graphs import explain

WIDTH = 32
ROWS = f"tensor<?x?x{WIDTH}xf32>"
SCORES = "tensor<?x?x?xf32>"
MASK = "tensor<?x1x?xf32>"


def linear(name, source, weight):
    return f"""
      %{name}_w = qopt.constant {h.dense(weight)}
      %{name} = qopt.matmul {source}, %{name}_w : ({ROWS}, {h.tensor(weight)}) -> {ROWS}
          loc("{name}")"""


def softmax(scores):
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def normalize(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


class Attention:
    """Layer norm, one head of attention and a residual add; then a layer norm."""

    def __init__(self):
        self.weights = {name: h.normal(WIDTH, WIDTH) / 12 for name in "qkvo"}
        keys = f"tensor<?x{WIDTH}x?xf32>"
        self.text = f"""
        func.func @main(%x: {ROWS} {{qopt.name = "x"}}, %mask: {MASK} {{qopt.name = "mask"}})
            -> ({ROWS}, {SCORES}) {{
          %n = qopt.layer_norm %x {{epsilon = 1.0e-5 : f32}} : {ROWS} loc("norm")
          {"".join(linear(name, "%n", self.weights[name]) for name in "qkv")}
          %kt = qopt.transpose %k [0, 2, 1] : {ROWS} to {keys}
          %s = qopt.matmul %q, %kt : ({ROWS}, {keys}) -> {SCORES} loc("scores")
          %m = qopt.elementwise add %s, %mask : ({SCORES}, {MASK}) -> {SCORES} loc("masked")
          %p = qopt.softmax %m : {SCORES} loc("softmax")
          %c = qopt.matmul %p, %v : ({SCORES}, {ROWS}) -> {ROWS} loc("context")
          {linear("o", "%c", self.weights["o"])}
          %r = qopt.elementwise add %o, %x : ({ROWS}, {ROWS}) -> {ROWS} loc("residual")
          %y = qopt.layer_norm %r {{epsilon = 1.0e-5 : f32}} : {ROWS} loc("last")
          return %y, %p : {ROWS}, {SCORES}
        }}"""

    def compute(self, x, mask):
        q, k, v = (normalize(x) @ self.weights[name] for name in "qkv")
        probabilities = softmax(q @ k.transpose(0, 2, 1) + mask)
        return normalize(probabilities @ v @ self.weights["o"] + x), probabilities

    def quantize(self, masked=-1e4):
        Path("data").mkdir(exist_ok=True)
        for length in [3, 17, 128]:
            np.savez(f"data/{length}.npz", **sample(2, length, masked))
        return h.quantize(self.text, "data", "--strict")


def sample(batch, length, masked=-1e4):
    mask = np.zeros((batch, 1, length), np.float32)
    mask[..., length - length // 3 :] = masked
    return {"x": h.normal(batch, length, WIDTH), "mask": mask}


@h.case
def masked_probabilities_are_zero_and_the_rest_near_float():
    model = Attention()
    for masked in [-1e4, np.finfo(np.float32).min, -np.inf]:
        data = sample(1, 17, masked)
        found = h.run_exactly(model.quantize(masked), data)
        assert not found[1][..., 12:].any()
        for result, expected in zip(found, model.compute(**data), strict=True):
            h.assert_sqnr(result, expected, 28)


@h.case
def one_file_runs_at_a_length_that_calibration_never_saw():
    model = Attention()
    data = sample(3, 200)
    found = h.run_exactly(model.quantize(), data, targets=h.native_targets())
    for result, expected in zip(found, model.compute(**data), strict=True):
        h.assert_sqnr(result, expected, 28)


@h.case
def one_library_runs_at_any_batch_and_length():
    model = Attention().quantize()
    library = lib.compile_model(model, "attention")
    for batch, length in [(1, 1), (2, 5), (1, 16), (3, 67)]:
        data = sample(batch, length)
        h.assert_same(h.run(library, data, "--threads", 3), h.run(model, data, "--reference"))


@h.case
def the_graph_decides_between_static_and_dynamic_scales():
    rows = explain(Attention().quantize())
    assert all(rows[name]["precision"] == "int8" for name in [*"qkvo", "scores", "context"])
    assert rows["q"]["dynamic_reason"] == "its rows come from layer_norm 'norm'"
    assert rows["context"]["dynamic_reason"] == "its rows come from softmax 'softmax'"
    assert rows["o"]["dynamic_reason"] == "its rows go to layer_norm 'last'"
    assert [operand["dynamic"] for operand in rows["scores"]["operands"]] == [False, False]
    assert [operand["dynamic"] for operand in rows["context"]["operands"]] == [True, False]
    assert len({rows[name]["operands"][0]["group"] for name in "qkv"}) == 1
    assert rows["masked"]["group"] is None and rows["residual"]["group"] is None


@h.case
def a_recipe_can_forbid_dynamic_scales():
    Path("static.yaml").write_text("version: 1\nactivations: {dynamic: false}\n")
    model = h.quantize(Attention().text, sample(2, 9), "--recipe", "static.yaml", "--strict")
    assert not any(row["dynamic_reason"] for row in explain(model).values())


@h.case
def dynamic_quantization_needs_no_data():
    model = Attention()
    h.qopt("quantize", h.model_file(model.text), "--dynamic", "--strict", "-o", "int8.mlir")
    assert [each["dynamic"] for each in explain("int8.mlir")["scores"]["operands"]] == [True, True]
    data = sample(2, 21)
    found = h.run_exactly("int8.mlir", data, targets=h.native_targets())
    h.assert_sqnr(found[0], model.compute(**data)[0], 35)


@h.case
def a_row_does_not_depend_on_its_batch():
    weight = h.normal(WIDTH, WIDTH)
    text = f"func.func @main(%x: {ROWS}) -> {ROWS} {{ {linear('y', '%x', weight)}\n"
    text += f"return %y : {ROWS} }}"
    h.qopt("quantize", h.model_file(text), "--dynamic", "--strict", "-o", "int8.mlir")
    # The rows lie along axis 1, so that they are certain to meet in one kernel.
    rows = h.normal(1, 3, WIDTH) * np.float32([1, 100, 0])[:, None]
    together = h.run_exactly("int8.mlir", rows)
    h.assert_same(h.run("int8.mlir", rows[:, :1]), together[:, :1])
    h.assert_sqnr(together[:, 0], rows[:, 0] @ weight, 35)
    assert not together[:, 2].any()


@h.case
def a_batch_whose_rows_meet_is_not_cut():
    text = """
    func.func @main(%x: tensor<?x4xf32>) -> tensor<?x8xf32> {
      %y = qopt.reshape %x to [-1, 8] : tensor<?x4xf32> to tensor<?x8xf32>
      return %y : tensor<?x8xf32>
    }"""
    rows = h.normal(6, 4)
    h.assert_same(h.run(text, rows), rows.reshape(3, 8))


@h.case
def convolutions_get_a_scale_for_each_sample():
    h.qopt("quantize", h.FASHION / "model.mlir", "--dynamic", "--strict", "-o", "int8.mlir")
    with np.load(h.FASHION / "expected.npz") as expected:
        h.assert_sqnr(h.run_exactly("int8.mlir", expected["image"]), expected["logits"], 28)


@h.case
def an_embedding_table_keeps_a_scale_for_each_row():
    table = h.normal(50, WIDTH) * np.logspace(-3, 3, 50, dtype=np.float32)[:, None]
    text = f"""
    func.func @main(%ids: tensor<?x?xi64>) -> {ROWS} {{
      %table = qopt.constant {h.dense(table)}
      %y = qopt.gather %table, %ids axis 0 : ({h.tensor(table)}, tensor<?x?xi64>) -> {ROWS}
      return %y : {ROWS}
    }}"""
    ids = np.int64([[0, 49, -2, 7]])
    model = h.quantize(text, ids)
    assert f"50x{WIDTH}xf32" not in h.opt(model, "--qopt-fuse")
    for found, expected in zip(h.run_exactly(model, ids)[0], table[ids[0]], strict=True):
        h.assert_sqnr(found, expected, 38)
    for flags in [[], ["--reference"]]:
        data = h.data_file(np.int64([[50]]))
        h.fails("run", model, "--data", data, "-o", "out.npz", *flags, saying="out of range")


h.main()
