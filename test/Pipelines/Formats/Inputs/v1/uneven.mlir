!pair = tensor<1x2xf32>
!square = tensor<2x2xf32>
func.func @main(%x: !pair) -> !pair {
  %first = qopt.constant dense<[[0.5, -0.25], [0.001, 0.002]]> : !square
  %second = qopt.constant dense<[[1.0, 0.5], [-0.5, 2.0]]> : !square
  %0 = qopt.matmul %x, %first : (!pair, !square) -> !pair loc("first")
  %1 = qopt.elementwise mul %0, %0 : (!pair, !pair) -> !pair loc("square")
  %2 = qopt.matmul %1, %second : (!pair, !square) -> !pair loc("second")
  return %2 : !pair
}
