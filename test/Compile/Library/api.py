# RUN: %python %s %t
# Libraries as a C programmer uses them.
from pathlib import Path

import harness as h
import libraries as lib
import numpy as np

LOOKUP = """func.func @main(%i: tensor<?x?xi64>) -> tensor<?x?xf32> {
  %t = qopt.constant dense<[10.0, 20.0, 30.0]> : tensor<3xf32>
  %y = qopt.gather %t, %i axis 0 {qopt.name = "table"}
      : (tensor<3xf32>, tensor<?x?xi64>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}"""

ATTEND = """!tokens = tensor<1x2x?x4xf32>
!scores = tensor<1x2x?x?xf32>
func.func @main(%x: !tokens) -> !tokens {
  %keys = qopt.transpose %x [0, 1, 3, 2] : !tokens to tensor<1x2x4x?xf32>
  %scores = qopt.matmul %x, %keys : (!tokens, tensor<1x2x4x?xf32>) -> !scores
  %shares = qopt.softmax %scores : !scores
  %y = qopt.matmul %shares, %x : (!scores, !tokens) -> !tokens
  return %y : !tokens
}"""


@h.case
def example_and_api():
    images = np.load(h.FASHION / "expected.npz")["image"]
    model = h.quantize(h.FASHION / "model.mlir", images)
    lib.compile_model(model, "fashion")
    lib.compile_model(LOOKUP, "lookup")
    lib.compile_model(ATTEND, "attend")

    example = lib.build_c(h.FASHION / "classify.c", "-std=c99", "-lfashion")
    assert lib.call(example, "boot.pgm", cwd=h.FASHION) == "boot.pgm: ankle boot\n"
    assert "not a binary PGM" in lib.call(example, "fashion.h", status=1)

    libraries = "-lfashion", "-llookup", "-lattend", "-lm"
    program = lib.build_c(Path(__file__).parent / "Inputs/api.c", *libraries)
    lib.call(program, input=images[0].tobytes() + h.run(model, images[:1], "--reference").tobytes())
    lib.call("clang++", "-fsyntax-only", "-include", "fashion.h", "-xc++", "lookup.h")


h.main()
