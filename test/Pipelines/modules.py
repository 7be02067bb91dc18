# RUN: %python %s %t
"""Calls, entries, control flow, globals, and ops that qopt does not know."""

import harness as h
import numpy as np

W = np.float32([[1, -0.5], [0.25, 2]]) / 2
HEAD = "!t = tensor<1x2x2xf32>\n!z = tensor<1xf32>\n"
CONSTANTS = f"""
  %w = "tosa.const"() <{{values = dense<{[W.tolist()]}> : !t}}> : () -> !t
  %z = "tosa.const"() <{{values = dense<0.0> : !z}}> : () -> !z
"""
X = h.normal(64, 1, 2, 2)
STAGES = "--qopt-annotate", "--qopt-insert-observers"


def layer(result, x, w="%w"):
    return f"{result} = tosa.matmul {x}, {w}, %z, %z : (!t, !t, !z, !z) -> !t\n"


def function(name, body, arguments="%x: !t"):
    return f"func.func {name}({arguments}) -> !t {{{CONSTANTS}{body}\nreturn %y : !t }}\n"


def check(text, expected, data=X, kept=()):
    """In float, through `quantize`, and pass by pass in place."""
    model, samples = h.model_file(HEAD + text), h.data_file(data)
    h.assert_sqnr(h.run_exactly(model, data).ravel(), expected.ravel(), 110)
    quantized = h.quantize(model, data, "--strict")
    in_place = h.opt(model, *STAGES, f"--qopt-calibrate=data={samples}", "--qopt-convert")
    assert all(word in in_place for word in (*kept, "tosa.matmul", "i8<-127:127>")), in_place
    assert "qopt.matmul" not in in_place
    for result in quantized, in_place:
        assert 28 < h.sqnr(h.run_exactly(result, data).ravel(), expected.ravel()) < 70
        products = [x for x in h.opt(result, "--qopt-fuse").splitlines() if "qopt.matmul" in x]
        assert products and all("tail(" in line for line in products), products


@h.case
def calls_share_a_function_and_unused_ones_do_no_harm():
    twice = "%a = call @layer(%x) : (!t) -> !t\n%y = call @layer(%a) : (!t) -> !t"
    text = "".join(function(f"private @{name}", layer("%y", "%x")) for name in ("layer", "dead"))
    check(text + function("@main", twice), X @ W @ W, kept=["call @layer", "@dead"])


@h.case
def a_for_loop_with_its_index():
    body = f"""
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %c5 = arith.constant 5 : index
      %y = scf.for %i = %c0 to %c5 step %c2 iter_args(%s = %x) -> !t {{
        {layer("%a", "%s")}
        %n = arith.index_cast %i : index to i32
        %f = arith.sitofp %n : i32 to f32
        %all = tensor.splat %f : !t
        %b = tosa.add %a, %all : (!t, !t) -> !t
        scf.yield %b : !t
      }}"""
    check(function("@main", body), (X @ W @ W + 2) @ W + 4, kept=["scf.for"])


@h.case
def a_branch_and_a_while_loop_of_tosa():
    body = f"""
      %three = "tosa.const"() <{{values = dense<3> : tensor<i32>}}> : () -> tensor<i32>
      %one = "tosa.const"() <{{values = dense<1> : tensor<i32>}}> : () -> tensor<i32>
      %r:2 = "tosa.while_loop"(%one, %x) ({{
      ^bb0(%i: tensor<i32>, %s: !t):
        %more = tosa.greater %three, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
        tosa.yield %more : tensor<i1>
      }}, {{
      ^bb0(%i: tensor<i32>, %s: !t):
        %j = tosa.add %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
        {layer("%a", "%s")}
        tosa.yield %j, %a : tensor<i32>, !t
      }}) : (tensor<i32>, !t) -> (tensor<i32>, !t)
      %c0 = arith.constant 0 : index
      %first = tensor.extract %x[%c0, %c0, %c0] : !t
      %zero = arith.constant 0.0 : f32
      %above = arith.cmpf ogt, %first, %zero : f32
      %flag = tensor.from_elements %above : tensor<i1>
      %y = "tosa.cond_if"(%flag, %r#1) ({{
      ^bb0(%s: !t):
        {layer("%a", "%s")}
        tosa.yield %a : !t
      }}, {{
      ^bb0(%s: !t):
        tosa.yield %s : !t
      }}) : (tensor<i1>, !t) -> !t"""
    expected = np.where(X[..., :1, :1] > 0, X @ W @ W @ W, X @ W @ W)
    check(function("@main", body), expected, kept=["tosa.while_loop", "tosa.cond_if"])


@h.case
def a_global_and_an_argument_are_weights():
    table = f"ml_program.global private @w(dense<{[W.tolist()]}> : !t) : !t\n"
    body = "%g = ml_program.global_load_const @w : !t\n" + layer("%y", "%x", "%g")
    check(table + function("@main", body), X @ W, kept=["ml_program.global_load_const"])
    data = {"input0": X, "input1": np.broadcast_to(W, X.shape)}
    text = function("@main", layer("%y", "%x", "%v"), "%x: !t, %v: !t")
    check(text, X @ W, data, kept=["qopt.weight = true"])
    denied = HEAD + text.replace("%v: !t", "%v: !t {qopt.weight = false}")
    assert "i8<-127:127>" not in h.opt(denied, *STAGES)


@h.case
def each_entry_is_quantized_in_turn():
    twice = layer("%a", "%x") + layer("%y", "%a")
    model = h.model_file(HEAD + function("@encode", layer("%y", "%x")) + function("@decode", twice))
    data = h.data_file(X)
    h.fails("run", model, "--data", data, "-o", "y.npy", saying=["encode, decode", "--entry"])
    h.fails("bench", model, "--entry", "other", saying=["no function 'other'", "encode, decode"])
    first = h.quantize(model, X, "--entry", "decode")
    assert first.read_text().count("tosa.matmul") == 1
    calibrate = [f"--qopt-calibrate=data={data} entry={name}" for name in ("encode", "decode")]
    for both in (
        h.quantize(first, X, "--entry", "encode"),
        h.opt(model, *STAGES, *calibrate, "--qopt-convert"),
    ):
        for name, expected in ("encode", X @ W), ("decode", X @ W @ W):
            assert 30 < h.sqnr(h.run(both, X, "--entry", name).ravel(), expected.ravel()) < 70
    done = h.qopt(model, *STAGES, calibrate[0], "--qopt-convert")
    assert "never ran the function 'decode'" in done.stderr, done.stderr


@h.case
def recursion_is_refused():
    text = HEAD + function("@main", "%y = call @main(%x) : (!t) -> !t")
    h.fails("bench", h.model_file(text), saying="'main' calls itself")


@h.case
def an_unknown_op_stays_and_what_follows_gets_dynamic_scales():
    body = layer("%a", "%x") + '%u = "npu.lut"(%a) : (!t) -> !t\n' + layer("%y", "%u")
    model, data = h.model_file(HEAD + function("@main", body)), h.data_file(X)
    done = h.qopt("quantize", model, "--data", data, "--strict", "-o", "-")
    assert "cannot run 'npu.lut'" in done.stderr and "check ends before" in done.stderr
    assert '"npu.lut"' in done.stdout and "qopt.dynamic" in done.stdout
    h.fails("bench", model, saying="unsupported op 'npu.lut'")
    last = HEAD + function("@main", layer("%a", "%x") + '%y = "npu.lut"(%a) : (!t) -> !t')
    passes = *STAGES, f"--qopt-calibrate=data={data}", "--qopt-convert"
    done = h.qopt(h.model_file(last), "--allow-unregistered-dialect", *passes)
    assert not done.stderr and "qopt.quantize" in done.stdout, done.stderr


ARCTANGENT = """
!t = tensor<?x2xf32>
#all = affine_map<(i, j) -> (i, j)>
func.func @main(%x: !t) -> !t {
  %a = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x : !t) outs(%x : !t) {
  ^bb0(%in: f32, %out: f32):
    %r = math.atan %in : f32
    linalg.yield %r : f32
  } -> !t
  %b = math.sinh %a : !t
  %w = qopt.constant dense<[[0.5, -0.25], [0.125, 1.0]]> : tensor<2x2xf32>
  %y = qopt.matmul %b, %w : (!t, tensor<2x2xf32>) -> !t
  return %y : !t
}"""


@h.case
def upstream_runs_what_has_no_counterpart_and_says_so():
    model, x = h.model_file(ARCTANGENT), h.normal(300, 2)
    expected = np.sinh(np.arctan(x)) @ W
    h.assert_sqnr(h.run_exactly(model, x), expected, 110)
    done = h.qopt("quantize", model, "--data", h.data_file(x), "-o", "int8.mlir")
    assert "upstream's lowering: its body has 'math.atan'" in done.stderr, done.stderr
    assert 30 < h.sqnr(h.run("int8.mlir", x[:7]), expected[:7]) < 70
    h.fails("compile", model, "-o", "libatan.so", saying="its body has 'math.atan'")


@h.case
def other_dialects_get_their_route():
    add = "func.func @main(%x: !t) -> !t {{\n%y = {}\nreturn %y : !t }}"
    for op, advice in (
        ("stablehlo.add %x, %x : !t", "stablehlo-legalize-to-linalg"),
        ('"stablehlo.add"(%x, %x) : (!t, !t) -> !t', "stablehlo-legalize-to-linalg"),
        ("tosa.const values(dense<1.0> : !t) : () -> !t", "--mlir-print-op-generic"),
    ):
        h.fails("bench", h.model_file(HEAD + add.format(op)), saying=advice)


h.main()
