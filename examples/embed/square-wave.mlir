// sin x + sin 3x / 3 + sin 5x / 5 + sin 7x / 7, for any number of x.
!points = tensor<?x1xf32>

func.func private @waves(%x: !points) -> tensor<?x4xf32> {
  %frequencies = tiny.constant dense<[[1.0], [3.0], [5.0], [7.0]]> : tensor<4x1xf32>
  %phases = tiny.constant dense<0.0> : tensor<4xf32>
  %angles = tiny.linear %x, %frequencies, %phases
      : (!points, tensor<4x1xf32>, tensor<4xf32>) -> tensor<?x4xf32> loc("angles")
  %waves = tiny.sin %angles : tensor<?x4xf32> loc("waves")
  return %waves : tensor<?x4xf32>
}

func.func @main(%x: !points) -> !points {
  %amplitudes = tiny.constant dense<[[1.0, 0.333333, 0.2, 0.142857]]> : tensor<1x4xf32>
  %offset = tiny.constant dense<0.0> : tensor<1xf32>
  %minus = tiny.constant dense<-1.0> : tensor<1x1xf32>
  %waves = call @waves(%x) : (!points) -> tensor<?x4xf32>
  %limited = tiny.limit %waves : tensor<?x4xf32> loc("limit")
  %sum = tiny.linear %limited, %amplitudes, %offset
      : (tensor<?x4xf32>, tensor<1x4xf32>, tensor<1xf32>) -> !points loc("sum")

  // Two changes of sign leave the sum as it is.
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %result = scf.for %trip = %c0 to %c2 step %c1 iter_args(%y = %sum) -> !points {
    %flipped = tiny.linear %y, %minus, %offset
        : (!points, tensor<1x1xf32>, tensor<1xf32>) -> !points loc("flip")
    scf.yield %flipped : !points
  }
  return %result : !points
}
