"""Times the codec library and PyTorch in turns, once their results are seen to be equal."""

import argparse
import ctypes
import json
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch

# A table that fits in the cache, BERT's word table, and ResNet-18's gradients as they are sent.
SHAPES = ((8192, 64), (30522, 768), (365_000, 32))
CASTS = {
    "fp16": (torch.float16, 65504.0),
    "bf16": (torch.bfloat16, torch.finfo(torch.bfloat16).max),
    "hfp8": (torch.float8_e4m3fn, 240.0),
}
ROW_FORMATS = {"int8": "byte", "int4": "4bit", "int2": "2bit"}
VALUES_PER_ROUND = 10_000_000

Calls = dict[str, Callable[[], Any]]


class Library:
    def __init__(self, path: str) -> None:
        library = ctypes.CDLL(path)
        self._encode, self._decode = library.encodeRows, library.decodeRows
        buffer = ctypes.c_void_p, ctypes.c_size_t
        for function in self._encode, self._decode:
            function.argtypes = [ctypes.c_char_p, ctypes.c_size_t, *buffer, *buffer]
            function.restype = ctypes.c_bool

    def encode(self, name: str, values: Any, codes: Any) -> Any:
        buffers = values.data_ptr(), values.numel(), codes.data_ptr(), codes.nbytes
        if not self._encode(name.encode(), values.shape[1], *buffers):
            raise ValueError(f"cannot encode {name}")
        return codes

    def decode(self, name: str, codes: Any, values: Any) -> Any:
        buffers = codes.data_ptr(), codes.nbytes, values.data_ptr(), values.numel()
        if not self._decode(name.encode(), values.shape[1], *buffers):
            raise ValueError(f"cannot decode {name}")
        return values


def cast_calls(library: Library, name: str, x: Any) -> Iterator[Calls]:
    """Both sides write to tensors that already exist."""
    dtype, limit = CASTS[name]
    # PyTorch has no HFP8. Its E4M3 gives the same bytes for values 256 times as large.
    factor = 256 if name == "hfp8" else 1
    scaled, codes, values = x * factor, x.to(dtype), torch.empty_like(x)
    yield {
        "qopt": lambda: library.encode(name, x, codes),
        "pytorch": lambda: codes.copy_(torch.clamp(scaled, -limit, limit, out=values)),
        "unclamped": lambda: codes.copy_(scaled),
    }
    yield {
        "qopt": lambda: library.decode(name, codes, values),
        "pytorch": lambda: values.copy_(codes),
    }


def row_calls(library: Library, name: str, x: Any) -> Iterator[Calls]:
    """PyTorch's operators allocate their results, so qopt is given a new tensor too."""
    pack = getattr(torch.ops.quantized, f"embedding_bag_{ROW_FORMATS[name]}_prepack")
    unpack = getattr(torch.ops.quantized, f"embedding_bag_{ROW_FORMATS[name]}_unpack")
    codes = pack(x)
    yield {
        "qopt": lambda: library.encode(name, x, torch.empty_like(codes)),
        "pytorch": lambda: pack(x),
    }
    yield {
        "qopt": lambda: library.decode(name, codes, torch.empty_like(x)),
        "pytorch": lambda: unpack(codes),
    }


def check_equal(calls: Calls, factor: int) -> None:
    ours = calls["qopt"]().clone()
    ours = ours * factor if factor != 1 else ours
    if not torch.equal(ours.view(torch.uint8), calls["pytorch"]().view(torch.uint8)):
        raise ValueError("qopt and PyTorch disagree")


def time_in_turns(calls: Calls, rounds: int, runs: int) -> dict[str, float]:
    """The median of each call's milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds * runs):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(each) for name, each in times.items()}


def keep_freed_memory() -> None:
    """Otherwise page faults on each new tensor take most of the time, on either side."""
    trim_threshold, most_mappings = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(most_mappings, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Library)
    parser.add_argument("rounds", type=int)
    options = parser.parse_args()

    keep_freed_memory()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    results = []
    for rows, columns in SHAPES:
        x = torch.randn(rows, columns) * 0.05
        runs = max(VALUES_PER_ROUND // x.numel(), 1)
        for name in *CASTS, *ROW_FORMATS:
            steps = (cast_calls if name in CASTS else row_calls)(options.library, name, x)
            for step, calls in zip(("encode", "decode"), steps, strict=True):
                check_equal(calls, 256 if (name, step) == ("hfp8", "decode") else 1)
                case = {"shape": f"{rows}x{columns}", "format": name, "step": step}
                results.append({"case": case, "times": time_in_turns(calls, options.rounds, runs)})
    print(json.dumps(results))


if __name__ == "__main__":
    main()
