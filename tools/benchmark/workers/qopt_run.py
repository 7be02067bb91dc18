"""Runs or times a library from `qopt compile`, through its C API."""

import ctypes
import sys
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import runner
from .samples import Sample

API_VERSION = 1
# By the value of `qopt_type`.
TYPES = ("float32", "int8", "uint8", "int32", "int64", "bool")


class Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("bytes", c_int64),
    )


class Description(ctypes.Structure):
    """The leading fields of `qopt_model`."""

    _fields_ = (
        ("name", c_char_p),
        ("target", c_char_p),
        ("inputs", POINTER(Port)),
        ("outputs", POINTER(Port)),
        ("input_count", c_int32),
        ("output_count", c_int32),
    )


def _addresses(arrays: list[NDArray[Any]]) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


def load(model: Path, inputs: Sample, cpus: list[int], settings: dict[str, str]) -> runner.Bound:
    library, context = ctypes.CDLL(str(model.absolute())), c_void_p()
    if library.qopt_api_version() != API_VERSION:
        sys.exit(f"{model} does not have version {API_VERSION} of the C API")
    library.qopt_describe.restype = POINTER(Description)
    library.qopt_message.restype = c_char_p

    def check(status: int) -> None:
        if status:
            sys.exit(library.qopt_message(context, status).decode())

    check(library.qopt_create(len(cpus), ctypes.byref(context)))
    ports = library.qopt_describe(None).contents
    arguments = [inputs[port.name.decode()] for port in ports.inputs[: ports.input_count]]
    for port, array in zip(ports.inputs[: ports.input_count], arguments, strict=True):
        if (array.dtype.name, array.ndim) != (TYPES[port.type], port.rank):
            sys.exit(f"the data does not fit the input {port.name.decode()} of {model}")
    shapes = [np.array(array.shape, np.int64) for array in arguments]
    check(library.qopt_set_shapes(context, _addresses(shapes)))
    ports = library.qopt_describe(context).contents
    results = [
        np.empty(port.shape[: port.rank], TYPES[port.type])
        for port in ports.outputs[: ports.output_count]
    ]
    addresses = _addresses(arguments), _addresses(results)
    return runner.Bound(lambda: check(library.qopt_run(context, *addresses)), results.__getitem__)


if __name__ == "__main__":
    runner.main(load)
