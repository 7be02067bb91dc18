# RUN: %python %s %t
"""`compare` scores a model as NumPy does, and blames the layer that is at fault."""

import functools
from pathlib import Path

import graphs
import harness as h
import numpy as np
import planted as p
from graphs import Graph


def by_name(report):
    return {layer["name"]: layer for layer in report["layers"]}


@h.case
def the_summary_is_what_numpy_finds():
    model, data = p.chain(p.make_weights(10)), p.samples(200)
    quantized = h.quantize(model, data, "--recipe", graphs.recipe(p.COARSE))
    before, after = h.run(model, data), h.run(quantized, data)
    labels = np.where(np.arange(200) % 5, before.argmax(1), after.argmax(1))
    np.save("labels.npy", labels)
    report = p.compare(model, quantized, data, "--labels", "labels.npy")

    was, now = before.argmax(1) == labels, after.argmax(1) == labels
    won, lost = np.sum(now & ~was) + 0.5, np.sum(was & ~now) + 0.5
    assert min(won, lost) > 1, "the models must differ both ways"
    radius = 1.96 * np.sqrt(won + lost - (won - lost) ** 2 / 202)
    accuracy = report["accuracy"]
    np.testing.assert_allclose(
        [report["sqnr_db"], report["top1_agreement"], accuracy["float"], accuracy["quantized"]],
        [
            h.sqnr(after, before),
            np.mean(before.argmax(1) == after.argmax(1)),
            was.mean(),
            now.mean(),
        ],
    )
    np.testing.assert_allclose(accuracy["interval"], (won - lost + [-radius, radius]) / 202)

    text = h.qopt("compare", model, quantized, "--data", data, "--labels", "labels.npy").stdout
    assert f"{report['sqnr_db']:.1f} dB" in text and f"{now.mean():.2%} quantized" in text, text
    assert text.partition("clipped\n")[2].startswith("fc9 "), text


@h.case
def planted_weights_rank_first_and_later_layers_only_inherit():
    weights = p.make_weights(30)
    p.plant_weight_outliers(weights, 11)
    model, data = p.chain(weights), p.samples()
    report = p.compare(model, h.quantize(model, data, "--no-repair", suffix=".mlirbc"), data)
    worst, layers = report["layers"][0], by_name(report)
    assert worst["name"] == "fc11" and worst["weight_share"] > 0.9, worst
    assert abs(worst["sqnr_alone_db"] - report["sqnr_db"]) < 2
    assert layers["fc12"]["sqnr_so_far_db"] < 15 < 30 < layers["fc12"]["sqnr_alone_db"]
    assert layers["fc10"]["sqnr_so_far_db"] > 25 and not report["warnings"]


@h.case
def an_outlier_that_hides_in_its_own_tensor_ranks_first():
    weights = p.make_weights(16)
    p.plant_activation_outlier(weights, 5)
    model, data = p.chain(weights), p.samples()
    recipe = graphs.recipe("repair: false\nrefine: {balance_channels: false}")
    worst = p.compare(model, h.quantize(model, data, "--recipe", recipe), data)["layers"][0]
    assert worst["name"] == "fc5" and worst["share"] - worst["weight_share"] > 0.9, worst
    assert worst["sqnr_so_far_db"] > worst["sqnr_alone_db"] + 10, worst


@h.case
def what_a_layer_causes_is_what_quantizing_only_it_costs():
    model, data = p.chain(p.make_weights(3)), p.samples(24)
    first = by_name(p.compare(model, h.quantize(model, data), data))["fc0"]
    others = "rules: [{match: {name: 'fc[12]'}, quantize: false}]"
    alone = h.quantize(model, data, "--recipe", graphs.recipe(others))
    assert abs(first["sqnr_alone_db"] - h.sqnr(h.run(alone, data), h.run(model, data))) < 0.5

    middle = graphs.recipe("rules: [{match: {name: fc1}, quantize: false}]")
    report = p.compare(model, h.quantize(model, data, "--recipe", middle), data)
    assert set(by_name(report)) == {"fc0", "fc2"}, "a float layer causes nothing"


@h.case
def one_bad_sample_in_many_is_found():
    model, x = p.chain(p.make_weights(2)), np.abs(h.normal(1000, p.WIDTH))
    quantized = h.quantize(model, x)
    x[501] *= 30
    report = p.compare(model, quantized, h.data_file(x))
    assert report["sqnr_db"] < 10 and report["surveyed_runs"] < 500
    assert min(layer["sqnr_alone_db"] for layer in report["layers"]) < report["sqnr_db"] + 1


@h.case
def clipped_values_are_counted():
    model, x = p.chain([np.eye(p.WIDTH) / 100]), h.normal(40, p.WIDTH)
    fixed = graphs.recipe("activations: {scale: 0.01, zero_point: 100}")
    data = h.data_file(x)
    (layer,) = p.compare(model, h.quantize(model, data, "--recipe", fixed), data)["layers"]
    np.testing.assert_allclose(layer["clipped"], np.mean((x < -1.005) | (x > 1.555)))


@h.case
def weights_that_smoothing_shrank_keep_their_error():
    # One loud channel, in rare tokens. The weights of all others shrink to a code or so.
    data = h.normal(32, 8, 64)
    data[:, :, 0] = 0
    data[0, 0, 0] = 100
    for is_read_twice in False, True:
        g = Graph()
        x = g.input(1, 8, 64)
        norm = g.emit(f"layer_norm {x.name} {{epsilon = 1.0e-5 : f32}} :", x.shape)
        norm = g.apply("add", g.apply("mul", norm, np.r_[40, np.ones(63)]), h.normal(64) / 9)
        y = g.op("matmul", [norm, g.constant(h.normal(64, 64))], x.shape)
        model = h.model_file(g.text(g.apply("add", y, norm) if is_read_twice else y))
        samples = h.data_file(np.float32(data))
        quantized = h.quantize(
            model, samples, "--recipe", graphs.recipe("weights: {range: [-7, 7]}")
        )
        report = p.compare(model, quantized, samples)
        assert not report["warnings"], report
        assert abs(report["layers"][0]["sqnr_alone_db"] - report["sqnr_db"]) < 0.5, report


@h.case
def rescaled_channels_are_not_taken_for_error():
    weights, data = p.make_weights(12), p.samples()
    model = p.chain(weights)
    for layer in 2, 3, 6:
        gains = h.generator().uniform(2, 6, p.WIDTH)
        weights[layer], weights[layer + 1] = (
            weights[layer] * gains,
            weights[layer + 1] / gains[:, None],
        )
    quantized = h.quantize(p.chain(weights), data, "--recipe", graphs.recipe(p.COARSE))
    report = p.compare(model, quantized, data)
    assert report["layers"][0]["name"] == "fc9" and not report["warnings"], report
    assert all(by_name(report)[f"fc{n}"]["sqnr_so_far_db"] > 25 for n in range(9))


@h.case
def a_shared_scale_rounds_once_and_dynamic_scales_count_for_their_reader():
    g = Graph()
    x = g.pool("max", g.conv(g.input(1, 4, 4, 8), name="conv"), name="pool")
    x = g.linear(g.softmax(g.linear(g.reshape(x, 4, 8), name="scores")), name="mix")
    model, data = h.model_file(g.text(x)), h.data_file(h.normal(32, 4, 4, 8))
    report = p.compare(model, h.quantize(model, data), data)
    assert set(by_name(report)) == {"conv", "scores", "mix"}
    assert by_name(report)["mix"]["share"] > by_name(report)["mix"]["weight_share"]
    total = sum(10 ** (-layer["sqnr_alone_db"] / 10) for layer in report["layers"])
    assert abs(-10 * np.log10(total) - report["sqnr_db"]) < 1.5, report


@h.case
def samples_may_differ_in_shape():
    text = p.chain(p.make_weights(3)).read_text().replace("<1x24x", "<1x?x24x")
    model = h.model_file(text)
    Path("data").mkdir()
    for length in 3, 8:
        np.save(f"data/{length}.npy", h.normal(1, length, p.WIDTH))
    coarse = graphs.recipe(p.COARSE.replace("fc9", "fc1"))
    quantized = h.quantize(model, "data", "--recipe", coarse, "--dynamic")
    report = p.compare(model, quantized, "data")
    assert report["layers"][0]["name"] == "fc1" and not report["warnings"], report


@h.case
def an_onnx_file_ranks_as_its_mlir_does():
    model, data = (
        h.FASHION / "model.mlir",
        h.data_file(np.load(h.FASHION / "test.npz")["image"][:8]),
    )
    quantized = h.quantize(model, data)
    h.qopt("export", quantized, "-o", "q.onnx")
    ours, theirs = (p.compare(model, each, data) for each in (quantized, "q.onnx"))
    assert not theirs["warnings"], theirs["warnings"]
    # The file also rounds before each residual add, which concerns the other layers.
    for name in "stem/conv", "block1/conv1", "block3/shortcut", "head/classifier":
        levels = [by_name(report)[name]["sqnr_alone_db"] for report in (ours, theirs)]
        assert abs(levels[0] - levels[1]) < 0.5, name


@h.case
def what_cannot_be_ranked_is_said():
    weights, data = p.make_weights(2), p.samples(4)
    model = p.chain(weights)
    quantized = h.quantize(model, data)
    renamed = p.chain(weights, ["a", "fc1"])
    assert "the weights of 1 op(s)" in p.compare(renamed, quantized, data)["warnings"]
    assert "float model comes first" in p.compare(quantized, model, data)["warnings"]
    fused = p.compare(model, h.model_file(h.opt(quantized, "--qopt-fuse")), data)
    assert "fused" in fused["warnings"] and fused["sqnr_db"] > 30 and not fused["layers"]
    deeper = p.chain([*weights, -np.eye(p.WIDTH)])
    assert "misses part of the error" in p.compare(deeper, quantized, data)["warnings"]


@h.case
def runs_that_give_only_nan_do_not_count():
    g = Graph()
    model, x = h.model_file(g.text(g.linear(g.input(1, 8), 3))), h.normal(6, 8)
    quantized = h.quantize(model, x)
    good = h.qopt("compare", model, quantized, "--data", h.data_file(x[:2]))
    x[2:] = np.nan
    mixed = h.qopt("compare", model, quantized, "--data", h.data_file(x))
    assert mixed.stdout == good.stdout and "left out 4 of 6 runs" in mixed.stderr
    h.fails("compare", model, quantized, "--data", h.data_file(x[2:]), saying="gives only NaN")


@h.case
def bad_input_writes_nothing():
    model, data = p.chain(p.make_weights(1)), p.samples(4)
    fails = functools.partial(h.fails, "compare", model, "--html", "out.html", "--data", data)
    for labels, message in [
        ([0] * 3, "found 3 labels, but the data has 4"),
        ([0] * 5, "found 5 labels, but the data has 4"),
        ([0, 0, 0, 24], "found the label 24, but the model has 24 classes"),
        ([0, 0, 0, -1], "classes count from 0"),
        ([0.5] * 4, "labels are class numbers"),
    ]:
        np.save("labels.npy", labels)
        fails(model, "--labels", "labels.npy", saying=message)
    g = Graph()
    fails(h.model_file(g.text(g.linear(g.input(1, p.WIDTH), 3))), saying="is float32 1x3 in the")
    fails(saying="QUANTIZED is required", status=2)
    assert not Path("out.html").exists()


h.main()
