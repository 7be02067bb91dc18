"""Writes a float NHWC graph as TOSA 1.0 text, with a source name on every op."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Value:
    """An SSA value of tensor type."""

    name: str
    shape: tuple[int, ...]

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join(map(str, self.shape))}xf32>"


class Graph:
    """The function `main`, of one input and one result, built op by op."""

    def __init__(self, input_name: str, shape: tuple[int, ...]) -> None:
        self._input_name = input_name
        self._lines: list[str] = []
        self.input = Value("%arg0", shape)
        self._zero = self._constant("zero_point", np.zeros(1, np.float32))

    def conv2d(
        self,
        name: str,
        x: Value,
        weight: NDArray[np.float32],
        bias: NDArray[np.float32],
        stride: int = 1,
        padding: int = 0,
    ) -> Value:
        """Convolves a square image with a square OHWI weight."""
        channels, kernel = weight.shape[:2]
        size = (x.shape[1] + 2 * padding - kernel) // stride + 1
        # TOSA forbids trailing padding that no window reads.
        trailing = (size - 1) * stride + kernel - x.shape[1] - padding
        operands = [
            x,
            self._constant(f"{name}/weight", weight),
            self._constant(f"{name}/bias", bias),
            self._zero,
            self._zero,
        ]
        attributes = (
            "acc_type = f32, dilation = array<i64: 1, 1>, "
            f"pad = array<i64: {padding}, {trailing}, {padding}, {trailing}>, "
            f"stride = array<i64: {stride}, {stride}>"
        )
        return self._op(name, "conv2d", operands, (1, size, size, channels), attributes)

    def relu(self, name: str, x: Value) -> Value:
        bounds = "min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32"
        return self._op(name, "clamp", [x], x.shape, bounds)

    def add(self, name: str, x: Value, y: Value) -> Value:
        return self._op(name, "add", [x, y], x.shape)

    def max_pool(self, name: str, x: Value, kernel: int) -> Value:
        size = x.shape[1] // kernel
        return self._op(name, "max_pool2d", [x], (1, size, size, x.shape[3]), _tiling(kernel))

    def global_average_pool(self, name: str, x: Value) -> Value:
        operands = [x, self._zero, self._zero]
        attributes = f"acc_type = f32, {_tiling(x.shape[1])}"
        return self._op(name, "avg_pool2d", operands, (1, 1, 1, x.shape[3]), attributes)

    def reshape(self, name: str, x: Value, shape: tuple[int, ...]) -> Value:
        shape_type = f"!tosa.shape<{len(shape)}>"
        values = f"dense<{list(shape)}> : tensor<{len(shape)}xindex>"
        operand = self._append(
            f"{name}/shape", f"tosa.const_shape {{values = {values}}} : () -> {shape_type}"
        )
        signature = f"({x.type}, {shape_type}) -> {Value('', shape).type}"
        return Value(self._append(name, f"tosa.reshape {x.name}, {operand} : {signature}"), shape)

    def finish(self, result_name: str, result: Value) -> str:
        """Returns the text of the function."""
        return (
            f'func.func @main(%arg0: {self.input.type} {{qopt.name = "{self._input_name}"}})'
            f' -> ({result.type} {{qopt.name = "{result_name}"}}) {{\n'
            f"{''.join(self._lines)}  return {result.name} : {result.type}\n}}\n"
        )

    def _append(self, name: str, text: str) -> str:
        result = f"%{len(self._lines)}"
        self._lines.append(f'  {result} = {text} loc("{name}")\n')
        return result

    def _constant(self, name: str, array: NDArray[np.float32]) -> Value:
        tensor = Value("", array.shape).type
        values = f'dense<"0x{array.astype("<f4").tobytes().hex().upper()}"> : {tensor}'
        text = f'"tosa.const"() <{{values = {values}}}> : () -> {tensor}'
        return Value(self._append(name, text), array.shape)

    def _op(
        self, name: str, op: str, operands: list[Value], shape: tuple[int, ...], attrs: str = ""
    ) -> Value:
        text = f"tosa.{op} {', '.join(x.name for x in operands)}"
        if attrs:
            text += f" {{{attrs}}}"
        text += f" : ({', '.join(x.type for x in operands)}) -> {Value('', shape).type}"
        return Value(self._append(name, text), shape)


def _tiling(kernel: int) -> str:
    """The attributes of a pool whose windows neither overlap nor leave gaps."""
    pair = f"array<i64: {kernel}, {kernel}>"
    return f"kernel = {pair}, pad = array<i64: 0, 0, 0, 0>, stride = {pair}"
