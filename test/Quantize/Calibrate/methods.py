# RUN: %python %s %t
"""The range that each method gives, and what it may depend on."""

import itertools
import json
import re

import graphs
import harness as h
import numpy as np
from observed import calibrate, folder, model

METHODS = ["minmax", "percentile", "mse", "entropy"]
EACH_METHOD = [f"u8, method = {method}" for method in METHODS]


def find_ranges(specs, data, shape=(1, 100)):
    return graphs.ranges(calibrate(model(specs, shape), data=data).stdout)


@h.case
def minmax_gives_the_extremes():
    data = h.normal(7, 100)
    assert np.float32(find_ranges(["u8"], data)).tolist() == [[data.min(), data.max()]]


@h.case
def a_moving_average_starts_from_the_first_sample():
    data = np.float32([[-1, 2], [-101, 202]])
    found = find_ranges(["u8, method = moving_average"], data, (1, 2))
    np.testing.assert_allclose(found, [(-2, 4)], 1e-6)


@h.case
def each_channel_has_its_own_range():
    specs = ["u8, axis = 1", "u8, axis = 1, method = moving_average"]
    text = calibrate(model(specs, (1, 2)), data=np.float32([[1, -5], [101, -105]])).stdout
    extremes, average = graphs.observers(text).values()
    assert list(map(json.loads, re.findall(r"\[.*?\]", extremes))) == [[1, -105], [101, -5]]
    assert list(map(json.loads, re.findall(r"\[.*?\]", average))) == [[2, -6], [2, -6]]


@h.case
def a_percentile_cuts_both_tails():
    data = np.linspace(-8, 2, 100_000, dtype=np.float32).reshape(1, -1)
    specs = ["u8, method = percentile", "u8, method = percentile, percentile = 90.0"]
    np.testing.assert_allclose(find_ranges(specs, data, data.shape), [(-8, 2), (-7, 1)], 0.005)


@h.case
def one_outlier_in_a_million_is_clipped():
    data = h.normal(1, 1_000_000)
    data[0, 5] = 100
    minmax, percentile, _, entropy = find_ranges(EACH_METHOD, data, data.shape)
    assert minmax[1] == 100
    assert 3 < percentile[1] < 10 and 3 < entropy[1] < 10


def squared_error(data, low, high, steps=15):
    scale = (high - low) / steps
    zero_point = np.rint(-low / scale)
    return np.mean(
        ((np.clip(np.rint(data / scale) + zero_point, 0, steps) - zero_point) * scale - data) ** 2
    )


@h.case
def mse_is_near_the_best_on_heavy_tails_and_minmax_is_not():
    data = np.float32(h.generator().laplace(size=(1, 10_000)))
    fractions = np.linspace(0.2, 1, 33)
    best = min(
        squared_error(data, low * data.min(), high * data.max())
        for low, high in itertools.product(fractions, fractions)
    )
    mse, minmax = find_ranges(["u8<0:15>, method = mse", "u8<0:15>"], data, data.shape)
    assert squared_error(data, *mse) < 1.02 * best < squared_error(data, *minmax)


@h.case
def order_does_not_matter_even_across_magnitudes():
    ramp = np.linspace(0, 1, 100, dtype=np.float32).reshape(1, -1)
    orders = itertools.permutations([0 * ramp, 1e-30 * ramp, 1e6 * ramp])
    first, *others = (find_ranges(EACH_METHOD, np.concatenate(order)) for order in orders)
    assert all(other == first for other in others)
    assert all(9e5 < high <= 1e6 for _, high in first)


@h.case
def threads_and_files_do_not_matter():
    data = h.normal(4, 50_000)
    observed = model(EACH_METHOD, (1, 50_000))
    whole = calibrate(observed, data=data, threads=1).stdout
    assert len(graphs.ranges(whole)) == len(METHODS)
    assert calibrate(observed, data=folder(data[3:], data[:3]), threads=2).stdout == whole


GROUP = """
qopt.observer @group #qopt.spec<u8, method = METHOD>
func.func @main(%x: tensor<1x2xf32>, %y: tensor<1x2xf32>) -> (tensor<1x2xf32>, tensor<1x2xf32>) {
  %0 = qopt.observe %x, @group : tensor<1x2xf32>
  %1 = qopt.observe %y, @group : tensor<1x2xf32>
  return %0, %1 : tensor<1x2xf32>, tensor<1x2xf32>
}
"""
GROUP_DATA = [np.float32([[-1, 0], [-101, 0]]), np.float32([[0, 2], [0, 202]])]


@h.case
def a_group_sees_all_of_its_values():
    text = calibrate(GROUP.replace("METHOD", "minmax"), data=GROUP_DATA).stdout
    assert graphs.ranges(text) == [(-101, 202)]


@h.case
def a_group_holds_the_moving_average_of_each_value():
    text = calibrate(GROUP.replace("METHOD", "moving_average"), data=GROUP_DATA).stdout
    np.testing.assert_allclose(graphs.ranges(text), [(-2, 4)], 1e-6)


@h.case
def values_that_are_not_finite_are_counted_and_ignored():
    done = calibrate(model(EACH_METHOD, (1, 5)), data=np.float32([[1, 2, np.nan, np.inf, 3]]))
    highs = [high for _, high in graphs.ranges(done.stdout)]
    assert highs[0] == 3
    np.testing.assert_allclose(highs, [3] * len(METHODS), 0.02)
    assert "warning: calibration ignored 2 NaN or infinite values in input 'x'" in done.stderr


@h.case
def finite_values_give_no_warning():
    assert calibrate(model(["u8"], (1, 2)), data=np.float32([[-3e38, 3e38]])).stderr == ""


@h.case
def nothing_finite_is_an_error_that_names_the_tensor():
    done = calibrate(model(["u8"], (1, 2)), data=np.float32([[np.nan, -np.inf]]), status=1)
    assert "input 'x' holds only NaN and infinities" in done.stderr


@h.case
def a_channel_with_nothing_finite_is_an_error():
    done = calibrate(model(["u8, axis = 1"], (1, 2)), data=np.float32([[np.nan, 1]]), status=1)
    assert "input 'x' by 'minmax': a channel holds no finite value" in done.stderr


@h.case
def an_empty_tensor_leaves_the_observer_unchanged():
    observed = model([*EACH_METHOD, "u8, method = moving_average"], (1, "?"))
    data, empty = h.normal(1, 50), h.normal(1, 0)
    expected = calibrate(observed, data=data).stdout
    assert len(graphs.ranges(expected)) == len(METHODS) + 1
    assert calibrate(observed, data=folder(empty, data, empty)).stdout == expected


@h.case
def an_observer_that_saw_nothing_cannot_be_converted():
    text = calibrate(model(["u8"], (1, "?")), data=h.normal(1, 0)).stdout
    h.fails(h.model_file(text), "--qopt-convert", saying="@obs0, for input 'x', saw no data")


@h.case
def zeros_get_a_positive_scale():
    text = calibrate(model(EACH_METHOD, (1, 4)), data=np.zeros((2, 4), np.float32)).stdout
    outputs = h.run(h.opt(text, "--qopt-convert"), np.zeros((1, 4), np.float32))
    h.assert_same(outputs, [np.zeros((1, 4), np.float32)] * len(METHODS))


@h.case
def calibration_needs_data():
    done = calibrate(model(["u8"], (1, 2)), status=1)
    assert "calibration needs data" in done.stderr


h.main()
