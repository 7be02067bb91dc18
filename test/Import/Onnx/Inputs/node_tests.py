"""Runs ONNX's own node tests through `qopt run`.

    node_tests.py --gaps FILE [--gaps FILE] [--all] [--computed-sizes] [FOLDER]
                  [-- FLAGS FOR QOPT RUN]

FOLDER holds one folder for each test, as Debian's libonnx-testdata does.
Without it, the tests come from the `onnx` package that this Python has.

A test counts if it is one node, not for training, of an operator in
docs/reference/onnx.md, on the supported element types. With --all it counts if
ONNX Runtime passes it, but for losses, text, ai.onnx.ml and 16-bit integers.

Operands that the importer may require to be constants are first turned into
initializers. So are those that give sizes, unless --computed-sizes is given.

The list of gaps has a line `TEST: REASON` for each test that is known to be
refused with an error that holds REASON, and a line `TEST: skip, WHY` for each
that is left out. Any other outcome fails the run, and so does a gap that passes.
"""

import argparse
import collections
import concurrent.futures
import dataclasses
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import warnings

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

REFERENCE = pathlib.Path(__file__).parents[4] / "docs/reference/onnx.md"
TYPES = {
    getattr(TensorProto, name)
    for name in ["FLOAT", "FLOAT16", "INT8", "UINT8", "INT32", "INT64", "BOOL"]
}
SHORT_TYPES = {TensorProto.INT16, TensorProto.UINT16}

# The first operand that becomes an initializer, with all after it, by operator.
CONSTANTS_FROM = {
    r"If|Loop|\w+Window": 0,
    r"AffineGrid|Cum\w+|DFT|DequantizeLinear|Dropout|\w+Integer|QLinear\w+|QuantizeLinear": 1,
    r"Reduce\w+|Resize|STFT|Squeeze|Unsqueeze|Upsample": 1,
    "Col2Im": 2,
    "Pad|Slice": 3,
}
SIZES_FROM = {
    "ConstantOfShape|Range": 0,
    "CenterCropPad|Col2Im|Expand|OneHot|Pad|Reshape|ScatterND|Slice|Split|Tile|TopK|Trilu": 1,
}


@dataclasses.dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list
    outputs: list


def read_folder(folder):
    def read_tensors(test, pattern):
        paths = sorted(test.glob(f"test_data_set_0/{pattern}"))
        return (onnx.load_tensor(str(path)) for path in paths)

    for path in sorted(folder.glob("*/model.onnx")):
        test = path.parent
        inputs, outputs = read_tensors(test, "input_*"), read_tensors(test, "output_*")
        yield Case(test.name, onnx.load(str(path)), inputs, outputs)


def read_package():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for test in collect_testcases(None):
            yield Case(test.name, test.model, *test.data_sets[0])


def has_types(case, types):
    ports = [*case.model.graph.input, *case.model.graph.output]
    return all(port.type.tensor_type.elem_type in types for port in ports)


def counts(case, operators, options):
    nodes = case.model.graph.node
    if options.all:
        return (
            has_types(case, TYPES)
            and not re.search("ai_onnx_ml|nllloss|test_sce|tfidf", case.name)
            and run(case, options, run_onnxruntime, bind=lambda *_: get_feeds(case))[0] == "passed"
        )
    return (
        len(nodes) == 1
        and not nodes[0].domain
        and nodes[0].op_type in operators
        and "training" not in case.name
        and has_types(case, TYPES | SHORT_TYPES)
    )


def to_array(tensor):
    if isinstance(tensor, TensorProto):
        return numpy_helper.to_array(tensor)
    return np.asarray(tensor)


def get_feeds(case):
    graph = case.model.graph
    weights = {tensor.name for tensor in graph.initializer}
    names = [port.name for port in graph.input if port.name not in weights]
    return dict(zip(names, map(to_array, case.inputs), strict=True))


def bind_constants(case, computed_sizes=False):
    """Makes initializers of some operands, and returns the other inputs."""
    feeds = get_feeds(case)
    rules = [*CONSTANTS_FROM.items(), *([] if computed_sizes else SIZES_FROM.items())]
    for node in case.model.graph.node:
        for pattern, first in rules:
            for name in node.input[first:] if re.fullmatch(pattern, node.op_type) else []:
                if name in feeds:
                    constant = numpy_helper.from_array(feeds.pop(name), name)
                    case.model.graph.initializer.append(constant)
    return feeds


def find_difference(found, expected):
    """Compares with the tolerances of ONNX's own runner."""
    if len(found) != len(expected):
        return f"{len(found)} outputs, expected {len(expected)}"
    for x, y in zip(found, expected, strict=True):
        if (x.dtype, x.shape) != (y.dtype, y.shape):
            return f"{x.dtype}{x.shape}, expected {y.dtype}{y.shape}"
        if x.dtype.kind == "f":
            same = np.isclose(x, y, rtol=1e-3, atol=1e-7, equal_nan=True)
        else:
            same = x == y
        if not same.all():
            return f"{x[~same][:4]}, expected {y[~same][:4]}"
    return None


class RefusalError(Exception):
    """A clear error, in place of results."""


def run_onnxruntime(case, feeds, _options):
    import onnxruntime

    try:
        return onnxruntime.InferenceSession(case.model.SerializeToString()).run(None, feeds)
    except Exception as error:
        raise RefusalError(str(error)) from error


def run_qopt(case, feeds, options):
    with tempfile.TemporaryDirectory() as folder:
        model, data, out = (f"{folder}/{n}" for n in ("m.onnx", "in.npz", "out.npz"))
        onnx.save(case.model, model)
        np.savez(data, *feeds.values())
        command = [options.qopt, "run", model, "--data", data, "-o", out]
        process = subprocess.run(
            command + options.flags, capture_output=True, text=True, timeout=120
        )
        if process.returncode == 1 and "error" in process.stderr:
            raise RefusalError(process.stderr.strip())
        process.check_returncode()
        with np.load(out) as results:
            return list(results.values())


def run(case, options, engine, bind=bind_constants):
    """Returns "passed", "refused" or "FAILED", and the details."""
    try:
        found = engine(case, bind(case, options.computed_sizes), options)
    except RefusalError as error:
        return "refused", str(error)
    except subprocess.SubprocessError as error:
        return "FAILED", str(error)
    difference = find_difference(found, [to_array(x) for x in case.outputs])
    return ("FAILED", difference) if difference else ("passed", "")


def read_gaps(paths):
    lines = (line.strip() for path in paths for line in path.read_text().splitlines())
    return dict(line.split(": ", 1) for line in lines if line and line[0] != "#")


def judge(outcome, details, gap):
    """What is wrong with this outcome, if anything."""
    if outcome == "passed":
        return gap and "passes, so take it off the list of gaps"
    if outcome == "refused" and gap and gap in details:
        return None
    return f"{outcome}: {details}"


def parse_arguments():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", nargs="?", type=pathlib.Path)
    parser.add_argument("--gaps", type=pathlib.Path, action="append", required=True)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--computed-sizes", action="store_true")
    parser.add_argument("--qopt", default="qopt")
    parser.add_argument("--only", default="", help="a regular expression for names")
    parser.add_argument("--onnxruntime", action="store_true", help="test that instead of qopt")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split])
    options.flags = words[split + 1 :]
    return options


def main():
    options = parse_arguments()
    gaps = read_gaps(options.gaps)
    operators = re.findall(r"^\| `(\w+)`", REFERENCE.read_text(), re.MULTILINE)
    cases = [
        case
        for case in (read_folder(options.folder) if options.folder else read_package())
        if re.search(options.only, case.name) and counts(case, operators, options)
    ]
    kept = [case for case in cases if not gaps.get(case.name, "").startswith("skip")]

    engine = run_onnxruntime if options.onnxruntime else run_qopt
    totals = collections.Counter()
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = pool.map(lambda case: run(case, options, engine), kept)
        for case, (outcome, details) in zip(kept, outcomes, strict=True):
            totals[outcome] += 1
            if problem := judge(outcome, details, gaps.get(case.name)):
                totals["unexpected"] += 1
                print(f"{case.name}: {problem}")
    print(
        f"{totals['passed']} of {len(kept)} passed, {totals['refused']} refused, "
        f"{len(cases) - len(kept)} left out, {totals['unexpected']} unexpected"
    )
    return 1 if totals["unexpected"] or not kept else 0


if __name__ == "__main__":
    sys.exit(main())
