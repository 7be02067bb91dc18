# RUN: %python %s %t
"""Written specs and flags outlast `--qopt-prepare`, and cost the model nothing else."""

import re
import subprocess

import harness as h
import numpy as np
from graphs import kernels, observers, parse

OFF = "qopt.allow_implicit_sharing = false"
FIXED = "#qopt.fixed<i8, scale = 0.25, zero_point = 0>"
LOWERING = "tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor"


def observe(model, *passes):
    return h.opt(model, *passes, "--qopt-annotate", "--qopt-insert-observers")


def demo(dialect):
    if dialect == "tosa":
        return (h.FASHION / "model.mlir").read_text()
    if dialect == "qopt":
        return h.opt(h.FASHION / "model.mlir", "--qopt-prepare")
    pipeline = f"--pass-pipeline=builtin.module(func.func({LOWERING}))"
    return subprocess.check_output(["mlir-opt", h.FASHION / "model.mlir", pipeline], text=True)


def flag_convolutions(model, flag, count=0):
    flagged = re.sub(r"(\.conv\w* [^{\n]*\{)", rf"\1{flag}, ", model, count=count)
    assert flagged != model
    return flagged


@h.case
def a_flag_that_changes_no_group_changes_no_byte():
    with np.load(h.FASHION / "calibration.npz") as arrays:
        images = next(iter(arrays.values()))[:8]
    expected = h.run(h.quantize(demo("tosa"), images), images)
    for dialect in "tosa", "linalg", "qopt":
        for model in [
            flag_convolutions(demo(dialect), "qopt.allow_implicit_sharing = true"),
            # The first convolution alone reads the input, and has its ReLU fused.
            flag_convolutions(demo(dialect), OFF, count=1),
        ]:
            h.assert_same(h.run(h.quantize(model, images, "--strict"), images), expected, dialect)


@h.case
def a_spec_turns_refinements_off_for_its_own_op_alone():
    def find_weights(model):
        ops, _ = parse(h.opt(h.quantize(model, images)))
        return {
            op.text.partition(" dense")[2] for op in ops if "i8<" in op.text and " dense" in op.text
        }

    with np.load(h.FASHION / "calibration.npz") as arrays:
        images = next(iter(arrays.values()))[:8]
    weight = "#qopt.spec<i8<-127:127>, scheme = symmetric, axis = 0>"
    specs = f"qopt.operands = [#qopt.spec<u8>, {weight}, unit]"
    written = find_weights(flag_convolutions(demo("qopt"), specs, count=1))
    plain = find_weights(demo("qopt"))
    assert len(plain) == len(written) > 5 and len(plain - written) == 1


@h.case
def flags_give_the_same_groups_from_every_input():
    expected = observe(flag_convolutions(demo("qopt"), OFF))
    assert len(observers(expected)) > len(observers(observe(demo("qopt"))))
    for dialect in "tosa", "linalg", "qopt":
        found = observe(flag_convolutions(demo(dialect), OFF), "--qopt-prepare")
        assert observers(found) == observers(expected), dialect
        assert kernels(found) == kernels(expected), dialect


@h.case
def a_spec_on_every_site_keeps_its_group():
    annotated = h.opt(demo("tosa"), "--qopt-annotate")
    before = h.opt(annotated, "--qopt-insert-observers")
    after = h.opt(annotated, "--qopt-prepare", "--qopt-insert-observers")
    assert "tosa." not in after
    assert observers(after) == observers(before)
    assert after.count("qopt.observe ") == before.count("qopt.observe ")


def two_layers(first="", relu="", pad="", second="", weight="", kernel=None):
    """Channels-first Linalg, as torch-mlir writes it, with attributes for its ops."""
    kernel = h.normal(3, 3, 1, 1) if kernel is None else kernel
    return f"""
    !x = tensor<1x3x4x5xf32>
    !p = tensor<1x3x6x7xf32>
    !w = tensor<3x3x1x1xf32>
    #id = affine_map<(n, c, h, w) -> (n, c, h, w)>
    func.func @main(%x: !x) -> !p {{
      %w = arith.constant {{{weight}}} {h.dense(kernel)}
      %v = arith.constant {h.dense(np.float32(np.eye(3)).reshape(3, 3, 1, 1))}
      %zero = arith.constant 0.0 : f32
      %zx = arith.constant dense<0.0> : !x
      %zp = arith.constant dense<0.0> : !p
      %a = linalg.conv_2d_nchw_fchw {{{first}}} ins(%x, %w : !x, !w) outs(%zx : !x) -> !x
        loc("first")
      %r = linalg.generic {{indexing_maps = [#id, #id],
          iterator_types = ["parallel", "parallel", "parallel", "parallel"]}}
          ins(%a : !x) outs(%zx : !x) attrs = {{{relu}}} {{
        ^bb0(%in: f32, %out: f32):
          %is = arith.cmpf ugt, %in, %zero : f32
          %max = arith.select %is, %in, %zero : f32
          linalg.yield %max : f32
      }} -> !x loc("relu")
      %p = tensor.pad %r low[0, 0, 1, 1] high[0, 0, 1, 1] {{
        ^bb0(%n: index, %c: index, %h: index, %i: index): tensor.yield %zero : f32
      }} {{{pad}}} : !x to !p loc("pad")
      %b = linalg.conv_2d_nchw_fchw {{{second}}} ins(%p, %v : !p, !w) outs(%zp : !p) -> !p
        loc("second")
      return %b : !p
    }}"""


def prepared(model):
    """The ops that do work, each as its mnemonic and its text."""
    ops = parse(h.opt(model, "--qopt-prepare"))[0]
    return [(op.mnemonic, op.text) for op in ops if op.mnemonic != "constant"]


PLAIN = ["transpose", "conv", "elementwise", "conv", "transpose"]


@h.case
def axes_and_references_follow_the_layout():
    ops = prepared(
        two_layers(
            first="qopt.operands = [#qopt.dynamic<u8, axes = [1]>, #qopt.spec<i8, axis = 1>]",
            relu="qopt.result = #qopt.spec<u8, axis = 1>",
            second='qopt.operands = [#qopt.spec<u8, axis = 1>, #qopt.shared<operand 0 of "last">],'
            " qopt.result = #qopt.derived<i32, from = [operand 0], axis = 1>",
        )
    )
    assert [mnemonic for mnemonic, _ in ops] == PLAIN
    assert "[#qopt.dynamic<u8, axes = [3]>, #qopt.spec<i8, axis = 3>]" in ops[1][1]
    assert "elementwise relu" in ops[2][1]
    assert "qopt.result = #qopt.spec<u8, axis = 3>" in ops[2][1]
    assert '[#qopt.spec<u8, axis = 3>, #qopt.shared<operand 0 of "last">]' in ops[3][1]
    assert "#qopt.derived<i32, from = [operand 0], axis = 3>" in ops[3][1]


@h.case
def written_scales_give_the_numbers_of_numpy():
    def snap(values):
        return np.clip(np.rint(values * 4), -128, 127) / 4

    x, kernel = h.normal(4, 3, 4, 5), h.normal(3, 3, 1, 1)
    shared = '#qopt.shared<operand 0 of "first">'
    model = two_layers(
        first=f"qopt.operands = [{FIXED}, #qopt.shared<operand 0>]",
        relu=f"qopt.result = {shared}",
        second=f'qopt.operands = [#qopt.shared<result of "relu">, {FIXED}], qopt.result = {shared}',
        kernel=kernel,
    )
    assert [mnemonic for mnemonic, _ in prepared(model)] == PLAIN
    hidden = snap(np.einsum("nchw,fc->nfhw", snap(x), snap(kernel[:, :, 0, 0])).clip(0))
    expected = np.pad(hidden, [(0, 0), (0, 0), (1, 1), (1, 1)])
    np.testing.assert_array_equal(h.run_exactly(h.quantize(model, x, "--strict"), x), expected)


@h.case
def a_reference_may_name_a_site_that_annotation_fills():
    model = two_layers(second='qopt.result = #qopt.shared<operand 0 of "first">')
    ops = parse(observe(model, "--qopt-prepare"))[0]
    groups = [op.find(r"@(\w+)") for op in ops if op.mnemonic == "observe"]
    first = next(op for op in ops if op.name == "first")
    [source] = (op for op in ops if op.result == first.operands[0])
    assert source.find(r"@(\w+)") == groups[-1]


@h.case
def a_shared_axis_keeps_its_number():
    model = two_layers(
        relu="qopt.result = #qopt.spec<u8, axis = 1>",
        second='qopt.result = #qopt.shared<result of "relu">',
    )
    observed = observe(model, "--qopt-prepare")
    [group] = (name for name, spec in observers(observed).items() if "<u8, axis = 1>" in spec)
    seen = [op.shape for op in parse(observed)[0] if op.find(r"@(\w+)") == group]
    assert seen == [(1, 3, 4, 5), (1, 3, 6, 7)]


@h.case
def a_spec_on_a_constant_moves_with_its_elements():
    text = h.opt(two_layers(weight="qopt.result = #qopt.spec<i8, axis = 1>"), "--qopt-prepare")
    assert kernels(text) == PLAIN
    assert re.search(r"qopt.constant .*#qopt.spec<i8, axis = 3>.*3x1x1x3xf32", text), text


@h.case
def a_flag_passes_to_what_replaces_its_op():
    for flag in OFF, 'qopt.float = "so"':
        ops = prepared(two_layers(relu=flag))
        assert [mnemonic for mnemonic, _ in ops] == PLAIN
        assert [flag in text for _, text in ops] == [False, False, True, False, False]
        ops = prepared(two_layers(pad=flag))
        assert [mnemonic for mnemonic, text in ops if flag in text] == ["pad"]


def chain(*ops):
    """A function of TOSA ops that name their results, of which `%y` is returned."""
    return f"""!t = tensor<1x2x2xf32>
    func.func @main(%x: !t) -> !t {{
      %w = "tosa.const"() <{{values = {h.dense(h.normal(1, 2, 2))}}}> : () -> !t
      %b = "tosa.const"() <{{values = dense<[[[1.0, 2.0]]]> : tensor<1x1x2xf32>}}>
        : () -> tensor<1x1x2xf32>
      %z = "tosa.const"() <{{values = dense<0.0> : tensor<1xf32>}}> : () -> tensor<1xf32>
      {" ".join(ops)}
      return %y : !t
    }}"""


def linear(matmul="", bias=""):
    return chain(
        f"%m = tosa.matmul %x, %w, %z, %z {{{matmul}}}"
        ' : (!t, !t, tensor<1xf32>, tensor<1xf32>) -> !t loc("fc")',
        f'%y = tosa.add %m, %b {{{bias}}} : (!t, tensor<1x1x2xf32>) -> !t loc("bias")',
    )


@h.case
def a_bias_folds_unless_a_site_is_in_the_way():
    operands = 'qopt.operands = [#qopt.shared<result of "bias">, #qopt.spec<i8, axis = 2>]'
    [(_, text)] = prepared(linear(operands, f"qopt.result = {FIXED}, {OFF}"))
    assert "[#qopt.shared<result>, #qopt.spec<i8, axis = 1>]" in text
    assert "qopt.result = #qopt.fixed" in text
    assert OFF in text
    for model in linear(f"qopt.result = {FIXED}"), linear(bias=f"qopt.operands = [{FIXED}]"):
        ops = prepared(model)
        assert [mnemonic for mnemonic, _ in ops] == ["matmul", "elementwise"]
        assert sum("#qopt.fixed" in text for _, text in ops) == 1


@h.case
def an_op_that_does_nothing_keeps_its_sites():
    model = chain(
        "%a = tosa.abs %x : (!t) -> !t",
        f"%y = tosa.identity %a {{qopt.operands = [#qopt.spec<u8>], qopt.result = {FIXED}}}"
        " : (!t) -> !t",
    )
    specs = observers(h.opt(model, "--qopt-prepare", "--qopt-insert-observers")).values()
    assert [spec.partition("<")[0] for spec in specs] == ["#qopt.spec", "#qopt.fixed"]


@h.case
def equal_ops_with_flags_stay_apart():
    twins = [f"%{name} = tosa.abs %x {{{OFF}}} : (!t) -> !t" for name in "pq"]
    ops = prepared(chain(*twins, "%y = tosa.add %p, %q : (!t, !t) -> !t"))
    assert [OFF in text for _, text in ops] == [True, True, False]


@h.case
def the_first_defaults_leave_the_module_as_it_is():
    aliases, function = linear(OFF).split("\n", 1)
    model = f"{aliases}\nmodule attributes {{qopt.defaults = 1}} {{ {function} }}"
    assert "tosa.matmul" in h.opt(model, "--qopt-prepare")


h.main()
