"""Generates long TOSA graphs of tiny ops, in which only the number of ops costs time."""

from collections.abc import Iterator

SQUARE = "tensor<1x4x4x1xf32>"
OBLONG = "tensor<1x2x8x1xf32>"
WEIGHT = "tensor<1x1x1x1xf32>"
SCALAR = "tensor<1xf32>"
SHAPE = "!tosa.shape<4>"
OPS_PER_BLOCK = 10


def _constant(name: str, value: float, tensor: str) -> str:
    return f'{name} = "tosa.const"() <{{values = dense<{value:e}> : {tensor}}}> : () -> {tensor}'


def _block(index: int) -> Iterator[str]:
    """Ops that fuse, share a scale and have two users, from %x{index} to %x{index + 1}."""

    def conv(result: str, x: str, weight: str) -> str:
        return (
            f"{result} = tosa.conv2d {x}, {weight}, %zero, %zero, %zero {{acc_type = f32, "
            "dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}"
            f" : ({SQUARE}, {WEIGHT}, {SCALAR}, {SCALAR}, {SCALAR}) -> {SQUARE}"
        )

    def clamp(result: str, x: str) -> str:
        bounds = "{min_val = 0.0 : f32, max_val = 6.0 : f32}"
        return f"{result} = tosa.clamp {x} {bounds} : ({SQUARE}) -> {SQUARE}"

    a, b, c, d, e, f, v, w, x = (f"%{letter}{index}" for letter in "abcdefvwx")
    yield _constant(v, 0.5 + index * 1e-5, WEIGHT)
    yield _constant(w, -0.5 - index * 1e-5, WEIGHT)
    yield conv(a, x, v)
    yield clamp(b, a)
    yield conv(c, b, w)
    yield f"{d} = tosa.add {c}, {x} : ({SQUARE}, {SQUARE}) -> {SQUARE}"
    yield clamp(e, d)
    yield f"{f} = tosa.reshape {e}, %oblong : ({SQUARE}, {SHAPE}) -> {OBLONG}"
    yield f"%g{index} = tosa.reshape {f}, %square : ({OBLONG}, {SHAPE}) -> {SQUARE}"
    yield f"%x{index + 1} = tosa.add %g{index}, {b} : ({SQUARE}, {SQUARE}) -> {SQUARE}"


def generate(ops: int) -> str:
    """A function of about `ops` ops, its weights included."""
    blocks = ops // OPS_PER_BLOCK
    lines = [_constant("%zero", 0, SCALAR)]
    for name, shape in ("%square", [1, 4, 4, 1]), ("%oblong", [1, 2, 8, 1]):
        values = f"dense<{shape}> : tensor<4xindex>"
        lines.append(f"{name} = tosa.const_shape {{values = {values}}} : () -> {SHAPE}")
    for index in range(blocks):
        lines.extend(_block(index))
    lines.append(f"return %x{blocks} : {SQUARE}")
    body = "".join(f"  {line}\n" for line in lines)
    return f"func.func @main(%x0: {SQUARE}) -> {SQUARE} {{\n{body}}}\n"
