# RUN: %python %s %t
"""a = x1 + x2, b = x3 + x4, c = a + b, where each add ties its operands and its result."""

import graphs
import harness as h

TIED = (
    "qopt.operands = [#qopt.spec<u8>, #qopt.shared<operand 0>], "
    "qopt.result = #qopt.shared<operand 0>"
)
MODEL = f"""
!t = tensor<8x32xf32>
func.func @main(%x1: !t, %x2: !t, %x3: !t, %x4: !t) -> !t {{
  %a = qopt.elementwise add %x1, %x2 {{{TIED}}} : (!t, !t) -> !t loc("a")
  %b = qopt.elementwise add %x3, %x4 {{{TIED}}} : (!t, !t) -> !t loc("b")
  %c = qopt.elementwise add %a, %b {{{TIED}}} : (!t, !t) -> !t loc("c")
  return %c : !t
}}
"""


def check(model, flags, groups, observes, kernels):
    observed = h.opt(
        model, *(f"--qopt-annotate=recipe={path}" for path in flags[1:]), "--qopt-insert-observers"
    )
    assert len(graphs.observers(observed)) == groups, observed
    assert graphs.kernels(observed).count("observe") == observes, observed

    data = [h.normal(8, 32) * size for size in (1, 1, 3, 3)]
    quantized = graphs.quantize(model, data, *flags)
    types = {op.type for op in graphs.parse(quantized)[0] if op.mnemonic == "quantize"}
    assert len(types) == groups, quantized
    fused = h.opt(quantized, "--qopt-fuse")
    assert sorted(graphs.kernels(fused)) == sorted(kernels), fused
    [found] = graphs.check_literally(quantized, data, ["c"])
    h.assert_sqnr(found, sum(data), 30)


ADDS = ["quantize"] * 4 + ["map"] * 3 + ["dequantize"]
REQUANTIZES = ["dequantize", "quantize"] * 2


@h.case
def flag_on_gives_one_group():
    check(MODEL, [], groups=1, observes=7, kernels=ADDS)


@h.case
def flag_off_gives_three_groups():
    model = MODEL.replace(TIED, TIED + ", qopt.allow_implicit_sharing = false")
    check(model, [], groups=3, observes=9, kernels=ADDS + REQUANTIZES)


@h.case
def a_recipe_turns_the_flag_off():
    recipe = graphs.recipe("rules: [{match: {op: add}, allow_implicit_sharing: false}]")
    check(MODEL, ["--recipe", recipe], groups=3, observes=9, kernels=ADDS + REQUANTIZES)


h.main()
