# RUN: %python %s %t
"""The forms in which JAX's lowering writes ops, and Linalg that is quantized in place."""

import harness as h
import numpy as np

MAPS = """
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
#one = affine_map<(i) -> (i)>
!t = tensor<4x8xf32>
!r = tensor<4xf32>
"""
X, W = h.normal(40, 4, 8), h.normal(2, 8, 8) / 3
START = """
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : !t
  %zeros = linalg.fill ins(%zero : f32) outs(%e : !t) -> !t
"""


def generic(name, inputs, output, body, loops=("parallel", "parallel")):
    """Each operand is a value, its type and its map. The body gives `%y` of `%a0`, `%a1`..."""
    operands = [*inputs, output]
    arguments = ", ".join(f"%a{number}: f32" for number in range(len(operands)))
    values, types = (", ".join(each[part] for each in inputs) for part in (0, 1))
    return f"""{name} = linalg.generic {{indexing_maps = [{", ".join(x[2] for x in operands)}],
        iterator_types = {list(loops)}}} ins({values} : {types}) outs({output[0]} : {output[1]}) {{
      ^bb0({arguments}):
        {body}
        linalg.yield %y : f32
      }} -> {output[1]}\n""".replace("'", '"')


def model(body, result="!t"):
    return f"{MAPS} func.func @main(%x: !t) -> {result} {{{START}{body} return %out : {result} }}"


@h.case
def concat():
    text = model(
        """
      %c8 = arith.constant 8 : index
      %n = arith.negf %x : !t
      %wide = tensor.empty() : tensor<4x16xf32>
      %out = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
          outs(%wide : tensor<4x16xf32>) {
      ^bb0(%o: f32):
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %left = arith.cmpi ult, %j, %c8 : index
        %y = scf.if %left -> f32 {
          %a = tensor.extract %x[%i, %j] : !t
          scf.yield %a : f32
        } else {
          %k = arith.subi %j, %c8 : index
          %a = tensor.extract %n[%i, %k] : !t
          scf.yield %a : f32
        }
        linalg.yield %y : f32
      } -> tensor<4x16xf32>
      """,
        "tensor<4x16xf32>",
    )
    assert "qopt.concat" in h.opt(text, "--qopt-prepare")
    h.assert_same(h.run_exactly(text, X[0]), np.concatenate([X[0], -X[0]], 1))


@h.case
def argmax_and_argmin_take_the_first():
    x = np.float32(h.generator().integers(0, 3, (4, 8)))
    for order, start, expected in (
        ("ogt", "0xFF800000", np.argmax),
        ("olt", "0x7F800000", np.argmin),
    ):
        body = f"""
          %at = arith.constant dense<{[list(range(8))] * 4}> : tensor<4x8xi32>
          %v = arith.constant dense<{start}> : !r
          %p = arith.constant dense<0> : tensor<4xi32>
          %best, %out = linalg.generic {{indexing_maps = [#all, #all, #row, #row],
              iterator_types = ["parallel", "reduction"]}}
              ins(%x, %at : !t, tensor<4x8xi32>) outs(%v, %p : !r, tensor<4xi32>) {{
          ^bb0(%a: f32, %i: i32, %b: f32, %j: i32):
            %stays = arith.cmpf {order}, %b, %a : f32
            %tie = arith.cmpf oeq, %b, %a : f32
            %earlier = arith.cmpi slt, %j, %i : i32
            %first = arith.andi %tie, %earlier : i1
            %keeps = arith.ori %stays, %first : i1
            %y = arith.select %stays, %b, %a : f32
            %k = arith.select %keeps, %j, %i : i32
            linalg.yield %y, %k : f32, i32
          }} -> (!r, tensor<4xi32>)
        """
        text = model(body, "tensor<4xi32>")
        assert "linalg." not in h.opt(text, "--qopt-prepare")
        h.assert_same(h.run_exactly(text, x), np.int32(expected(x, 1)))


def scan(trips, state, body):
    """`state` has each name with its start and its type. `body` gives `%n0`, `%n1`..."""
    types = ", ".join(kind for _, _, kind in state)
    return f"""
      %first = arith.constant dense<0> : tensor<i32>
      %one = arith.constant dense<1> : tensor<i32>
      %end = arith.constant dense<{trips}> : tensor<i32>
      %n, {"%spare, " * (len(state) - 1)}%out = stablehlo.while(%i = %first,
          {", ".join(f"{name} = {start}" for name, start, _ in state)}) : tensor<i32>, {types}
      cond {{
        %more = arith.cmpi slt, %i, %end : tensor<i32>
        stablehlo.return %more : tensor<i1>
      }} do {{
        %number = tensor.extract %i[] : tensor<i32>
        %at = arith.index_cast %number : i32 to index
        {body}
        %j = arith.addi %i, %one : tensor<i32>
        stablehlo.return %j, {", ".join(f"%n{n}" for n in range(len(state)))} : tensor<i32>, {types}
      }}
    """


@h.case
def a_scan_over_rows_collects_them():
    body = """
      %row = tensor.extract_slice %x[%at, 0] [1, 8] [1, 1] : !t to tensor<8xf32>
      %square = chlo.square %row : tensor<8xf32> -> tensor<8xf32>
      %n0 = arith.addf %sum, %square : tensor<8xf32>
      %n1 = tensor.insert_slice %n0 into %rows[%at, 0] [1, 8] [1, 1] : tensor<8xf32> into !t
    """
    state = [("%sum", "%none", "tensor<8xf32>"), ("%rows", "%zeros", "!t")]
    for trips in 4, 3:
        text = model("%none = arith.constant dense<0.0> : tensor<8xf32>" + scan(trips, state, body))
        prepared = h.opt(text, "--qopt-prepare")
        assert "qopt.loop" in prepared and ("qopt.scatter" in prepared) == (trips < 4), prepared
        expected = np.cumsum(X[0] ** 2, 0) * (np.arange(4) < trips)[:, None]
        h.assert_sqnr(h.run_exactly(text, X[0]), expected, 120)


@h.case
def a_scan_over_layers_gives_each_its_weights():
    body = """
      %w = tensor.extract_slice %stack[%at, 0, 0] [1, 8, 8] [1, 1, 1]
          : tensor<2x8x8xf32> to tensor<8x8xf32>
      %n0 = linalg.matmul ins(%s, %w : !t, tensor<8x8xf32>) outs(%zeros : !t) -> !t
    """
    stack = f"%stack = arith.constant {h.dense(W)}\n"
    quantized = h.quantize(model(stack + scan(2, [("%s", "%x", "!t")], body)), X)
    assert quantized.read_text().count(" as tensor<8x8x") == 2
    h.assert_sqnr(h.run(quantized, X).ravel(), (X @ W[0] @ W[1]).ravel(), 30)


@h.case
def a_layer_norm_with_the_fast_variance():
    def mean(name, x):
        inputs, loops = [(x, "!t", "#all")], ("parallel", "reduction")
        total = generic(f"{name}_sum", inputs, ("%r0", "!r", "#row"), WRAPPED_ADD, loops)
        return f"{total}{name} = arith.divf {name}_sum, %count : !r\n"

    whole, gain = ("%e", "!t", "#all"), h.normal(8)
    text = model(
        f"""
      %r0 = arith.constant dense<0.0> : !r
      %count = arith.constant dense<8.0> : !r
      %epsilon = arith.constant dense<1.0e-5> : !r
      %gain = arith.constant {h.dense(gain)}
      %squares = arith.mulf %x, %x : !t
      {mean("%m", "%x")} {mean("%power", "%squares")}
      %mm = arith.mulf %m, %m : !r
      %difference = arith.subf %power, %mm : !r
      %variance = arith.maximumf %r0, %difference : !r
      %guarded = arith.addf %variance, %epsilon : !r
      %inv = math.rsqrt %guarded : !r
      {generic("%d", [("%x", "!t", "#all"), ("%m", "!r", "#row")], whole, SUB)}
      {generic("%f", [("%inv", "!r", "#row"), ("%gain", "tensor<8xf32>", "#column")], whole, MUL)}
      %out = arith.mulf %d, %f : !t
      """
    )
    prepared = h.opt(text, "--qopt-prepare")
    assert "qopt.layer_norm" in prepared and "qopt.reduce" not in prepared, prepared
    expected = (X[0] - X[0].mean(1, keepdims=True)) / np.sqrt(X[0].var(1, keepdims=True) + 1e-5)
    h.assert_sqnr(h.run_exactly(text, X[0]), expected * gain, 110)


WRAPPED_ADD = """%wrapped = tensor.from_elements %a0 : tensor<f32>
    %term = tensor.extract %wrapped[] : tensor<f32>
    %y = arith.addf %term, %a1 : f32"""
ADD, SUB, MUL = (f"%y = arith.{name} %a0, %a1 : f32" for name in ("addf", "subf", "mulf"))


@h.case
def linalg_stays_linalg_with_no_rounding_inside_a_pattern():
    whole, bias = ("%e", "!t", "#all"), h.normal(8)
    silu = """%n = arith.negf %a0 : f32
        %p = math.exp %n : f32
        %one = arith.constant 1.0 : f32
        %q = arith.addf %p, %one : f32
        %y = arith.divf %a0, %q : f32"""
    text = model(
        f"""
      %w = arith.constant {h.dense(W[0])}
      %b = arith.constant {h.dense(bias)}
      %m = linalg.matmul ins(%x, %w : !t, tensor<8x8xf32>) outs(%zeros : !t) -> !t
      {generic("%s", [("%m", "!t", "#all"), ("%b", "tensor<8xf32>", "#column")], whole, ADD)}
      {generic("%g", [("%s", "!t", "#all")], whole, silu)}
      %out = linalg.matmul ins(%g, %w : !t, tensor<8x8xf32>) outs(%zeros : !t) -> !t
      """
    )
    result = h.opt(text, f"--qopt-quantize=data={h.data_file(X)} in-place")
    assert result.count("linalg.matmul") == 2 and "qopt.matmul" not in result, result
    assert result.count("qopt.quantize") in (2, 3) and "i8<-127:127>:f32:1" in result, result
    assert h.opt(result, "--qopt-fuse").count("tail(") == 2
    hidden = X @ W[0] + bias
    expected = (hidden / (1 + np.exp(-hidden)) @ W[0]).ravel()
    h.assert_sqnr(h.run_exactly(result, X).ravel(), expected, 30)
    casts = h.opt(result, "--qopt-lower-to-quant")
    assert "qopt" not in casts and "quant.qcast" in casts and "quant.scast" in casts, casts
    h.call("mlir-opt", h.model_file(casts), "--lower-quant-ops")
    h.assert_sqnr(h.run(casts, X).ravel(), expected, 30)


h.main()
