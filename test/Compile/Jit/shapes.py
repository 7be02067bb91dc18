# RUN: %python %s %t
from pathlib import Path

import harness as h
import numpy as np
from graph import arrays, convolve, windows

MODEL = """func.func @main(%x: tensor<?x4xf32>) -> tensor<1x4xf32> {
  %pairs = qopt.reshape %x to [-1, 2, 4] : tensor<?x4xf32> to tensor<?x2x4xf32> loc("pairs")
  %sum = qopt.reduce max %pairs over [0, 1] : (tensor<?x2x4xf32>) -> tensor<1x1x4xf32>
  %y = qopt.reshape %sum to [1, 4] : tensor<1x1x4xf32> to tensor<1x4xf32>
  return %y : tensor<1x4xf32>
}"""


def save_runs(lengths):
    Path("runs").mkdir()
    runs = [h.normal(length, 4) for length in lengths]
    for number, x in enumerate(runs):
        np.save(f"runs/{number}.npy", x)
    return runs


@h.case
def many_shapes_are_compiled_twice():
    runs = save_runs([2, 4, 6, 2, 40, 8])
    flags = ["--data", "runs", "-o", "y.npy", "--mlir-print-ir-after=qopt-legalize"]
    assert h.qopt("run", h.model_file(MODEL), *flags).stderr.count("IR Dump") == 2
    h.assert_same(np.load("y.npy").reshape(-1, 4), np.stack([x.max(0) for x in runs]))


@h.case
def a_later_shape_that_does_not_fit_is_named():
    save_runs([2, 4, 5])
    h.fails("run", h.model_file(MODEL), "--data", "runs", "-o", "y.npy", saying="reshape 5x4")


def slide(op, side, window):
    """A model in which `op` keeps the size of a square image of 8 channels."""
    sliding = arrays(strides=[1, 1], dilations=[1, 1], padding=[window // 2] * 4)
    weights = f"tensor<8x{window}x{window}x1xf32>"
    ops = {
        "pool": f"qopt.pool max %x {{{arrays(window=[window] * 2)}, {sliding}}} : (!t) -> !t",
        "conv": f"qopt.conv %x, %w {{groups = 8, {sliding}}} : (!t, {weights}) -> !t",
    }
    return f"""!t = tensor<1x{side}x{side}x8xf32>
    func.func @main(%x: !t) -> !t {{
      %w = qopt.constant dense<0.5> : {weights}
      %y = {ops[op]}
      return %y : !t
    }}"""


@h.case
def nothing_that_is_compiled_grows_with_the_image():
    for op, window in ("pool", 13), ("conv", 31):
        small, large = (
            len(h.opt(slide(op, side, window), "--qopt-compile")) for side in (80, 1280)
        )
        assert large < 1.1 * small, (op, small, large)


@h.case
def large_windows_give_numpys_values():
    x = np.round(h.normal(1, 43, 43, 8) * 8)
    steps = [1, 1], [1, 1]
    pooled = windows(x, [13, 13], *steps, [6] * 4, -np.inf).max((-1, -2))
    np.testing.assert_array_equal(h.run_exactly(slide("pool", 43, 13), x), pooled)
    summed = convolve(x, np.full((8, 31, 31, 1), 0.5), *steps, [15] * 4, groups=8)
    np.testing.assert_array_equal(h.run_exactly(slide("conv", 43, 31), x), summed)


h.main()
