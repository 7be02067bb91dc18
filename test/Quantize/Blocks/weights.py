# REQUIRES: onnx
# RUN: %python %s %t
"""What --weights and the recipe's blocks make of a model."""

import json
import re
from pathlib import Path

import harness as h
import numpy as np
from decoders import CARRY, Builder, Decoder


def linear(weight, bias=None):
    b = Builder()
    product = b.MatMul(b.input("x", ["rows", len(weight)]), weight, name="layer")
    b.output("y", product if bias is None else b.Add(product, bias))
    return b.save()


def quantize(model, *flags, recipe=None, suffix=".mlirbc"):
    """The path of the result, and the finished process."""
    path = h.fresh_path(suffix)
    if recipe:
        Path("recipe.yaml").write_text(f"version: 1\n{recipe}")
        flags = (*flags, "--recipe", "recipe.yaml")
    return path, h.qopt("quantize", model, "-o", path, *flags)


def describe_weights(model):
    rows = json.loads(h.qopt("explain", model, "--json").stdout)["ops"]
    return {row["name"]: row["repair_reason"] for row in rows if row["op"].startswith("block_")}


@h.case
def sizes_and_errors_follow_the_bits():
    weight, bias, x = h.normal(512, 300), h.normal(300), h.normal(20, 512)
    for name, bits, decibels in ("int8", 8.25, 40), ("int4", 4.5, 21):
        path, done = quantize(linear(weight, bias), "--weights", name)
        assert "multiply-adds in int8: 100.0%" in done.stdout
        assert path.stat().st_size < weight.size * bits / 8 + 4500
        h.assert_sqnr(h.run_exactly(path, x), x @ weight + bias, decibels)


@h.case
def text_has_the_sub_channel_type_and_gives_the_same_bytes():
    weight, x = h.normal(70, 5), h.normal(3, 70)
    text, binary = (
        quantize(linear(weight), "--weights", "int4", suffix=suffix)[0]
        for suffix in (".mlir", ".mlirbc")
    )
    assert "tensor<5x96x!quant.uniform<u4:bf16:{0:1, 1:32}" in text.read_text()
    h.assert_same(h.run_exactly(text, x), h.run(binary, x))
    h.assert_sqnr(h.run(text, x), x @ weight, 17)


@h.case
def a_huge_channel_spoils_nothing_else():
    weight, x = h.normal(256, 64), h.normal(300, 256)
    x[:, 7] *= 1000
    weight[7] /= 1000
    for flags, decibels in ([], 28), (["--data", h.data_file(x)], 38):
        path, _ = quantize(linear(weight), "--weights", "int8", *flags)
        h.assert_sqnr(h.run(path, x), x @ weight, decibels)


@h.case
def data_improves_the_rounding_on_new_data():
    mixing = h.normal(24, 2304)
    weight = h.normal(2304, 40)
    seen, unseen = (h.normal(n, 24) @ mixing + h.normal(n, 2304) / 2 for n in (4000, 50))
    data = h.data_file(seen.reshape(4, -1, 2304))
    plain, fitted, again = (
        quantize(linear(weight), "--weights", "int4", *flags)[0]
        for flags in ([], ["--data", data], ["--data", data, "--threads", 1])
    )
    before, after = (h.sqnr(h.run(path, unseen), unseen @ weight) for path in (plain, fitted))
    assert after > before + 6, (before, after)
    assert fitted.read_bytes() == again.read_bytes()


@h.case
def a_tied_table_is_stored_once_and_a_vocabulary_keeps_8_bits():
    decoder = Decoder(vocabulary=8192, layers=1)
    path, _ = quantize(decoder.save(), "--weights", "int4")
    h.qopt("compile", path, "-o", "libtied.so")
    h.qopt("export", path, "-o", "tied.onnx")
    for file, rest in (path, 30_000), ("tied.onnx", 90_000), ("libtied.so", 400_000):
        assert decoder.table.size < Path(file).stat().st_size < decoder.table.size * 1.04 + rest
    kinds = list(describe_weights(path).values())
    assert kinds.count("8-bit weights in blocks of 64") == 2
    assert kinds.count("4-bit weights in blocks of 32") == 4


@h.case
def rules_choose_bits_blocks_and_float():
    rules = """weights: {type: i4, block: 16}
rules:
  - {match: {name: 0.q}, weights: {type: i8}}
  - {match: {name: 0.k}, weights: {block: 64}}
  - {match: {name: 0.v}, quantize: false}"""
    path, done = quantize(Decoder().save(), recipe=rules)
    assert not done.stderr, done.stderr
    found = describe_weights(path)
    assert [found.get(name) for name in ("0.q", "0.k", "0.v", "1.q")] == [
        "8-bit weights in blocks of 16",
        "4-bit weights in blocks of 64",
        None,
        "4-bit weights in blocks of 16",
    ]


@h.case
def the_saved_recipe_gives_the_same_model():
    for bits in "int8", "int4":
        model = Decoder().save()
        first, _ = quantize(model, "--weights", bits, "--save-recipe", "saved.yaml")
        assert quantize(model, "--recipe", "saved.yaml")[0].read_bytes() == first.read_bytes()


@h.case
def the_check_and_compare_give_the_divergence_of_logits():
    decoder = Decoder()
    model, ids = decoder.save(), decoder.draw_ids(1, 40)
    data = h.data_file(ids)
    path, done = quantize(model, "--weights", "int4", "--data", data, *CARRY)
    assert "repaired" not in done.stdout and "present" not in done.stdout

    def log_softmax(x):
        return x - np.log(np.exp(x).sum(-1, keepdims=True))

    was, now = (log_softmax(np.float64(h.run(each, ids, *CARRY))) for each in (model, path))
    divergence = (np.exp(was) * (was - now)).sum(-1).mean()
    agreement = (was.argmax(-1) == now.argmax(-1)).mean()
    printed = re.search(r"KL divergence of 'logits': (\S+), .* of (\S+)%", done.stdout)
    np.testing.assert_allclose(np.float64(printed.groups()), [divergence, 100 * agreement], 1e-2)
    report = json.loads(h.qopt("compare", model, path, "--data", data, *CARRY, "--json").stdout)
    (output,) = report["outputs"]
    np.testing.assert_allclose(output["kl_divergence"], divergence, 1e-4)
    assert output["top1_agreement"] == agreement


@h.case
def a_poor_result_is_reported_and_left():
    weight, x = h.normal(64, 32), h.normal(500, 64)
    path, done = quantize(linear(weight), "--weights", "int4", "--data", h.data_file(x))
    assert "which is below 24 dB; repair leaves block-wise weights" in done.stderr
    assert describe_weights(path) == {"layer": "4-bit weights in blocks of 32"}


@h.case
def a_prompt_that_does_not_fit_the_cache_starts_a_new_stream():
    b = Builder()
    seen = b.Concat(b.input("past", [1, None, 32]), b.input("x", [1, None, 32]), axis=1)
    b.output("present", seen)
    b.output("y", b.MatMul(b.Mul(seen, b.input("mask", [1, None, 1])), h.normal(32, 8)))
    data = h.data_file({"x": h.normal(3, 5, 32), "mask": np.ones((3, 5, 1), np.float32)})
    _, done = quantize(b.save(), "--weights", "int8", "--data", data, "--carry", "present=past")
    assert "on 3 run(s)" in done.stdout


@h.case
def what_has_no_blocks_gets_dynamic_scales():
    b = Builder()
    image = b.Conv(b.input("x", [1, 3, 6, 6]), h.normal(4, 3, 3, 3))
    b.output("y", b.MatMul(b.Flatten(image), h.normal(64, 10)))
    model, x = b.save(), h.normal(1, 3, 6, 6)
    path, done = quantize(model, "--weights", "int8", "--strict")
    assert "multiply-adds in int8: 100.0%" in done.stdout
    h.assert_sqnr(h.run_exactly(path, x), h.run(model, x), 32)
    _, done = quantize(linear(h.normal(4, 4)), "--weights", "int4")
    assert "no weights get blocks" in done.stderr


@h.case
def mistakes_are_named():
    model, data = linear(h.normal(32, 4)), h.data_file(h.normal(4, 32))
    start = ["quantize", model, "-o", "out.mlir"]
    for recipe, phrase in [
        ("weights: {block: 48}", "a block has 16, 32, 64, 128 or 256"),
        ("weights: {type: i4, scheme: affine}", "take only a 'block'"),
        ("activations: {type: i4}", "only weights can have blocks"),
        ("cache: {type: i4}", "f32"),
    ]:
        Path("bad.yaml").write_text(f"version: 1\n{recipe}")
        h.fails(*start, "--recipe", "bad.yaml", saying=phrase)
    h.fails(*start, "--weights", "int4", "--data", data, "--min-sqnr", 30, saying="a budget")
    h.fails(*start, "--weights", "int3", saying="int8", status=2)
    path, _ = quantize(model, "--weights", "int4", suffix=".mlir")
    h.fails(path, "--qopt-lower-to-linalg", saying="no Linalg form for the block-wise")


h.main()
