# RUN: %python %s %t
"""Convolutions, matrix products and pools, in every layout."""

import harness as h
import numpy as np
from Inputs.spelling import Model, prepared_ops, windows

MULTIPLY_ADD = "%p = arith.mulf %x0, %x1 : f32\n%r0 = arith.addf %out0, %p : f32"
SIZES = {"n": 2, "g": 2, "c": 3, "f": 4, "m": 2, "h": 9, "w": 8, "y": 3, "x": 2}


def random(layout):
    return h.normal(*(SIZES[axis] for axis in layout))


def slide(x, layout, strides, dilations=(1, 1)):
    """The windows of an image, and their einsum subscripts."""
    others = layout.replace("h", "").replace("w", "")
    image = np.einsum(f"{layout}->{others}hw", x)
    return windows(image, (SIZES["y"], SIZES["x"]), strides, dilations), others + "hwyx"


@h.case
def named_convolutions():
    for name, image, weight, output in [
        ("conv_2d_nchw_fchw", "nchw", "fcyx", "nfhw"),
        ("conv_2d_nhwc_hwcf", "nhwc", "yxcf", "nhwf"),
        ("conv_2d_nhwc_fhwc", "nhwc", "fyxc", "nhwf"),
        ("conv_2d_ngchw_gfchw", "ngchw", "gfcyx", "ngfhw"),
        ("conv_2d_ngchw_fgchw", "ngchw", "fgcyx", "ngfhw"),
        ("conv_2d_nhwgc_gfhwc", "nhwgc", "gfyxc", "nhwgf"),
        ("depthwise_conv_2d_nchw_chw", "nchw", "cyx", "nchw"),
        ("depthwise_conv_2d_nhwc_hwcm", "nhwc", "yxcm", "nhwcm"),
    ]:
        m = Model()
        x, w = m.input(random(image)), m.constant(random(weight))
        taps, subscripts = slide(x.array, image, (2, 1), (1, 3))
        y = np.einsum(f"{subscripts},{weight}->{output}", taps, w.array)
        m.check(m.named(name, [x, w], m.fill(0, y), y, (2, 1), (1, 3)), ops="conv")


@h.case
def generic_convolution_with_the_weight_first_that_stops_early():
    m = Model()
    x, w = m.input(h.normal(3, 11)), m.constant(h.normal(2, 3, 4))
    y = np.stack([np.einsum("kcf,ck->f", w.array, x.array[:, 2 * i :][:, :2]) for i in range(4)])
    result = m.generic("k c f, c k+i*2 -> i f", [w, x], MULTIPLY_ADD, y, [m.fill(0, y)])
    m.check(result, ops="conv slice")


@h.case
def grouped_convolution_keeps_its_padding_and_bias():
    m = Model(batch=5)
    x, w, b = m.input(h.normal(5, 6, 4, 4)), h.normal(2, 4, 3, 3, 3), m.constant(h.normal(8))
    split = [[0], [1, 2], [3], [4]]
    x = m.expand(m.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), split, (5, 2, 3, 6, 6))
    bias = m.generic("c -> a c d e", [b], "", np.tile(b.array[:, None, None], (5, 1, 4, 4)))
    bias = m.expand(bias, split, (5, 2, 4, 4, 4))
    y = np.einsum("ngchwyx,gfcyx->ngfhw", windows(x.array, (3, 3), (1, 1)), w) + bias.array
    y = m.collapse(m.named("conv_2d_ngchw_gfchw", [x, m.constant(w)], bias, y, (1, 1)), split)
    m.check(y)
    assert prepared_ops(m.text(y)) == ["transpose", "conv", "transpose"]


@h.case
def transposed_convolution_is_a_convolution_of_a_spread_input():
    for background, ops in [(0, "conv"), (1, "gather gather select conv")]:
        m = Model()
        x, w = m.input(h.normal(1, 2, 3, 3)), m.constant(h.normal(4, 2, 3, 3))
        spread = np.full((1, 2, 8, 9), background, np.float32)
        dest = m.fill(background, spread)
        spread[:, :, 1:6:2, 2:9:3] = x.array
        place = "[0, 0, 1, 2] [1, 2, 3, 3] [1, 1, 2, 3]"
        x = m.op(f"tensor.insert_slice {x} into {dest}{place} : {x.type} into $", spread)
        y = np.einsum("nchwyx,fcyx->nfhw", windows(spread, (3, 3), (1, 1)), w.array)
        m.check(m.named("conv_2d_nchw_fchw", [x, w], m.fill(0, y), y, (1, 1)), ops=ops)


@h.case
def matrix_products():
    for name, formula in [
        ("matmul", "hc,cf->hf"),
        ("batch_matmul", "nhc,ncf->nhf"),
        ("matvec", "hc,c->h"),
        ("vecmat", "c,cf->f"),
        ("batch_reduce_matmul", "nhc,ncf->hf"),
        (None, "chn,fnc->fhn"),
        (None, "hcwx,xfc->wfh"),
    ]:
        m = Model()
        a, b = (m.input(random(layout)) for layout in formula.split("->")[0].split(","))
        y = np.einsum(formula, a.array, b.array)
        maps = " ".join(formula).replace("- >", "->")
        outs = m.fill(0, y)
        if name:
            m.check(m.named(name, [a, b], outs, y), ops="matmul")
        else:
            m.check(m.generic(maps, [a, b], MULTIPLY_ADD, y, [outs]), ops="matmul")


@h.case
def a_product_that_is_not_summed_is_no_matmul():
    m = Model()
    a, b = m.input(h.normal(2, 3)), m.input(h.normal(3, 4))
    y = (a.array[:, :, None] * b.array).max(1)
    body = MULTIPLY_ADD.replace("addf", "maximumf")
    m.check(m.generic("i k, k j -> i j", [a, b], body, y, [m.fill(-np.inf, y)]), ops="mul reduce")


@h.case
def outs_may_hold_an_accumulator():
    m = Model()
    a, b, c = m.input(h.normal(2, 3)), m.constant(h.normal(3, 4)), m.input(h.normal(2, 4))
    m.check(m.named("matmul", [a, b], c, a.array @ b.array + c.array), ops="matmul add")


@h.case
def a_weight_repeated_for_each_batch_is_stored_once():
    m = Model()
    x, w = m.input(h.normal(5, 2, 3)), m.constant(h.normal(3, 4))
    w = m.generic("b c -> a b c", [w], "", np.tile(w.array, (5, 1, 1)))
    y = x.array @ w.array
    y = m.named("batch_matmul", [x, w], m.fill(0, y), y)
    m.check(y, ops="matmul")
    assert "5x3x4" not in h.opt(m.text(y), "--qopt-prepare")


@h.case
def pools():
    for name, layout, reduce, start, ops in [
        ("pooling_nchw_max", "nchw", np.max, -np.inf, "pool"),
        ("pooling_nhwc_max", "nhwc", np.max, np.finfo(np.float32).min, "pool"),
        ("pooling_nhwc_max", "nhwc", np.max, 1.5, "pool max"),
        ("pooling_nhwc_min", "nhwc", np.min, np.inf, "pool"),
        ("pooling_nchw_sum", "nchw", np.sum, 0, "pool"),
    ]:
        m = Model()
        x = m.input(random(layout))
        y = reduce(slide(x.array, layout, (2, 3))[0], (-2, -1), initial=start)
        y = np.einsum(f"nchw->{layout}", y)
        window = m.empty(random("yx"))
        m.check(m.named(name, [x, window], m.fill(start, y), y, (2, 3)), ops=ops)


@h.case
def only_the_lowest_float_is_a_max_pools_own_padding():
    for value, ops in [(-np.inf, "pool"), (0.0, "pad pool")]:
        m = Model()
        x = m.pad(m.input(-abs(random("nchw"))), [(0, 0), (0, 0), (1, 1), (1, 0)], value)
        y = slide(x.array, "nchw", (2, 2))[0].max((-2, -1))
        ins = [x, m.empty(random("yx"))]
        m.check(m.named("pooling_nchw_max", ins, m.fill(-np.inf, y), y, (2, 2)), ops=ops)


@h.case
def a_small_convolution_of_integers_takes_the_general_rule():
    m = Model()
    x, w = m.input(np.int32(9 * random("nchw"))), m.constant(np.int32(9 * random("fcyx")))
    y = np.einsum("nchwyx,fcyx->nfhw", windows(x.array, (3, 2), (1, 1)), w.array)
    y = m.named("conv_2d_nchw_fchw", [x, w], m.fill(0, y), y, (1, 1))
    m.check(y)


h.main()
