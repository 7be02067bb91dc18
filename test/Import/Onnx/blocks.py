# RUN: %python %s %t
"""Block-wise weights and ONNX Runtime's attention, against NumPy, in and out of ONNX."""

import harness as h
import numpy as np
import onnx
from decoders import Builder, Decoder
from onnx import TensorProto

UINT4, INT4 = 21, 22
MICROSOFT = {"domain": "com.microsoft"}


def pack(codes, bits):
    """Each row into whole bytes, with its first code in the lowest bits."""
    count = 8 // bits
    codes = np.pad(codes, [(0, 0), (0, -codes.shape[1] % count)]) % (1 << bits)
    return np.uint8((codes.reshape(len(codes), -1, count) << bits * np.arange(count)).sum(-1))


def four_bits(codes, element):
    data = pack(codes.reshape(1, -1), 4).tobytes()
    return TensorProto(dims=codes.shape, data_type=element, raw_data=data)


def draw_matrix(rows, depth, block, low, high, zero_point=None):
    """Codes, scales of either sign, zero points, and the values that they stand for."""
    blocks = -(-depth // block)
    codes, zeros = (h.generator().integers(low, high, (rows, n)) for n in (depth, blocks))
    zeros = zeros if zero_point is None else np.full_like(zeros, zero_point)
    scales = h.normal(rows, blocks)
    scales[0, 0] = 0
    steps = codes - zeros.repeat(block, 1)[:, :depth]
    return codes, scales, zeros, np.float32(steps) * scales.repeat(block, 1)[:, :depth]


def check(builder, x, expected, decibels=120):
    """Also checks that the codes stay, and that an export gives the same."""
    model = builder.save()
    found = h.run_exactly(model, x)
    h.assert_sqnr(found, expected, decibels)
    h.qopt("import", model, "-o", "imported.mlir")
    assert "qopt.block_" in h.opt("imported.mlir") and "qopt.matmul" not in h.opt("imported.mlir")
    h.qopt("export", "imported.mlir", "-o", "again.onnx")
    h.assert_same(h.run("again.onnx", x), found)


@h.case
def matmul_nbits():
    for bits, block, depth, has_zeros, level in [
        (4, 32, 96, False, 0),
        (4, 16, 40, True, 4),
        (8, 64, 128, True, 1),
        (2, 512, 600, False, 4),
    ]:
        middle = None if has_zeros else 1 << (bits - 1)
        codes, scales, zeros, weight = draw_matrix(37, depth, block, 0, 1 << bits, middle)
        codes = pack(np.pad(codes, [(0, 0), (0, -depth % block)]), bits)
        b, x, bias = Builder(), h.normal(2, 7, depth), h.normal(37)
        stored = codes.reshape(37, -1, block * bits // 8), scales.ravel()
        zeros = pack(zeros, bits).ravel() if has_zeros else None
        sizes = {"K": depth, "N": 37, "bits": bits, "block_size": block, "accuracy_level": level}
        source = b.input("x", [2, None, depth])
        b.output("y", b.MatMulNBits(source, *stored, zeros, None, bias, **sizes, **MICROSOFT))
        check(b, x, x @ weight.T + bias, 38 if level == 4 else 120)


@h.case
def gather_block_quantized():
    ids = np.int64([[0, 8, -1]])
    for element, bits in (INT4, 4), (UINT4, 4), (None, 4), (None, 8):
        low = -8 if element == INT4 else 0
        codes, scales, zeros, table = draw_matrix(9, 48, 16, low, low + (1 << bits))
        codes, zeros = (four_bits(x, element) if element else pack(x, bits) for x in (codes, zeros))
        b = Builder()
        source = b.input("ids", [1, None], TensorProto.INT64)
        sizes = {"bits": bits, "block_size": 16}
        b.output("y", b.GatherBlockQuantized(codes, source, scales, zeros, **sizes, **MICROSOFT))
        check(b, ids, table[ids])


@h.case
def dequantize_linear_keeps_its_codes_for_a_matmul_and_a_gather():
    for element, low, high in (INT4, -8, 8), (UINT4, 0, 16), (None, -128, 128):
        codes, scales, zeros, weight = draw_matrix(11, 50, 32, low, high)

        def dequantize(b, axis, element=element, parts=(codes, scales, zeros)):
            codes, scales, zeros = (x if axis else x.T.copy() for x in parts)
            codes, zeros = (
                four_bits(x, element) if element else np.int8(x) for x in (codes, zeros)
            )
            return b.DequantizeLinear(codes, scales, zeros, axis=axis, block_size=32)

        b, x = Builder(), h.normal(4, 50)
        b.output("y", b.MatMul(b.input("x", [None, 50]), dequantize(b, 0)))
        check(b, x, x @ weight.T)
        b, ids = Builder(), np.int64([10, 2])
        b.output("y", b.Gather(dequantize(b, 1), b.input("ids", [None], TensorProto.INT64)))
        check(b, ids, weight[ids])


@h.case
def malformed_weights_are_named():
    def refuse(phrase, build):
        b = Builder()
        b.output("y", build(b, b.input("x", [1, 32])))
        h.fails("import", b.save(), "-o", "out.mlir", saying=phrase)

    def nbits(scales, **changes):
        sizes = {"K": 32, "N": 2, "block_size": 32, **changes, **MICROSOFT}
        return lambda b, x: b.MatMulNBits(x, np.zeros((2, 1, 16), np.uint8), scales, **sizes)

    refuse("do not fit 3 rows of 32", nbits(h.normal(3), N=3))
    refuse("in blocks of 0", nbits(h.normal(2), block_size=0))
    refuse("'bits' must be", nbits(h.normal(2), bits=3))
    refuse("finite scales", nbits(np.float32([1, np.nan])))
    refuse("has 4 bits", lambda b, x: b.QuantizeLinear(x, 1.0, four_bits(np.int64([1]), INT4)))


def rotate(x, cos, sin):
    real, imaginary = np.split(x, 2, -1)
    return np.concatenate([real * cos - imaginary * sin, real * sin + imaginary * cos], -1)


@h.case
def group_query_attention_goes_on_from_its_past():
    angles = h.normal(12, 8)
    b = Builder()
    packed = b.input("qkv", ["batch", "tokens", 8 * 16])
    past = [b.input(f"past.{kind}", ["batch", 2, "past", "width"]) for kind in "kv"]
    lengths = [b.input(*port, TensorProto.INT32) for port in (("last", ["batch"]), ("total", []))]
    names, tables = ["mixed", "keys", "values"], (np.cos(angles), np.sin(angles))
    options = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1, "local_window_size": 5}
    b.GroupQueryAttention(
        packed, None, None, *past, *lengths, *tables, outputs=names, **options, **MICROSOFT
    )
    for name, value in zip(["y", "present.k", "present.v"], names, strict=True):
        b.output(name, value)
    model, x = b.save(), h.normal(1, 12, 8 * 16)

    q, k, v = np.split(x.reshape(12, 8, 16).swapaxes(0, 1), [4, 6])
    powers = np.exp(rotate(q, *tables) @ rotate(k, *tables).repeat(2, 0).swapaxes(1, 2) / 4)
    powers = np.triu(np.tril(powers), -4)
    expected = (powers / powers.sum(-1, keepdims=True) @ v.repeat(2, 0)).swapaxes(0, 1)
    totals = np.int32([4, 8, 12])
    steps = {"qkv": x.reshape(3, 1, 4, -1), "last": totals[:, None] - 1, "total": totals}
    carry = ["--carry", "present.*=past.*"]
    h.assert_sqnr(h.run_exactly(model, steps, *carry), expected.reshape(3, 4, 64), 110)
    assert "copied" not in h.qopt("compile", model, *carry, "-o", "libgqa.so").stderr
    skipping = h.data_file({**steps, "last": totals[:, None] - 2})
    h.fails("run", model, "--data", skipping, *carry, "-o", "out.npz", saying="out of range")


@h.case
def an_export_spells_the_rotation_out():
    decoder = Decoder()
    h.qopt("quantize", decoder.save(), "--weights", "int4", "-o", "int4.mlirbc")
    h.qopt("export", "int4.mlirbc", "-o", "int4.onnx")
    graph = onnx.load("int4.onnx").graph
    kinds = [node.op_type for node in graph.node]
    assert {one.name for one in graph.initializer} <= {x for n in graph.node for x in n.input}
    assert (kinds.count("MatMulNBits"), kinds.count("GatherBlockQuantized")) == (9, 1)
    ids, carry = decoder.draw_ids(2, 9), ["--carry", "present.*=past.*"]
    h.assert_sqnr(h.run("int4.onnx", ids, *carry), h.run("int4.mlirbc", ids, *carry), 45)
    assert "copied" not in h.qopt("compile", "int4.onnx", *carry, "-o", "libagain.so").stderr


h.main()
