# RUN: %python %s %t
"""Compiled fake quantization, against vectors recorded from PyTorch."""

import itertools
import json

import harness as h
import numpy as np

BUFFERS = ("min", "max", "scale", "zero_point")


def load(name):
    return json.loads((h.ROOT / "test" / "golden" / name).read_text())["cases"]


def model(spec, shape, form="", attributes="", observer=""):
    return f"""
    qopt.observer @o {spec} {observer}
    !t = tensor<{shape}xf32>
    func.func @main(%x: !t {{qopt.name = "x"}}) -> (!t {{qopt.name = "y"}}) {{
      %y = qopt.fake_quant {form} %x, @o {attributes} : !t
      return %y : !t
    }}"""


def run_steps(text, steps):
    """Runs all steps through one compiled module; the flags are among its inputs."""
    step = h.opt(text, "--qopt-expand-fake-quant", "--qopt-differentiate=outputs=0")
    data = {name: np.stack([each[name] for each in steps]) for name in steps[0]}
    results = h.run_named(step, data)
    h.assert_same(list(h.run_named(step, data, "--reference").values()), list(results.values()))
    return {name: array.reshape(len(steps), -1) for name, array in results.items()}


def inputs(step, buffers, observing, quantizing):
    return {
        "x": np.float32(step["x"]),
        "grad_y": np.float32(step["grad_y"]),
        "o.observer_enabled": np.bool_(observing),
        "o.fake_quant_enabled": np.bool_(quantizing),
        **{f"o.{name}": np.float32(buffers[name]).ravel() for name in BUFFERS},
    }


def unobserved(channels):
    values = (np.inf, -np.inf, 1, 0)
    return {name: [value] * channels for name, value in zip(BUFFERS, values, strict=True)}


def spec_of(case):
    arguments, fields = case["args"], []
    if arguments["dtype"] == "quint8":
        fields.append("u8<0:127>" if arguments.get("reduce_range") else "u8")
    else:
        fields += [f"i8<{arguments['quant_min']}:127>", "scheme = symmetric"]
    if "ch_axis" in arguments:
        fields.append("axis = 0")
    if "MovingAverage" in case["observer"]:
        fields.append("method = moving_average")
    return f"#qopt.spec<{', '.join(fields)}>"


@h.case
def all_four_settings_of_the_flags_match_pytorch():
    for spec, cases in itertools.groupby(load("fake_quant.json"), spec_of):
        channels = 2 if "axis" in spec else 1
        steps, expected = [], []
        for case in cases:
            buffers = unobserved(channels)
            for step in itertools.takewhile(lambda step: "error" not in step, case["steps"]):
                flags = step["observer_enabled"], step["fake_quant_enabled"]
                steps.append(inputs(step, buffers, *flags))
                buffers = step if step["min"] != [] else buffers
                expected.append(step | {f"o.{name}": buffers[name] for name in BUFFERS})
        assert len({(s["observer_enabled"], s["fake_quant_enabled"]) for s in expected}) == 4
        found = run_steps(model(spec, "2x6"), steps)
        for name in ("y", "grad_x", *(f"o.{name}" for name in BUFFERS)):
            want = [np.float32(step[name]).ravel() for step in expected]
            np.testing.assert_array_equal(found[name], want, f"{name} of {spec}")


@h.case
def the_learnable_form_matches_pytorch():
    def kind(case):
        return len(case["scale"]), case["use_grad_scaling"]

    for (channels, scaled), cases in itertools.groupby(
        sorted(load("learnable.json"), key=kind), kind
    ):
        cases = list(cases)
        spec = f"#qopt.spec<u8<0:15>{', axis = 0' if channels > 1 else ''}>"
        text = model(spec, "2x5", "learnable", "{scaled_gradient}" if scaled else "")
        found = run_steps(text, [inputs(c, unobserved(channels) | c, 0, 1) for c in cases])
        for name in ("y", "grad_x"):
            np.testing.assert_array_equal(found[name], [np.float32(c[name]).ravel() for c in cases])
        # Sums of ten terms below 32, in another order.
        for name in ("scale", "zero_point"):
            want = [case[f"grad_{name}"] for case in cases]
            np.testing.assert_allclose(found[f"grad_o.{name}"], want, 0, 2e-5)


@h.case
def a_batch_that_is_not_finite_is_not_observed():
    buffers = {"min": 0, "max": 7.5, "scale": 0.5, "zero_point": 0}
    steps = [inputs({"x": [9, x], "grad_y": [1, 1]}, buffers, 1, 1) for x in (np.inf, np.nan)]
    found = run_steps(model("#qopt.spec<u8<0:15>>", "2"), steps)
    np.testing.assert_array_equal(found["o.max"], [[7.5], [7.5]])
    np.testing.assert_array_equal(found["y"], [[7.5, 7.5], [7.5, np.nan]])


@h.case
def before_any_observation_the_scale_is_one_and_only_conversion_refuses():
    text = model("#qopt.spec<i8, axis = 0>", "2x2")
    x = np.float32([[0.5, 1.5], [-2.6, 200]])
    h.assert_same(h.run_exactly(text, x), np.float32([[0, 2], [-3, 127]]))
    h.fails(h.model_file(text), "--qopt-convert", saying="@o, for input 'x', saw no data")
    h.fails(h.model_file(text), "--qopt-calibrate", saying="already fake-quantized")


@h.case
def a_model_runs_with_the_grids_that_conversion_gives_it():
    x = h.normal(3, 8)
    for spec, observer in [
        ("#qopt.spec<u8<0:15>>", "range [-1.0] to [2.0]"),
        ("#qopt.fixed<i8, scale = 0.125, zero_point = 3>", ""),
        ("#qopt.dynamic<u8, axes = [1]>", ""),
    ]:
        text = model(spec, "?x8", observer=observer)
        found = h.run_exactly(text, x)
        assert (found != x).any()
        np.testing.assert_array_equal(found, h.run(h.opt(text, "--qopt-convert"), x, "--reference"))


h.main()
