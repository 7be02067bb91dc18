"""Runs or times a library from `qopt compile`, through its C API."""

import ctypes
import functools
import sys
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import runner
from .samples import Sample

API_VERSIONS = (1, 2)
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


Addresses = ctypes.Array[c_void_p]


def list_addresses(arrays: list[NDArray[Any]]) -> Addresses:
    addresses = (c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
    # The arrays must live as long as their addresses.
    vars(addresses)["arrays"] = arrays
    return addresses


class Library:
    def __init__(self, model: Path, threads: int) -> None:
        self.api, self.context = ctypes.CDLL(str(model.absolute())), c_void_p()
        if self.api.qopt_api_version() not in API_VERSIONS:
            sys.exit(f"{model} does not have a known version of the C API")
        self.api.qopt_describe.restype = POINTER(Description)
        self.api.qopt_message.restype = c_char_p
        self.api.qopt_output.restype = c_void_p
        self.check(self.api.qopt_create(threads, ctypes.byref(self.context)))
        self.ports = self.api.qopt_describe(self.context).contents

    def check(self, status: int) -> None:
        if status:
            sys.exit(self.api.qopt_message(self.context, status).decode())

    def reset(self) -> None:
        self.check(self.api.qopt_reset(self.context))

    def bind(self, inputs: Sample) -> tuple[Addresses, Addresses]:
        """The addresses of the inputs' shapes, and of the inputs."""
        arguments = []
        for port in self.ports.inputs[: self.ports.input_count]:
            arguments.append(array := inputs[port.name.decode()])
            if (array.dtype.name, array.ndim) != (TYPES[port.type], port.rank):
                sys.exit(f"the data does not fit the input {port.name.decode()}")
        return list_addresses([np.array(x.shape, np.int64) for x in arguments]), list_addresses(
            arguments
        )

    def allocate_outputs(self) -> list[NDArray[Any]]:
        """For the shapes that were last set. One that depends on data is empty."""
        return [
            np.empty(np.maximum(port.shape[: port.rank], 0).astype(int), TYPES[port.type])
            for port in self.ports.outputs[: self.ports.output_count]
        ]


def load(model: Path, inputs: Sample, cpus: list[int], settings: dict[str, str]) -> runner.Bound:
    library = Library(model, len(cpus))
    shapes, arguments = library.bind(inputs)
    library.check(library.api.qopt_set_shapes(library.context, shapes))
    results = library.allocate_outputs()
    run = functools.partial(library.api.qopt_run, library.context, arguments, list_addresses(results))
    return runner.Bound(lambda: library.check(run()), results.__getitem__)


if __name__ == "__main__":
    runner.main(load)
