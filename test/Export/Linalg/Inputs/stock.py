"""Runs a lowered model with nothing but upstream's mlir-opt and mlir-runner."""

import re

import numpy as np
from cases import TENSOR, TYPES, call, literal

PASSES = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def write_caller(inputs, argument_types, result_types):
    """A function that calls the model, and prints the bits of each result as integers."""
    lines = []
    arguments = [f"tensor<{dims}{element}>" for dims, element in argument_types]
    for i, (array, (_, element)) in enumerate(zip(inputs, argument_types, strict=True)):
        static = f"tensor<{''.join(f'{size}x' for size in array.shape)}{element}>"
        lines.append(f"%c{i} = arith.constant {literal(array)} : {static}")
        lines.append(f"%a{i} = tensor.cast %c{i} : {static} to {arguments[i]}")
    results = [f"tensor<{dims}{element}>" for dims, element in result_types]
    lines.append(
        f"%r:{len(results)} = call @main({', '.join(f'%a{i}' for i in range(len(inputs)))})"
        f" : ({', '.join(arguments)}) -> ({', '.join(results)})"
    )
    for i, (dims, element) in enumerate(result_types):
        op = {"f32": "arith.bitcast", "i8": "arith.extui", "i1": "arith.extui"}.get(element)
        bits = "i64" if element == "i64" else "i32"
        lines += [
            f"%b{i} = {op or 'tensor.cast'} %r#{i} : {results[i]} to tensor<{dims}{bits}>",
            f"%u{i} = tensor.cast %b{i} : tensor<{dims}{bits}> to tensor<*x{bits}>",
            f"call @printMemref{bits.upper()}(%u{i}) : (tensor<*x{bits}>) -> ()",
        ]
    body = "\n".join(lines)
    return f"""
        func.func private @printMemrefI32(tensor<*xi32>)
        func.func private @printMemrefI64(tensor<*xi64>)
        func.func @caller() {{
          {body}
          return
        }}"""


def run_lowered(model, inputs, libraries):
    """The results, with bytes as uint8."""
    lowered = call("qopt", model, "--qopt-lower-to-linalg")
    assert not re.search(r"qopt\.|!quant|\bui8|xui8", lowered), lowered
    return run_linalg(lowered, inputs, libraries)


def run_linalg(lowered, inputs, libraries):
    arguments, results = re.search(r"@main(.*) -> (.*) {", lowered).groups()
    result_types = re.findall(TENSOR, results)
    caller = write_caller(inputs, re.findall(TENSOR, arguments), result_types)
    program = call("mlir-opt", *PASSES, stdin=lowered.rstrip().removesuffix("}") + caller + "}")
    printed = call(
        "mlir-runner",
        "-e=caller",
        "--entry-point-result=void",
        f"--shared-libs={libraries}/libmlir_runner_utils.so,{libraries}/libmlir_c_runner_utils.so",
        stdin=program,
    )
    arrays = []
    for text, (_, element) in zip(printed.split("Unranked")[1:], result_types, strict=True):
        shape = re.findall(r"\d+", re.search(r"sizes = \[(.*?)\]", text)[1])
        bits = np.array(re.findall(r"-?\d+", text.split("data =")[1]), np.int64)
        bits = bits.reshape(tuple(map(int, shape)))
        if element == "f32":
            arrays.append(bits.astype(np.int32).view(np.float32))
        else:
            arrays.append(bits.astype(np.uint8 if element == "i8" else TYPES[element]))
    return arrays
