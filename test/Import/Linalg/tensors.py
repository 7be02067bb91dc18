# RUN: %python %s %t
"""The ops of `tensor` and `quant`, and Linalg's named ops that only move or map."""

import harness as h
import numpy as np
from Inputs.spelling import Model, typed


def insert(m, piece, dest, column):
    rows, columns = piece.array.shape
    result = dest.array.copy()
    result[:, column : column + columns] = piece.array
    place = f"[0, {column}] [{'%batch' if piece.symbolic else rows}, {columns}] [1, 1]"
    return m.op(f"tensor.insert_slice {piece} into {dest}{place} : {piece.type} into $", result)


@h.case
def insertions_that_fill_the_result_are_a_concat():
    for batch in [None, 7]:
        m = Model(batch)
        a, b = m.input(h.normal(7, 2)), m.input(h.normal(7, 3))
        m.check(insert(m, a, insert(m, b, m.empty(h.normal(7, 5)), 2), 0), ops="concat")


@h.case
def insertions_that_overlap_or_leave_a_gap_are_not():
    for width, column in [(5, 1), (6, 3)]:
        m = Model()
        a, b = m.input(h.normal(7, 2)), m.input(h.normal(7, 3))
        joined = insert(m, a, insert(m, b, m.fill(9, h.normal(7, width)), column), 0)
        m.check(joined, ops="pad gather select")


@h.case
def slices_may_step_and_drop_axes():
    m = Model()
    x = m.input(h.normal(3, 4, 7))
    text = f"tensor.extract_slice {x}[2, 0, 1] [1, 4, 3] [1, 1, 2] : {x.type} to $"
    m.check(m.op(text, x.array[2, :, 1::2]), ops="slice slice")


@h.case
def a_broadcast_that_is_merged_in_part():
    m = Model()
    x = m.input(h.normal(3))
    outs = typed(m.empty(h.normal(2, 3, 4)))
    text = f"linalg.broadcast ins({typed(x)}) outs({outs}) dimensions = [0, 2]"
    wide = m.op(text, np.tile(x.array[:, None], (2, 1, 4)))
    m.check(m.collapse(wide, [[0, 1], [2]]), m.collapse(wide, [[0], [1, 2]]))


@h.case
def named_ops():
    m = Model()
    x, y = m.input(h.normal(2, 3)), m.input(h.normal(2, 3))
    a, b, outs = x.array, y.array, typed(m.empty(x.array))
    transpose = f"linalg.transpose ins({typed(x)}) outs({typed(m.empty(a.T))}) permutation = [1, 0]"
    total = f"linalg.reduce {{ arith.addf }} ins({typed(x)}) outs({typed(m.fill(0, a[0]))})"
    softmax = f"linalg.softmax dimension(0) ins({typed(x)}) outs({outs}) -> $"
    m.check(
        m.op(transpose, a.T),
        m.op(f"{total} dimensions = [0]", a.sum(0)),
        m.op(f"linalg.map {{ arith.subf }} ins({typed(x, y)}) outs({outs})", a - b),
        m.op(softmax, np.exp(a) / np.exp(a).sum(0)),
        m.named("mul", [x, y], x, a * b),
        m.op(f"tensor.concat dim(1) {x}, {y} : ({x.type}, {y.type}) -> $", np.hstack([a, b])),
    )


@h.case
def padding_that_varies_is_named():
    m = Model()
    x = m.input(np.int64([1, 2]))
    body = "{ ^bb0(%i: index): %n = arith.index_cast %i : index to i64\n tensor.yield %n : i64 }"
    padded = m.op(f"tensor.pad {x} low[1] high[1] {body} : {x.type} to $", np.int64([0, 1, 2, 3]))
    m.refuses(padded, "tensor.pad")


@h.case
def upstream_casts_round_and_saturate():
    m = Model()
    x = m.input(np.float32([0.25, 0.75, 0.9, -100, 100]))
    codes = "tensor<5x!quant.uniform<u8:f32, 0.5:200>>"
    m.lines.append(f"%q = quant.qcast {x} : {x.type} to {codes}")
    m.check(
        m.op(f"quant.dcast %q : {codes} to $", np.float32([0, 1, 1, -100, 27.5])),
        m.op(f"quant.scast %q : {codes} to $", np.uint8([200, 202, 202, 0, 255]).view(np.int8)),
    )


@h.case
def casts_to_other_codes_are_refused_and_not_folded_away():
    m = Model()
    x = m.input(h.normal(5))
    codes = "tensor<5x!quant.uniform<i4:f32, 0.5>>"
    m.lines.append(f"%q = quant.qcast {x} : {x.type} to {codes}")
    model = h.model_file(m.text(m.op(f"quant.dcast %q : {codes} to $", x.array)))
    h.fails(model, "--qopt-prepare", saying="cannot read a 'quant.qcast'")


@h.case
def upstream_casts_fuse_with_their_own_scales():
    m = Model()
    x, w = m.input(np.float32([[1, -2.5, 3]])), m.constant(np.int8([[1, 2], [3, -4], [5, 6]]))
    activations = "tensor<1x3x!quant.uniform<i8:f32, 0.5>>"
    weights = "tensor<3x2x!quant.uniform<i8:f32:1, {0.25, 2.0}>>"
    m.lines.append(f"%x = quant.qcast {x} : {x.type} to {activations}")
    m.lines.append(f"%w = quant.scast {w} : {w.type} to {weights}")
    x = m.op(f"quant.dcast %x : {activations} to $", x.array)
    w = m.op(f"quant.dcast %w : {weights} to $", w.array * np.float32([0.25, 2]))
    y = x.array @ w.array
    y = m.named("matmul", [x, w], m.fill(0, y), y)
    m.check(y)
    fused = h.opt(m.text(y), "--qopt-prepare", "--qopt-fuse")
    assert "qopt.matmul" in fused and "qopt.dequantize" not in fused, fused


h.main()
