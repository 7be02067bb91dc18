# RUN: env PYTHONPATH=%root/test/Support:%root/test/Import/Linalg %python %s %t
"""What exporters write in TOSA beyond f32, and the ops that go by way of Linalg."""

import harness as h
import numpy as np
from Inputs.spelling import assert_close


def check(x, body, expected):
    """`$x` and `$y` in the body are the types of %x and %y. Gives the model."""
    source, result = h.tensor(x), h.tensor(expected)
    body = body.replace("$x", source).replace("$y", result)
    model = f"func.func @main(%x: {source}) -> {result} {{\n{body}\nreturn %y : {result} }}"
    assert_close(h.run_exactly(model, x), expected)
    return model


def shape(name, sizes):
    values = f"dense<{sizes}> : tensor<{len(sizes)}xindex>"
    return f"%{name} = tosa.const_shape {{values = {values}}} : () -> !tosa.shape<{len(sizes)}>\n"


@h.case
def weights_may_be_halves():
    x, w = h.normal(4), np.float16(h.normal(4))
    values = f'dense<"0x{w.tobytes().hex()}"> : tensor<4xf16>'
    body = f"""%half = "tosa.const"() <{{values = {values}}}> : () -> tensor<4xf16>
               %w = tosa.cast %half : (tensor<4xf16>) -> $x
               %y = tosa.add %x, %w : ($x, $x) -> $y"""
    check(x, body, x + w)


@h.case
def doubles_are_narrowed_unless_they_are_returned():
    x = h.normal(4)
    body = """%c = "tosa.const"() <{values = dense<0.1> : tensor<1xf64>}> : () -> tensor<1xf64>
              %wide = tosa.cast %x : ($x) -> tensor<4xf64>
              %sum = tosa.add %wide, %c : (tensor<4xf64>, tensor<1xf64>) -> tensor<4xf64>
              """
    check(x, body + "%y = tosa.cast %sum : (tensor<4xf64>) -> $y", x + np.float32(0.1))
    model = f"func.func @main(%x: $x) -> tensor<4xf64> {{ {body} return %sum : tensor<4xf64> }}"
    assert "tosa.add" in h.opt(model.replace("$x", h.tensor(x)), "--qopt-prepare")


@h.case
def a_window_is_cut_to_end_with_its_input():
    x = h.normal(1, 6, 6, 1)
    for rows, sliced in [(5, False), (3, True)]:
        kept = x[:, :rows]
        padded = np.pad(kept, [(0, 0), (0, 0), (1, 0), (0, 0)], constant_values=-np.inf)
        y = np.lib.stride_tricks.sliding_window_view(padded[:, ::2], 3, 2)[:, :, ::2].max(-1)
        body = shape("start", [0] * 4) + shape("size", list(kept.shape))
        body += f"""%kept = tosa.slice %x, %start, %size
                      : ($x, !tosa.shape<4>, !tosa.shape<4>) -> {h.tensor(kept)}
                    %y = tosa.max_pool2d %kept {{kernel = array<i64: 1, 3>,
                      stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 1, 0>}}
                      : ({h.tensor(kept)}) -> $y"""
        prepared = h.opt(check(x, body, y), "--qopt-prepare")
        assert ("qopt.slice" in prepared) == sliced, prepared
        assert "padding = array<i64: 0, 1, 0, 1>" in prepared, prepared


@h.case
def resize_with_half_pixel_centers():
    x = h.normal(1, 3, 4, 2)
    bilinear = x
    for axis in (1, 2):
        size = x.shape[axis]
        places = np.arange(2 * size) / 2 - 0.25
        weights = np.float32([np.interp(places, range(size), row) for row in np.eye(size)])
        bilinear = np.moveaxis(np.tensordot(bilinear, weights, (axis, 0)), -1, axis)
    for mode, y in [("BILINEAR", bilinear), ("NEAREST_NEIGHBOR", x.repeat(2, 1).repeat(2, 2))]:
        body = shape("scale", [4, 2, 4, 2]) + shape("offset", [-1, -1]) + shape("border", [1, 1])
        body += f"""%y = tosa.resize %x, %scale, %offset, %border {{mode = {mode}}}
                    : ($x, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> $y"""
        check(x, body, y)


@h.case
def argmax_takes_the_first_of_equals_or_of_nans():
    x = np.float32([[1, 5, 5], [7, 0, 7], [9, np.nan, np.nan]])
    check(x, "%y = tosa.argmax %x {axis = 1 : i32} : ($x) -> $y", np.int32([1, 0, 1]))


@h.case
def gather_from_a_table_for_each_batch():
    x, indices = h.normal(2, 3, 4), np.int32([[2, 0], [1, 1]])
    body = f"""%i = "tosa.const"() <{{values = {h.dense(indices)}}}> : () -> {h.tensor(indices)}
               %y = tosa.gather %x, %i : ($x, {h.tensor(indices)}) -> $y"""
    check(x, body, np.take_along_axis(x, indices[:, :, None], 1))


@h.case
def old_syntax_and_missing_files_are_refused_with_advice():
    old = """func.func @main(%x: tensor<2xf32>) -> tensor<1x2xf32> {
      %y = tosa.reshape %x {new_shape = array<i64: 1, 2>} : (tensor<2xf32>) -> tensor<1x2xf32>
      return %y : tensor<1x2xf32> }"""
    h.fails("import", h.model_file(old), "-o", "out.mlir", saying="from before version 1.0")
    pointer = h.fresh_path(".mlir")
    pointer.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    h.fails("import", pointer, "-o", "out.mlir", saying="git lfs pull")


h.main()
