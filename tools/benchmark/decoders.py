"""Measures models with state: one against llama.cpp, and the others against ONNX Runtime."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from . import environments, host, unedited
from .llama import Llama
from .markdown import table
from .process import BenchmarkError, Command, progress, resident, run, run_with_cost
from .workspace import cached, digest, sources

CACHE = "present.*=past_key_values.*"
PROMPT_TOKENS = 512
Turn = Callable[[], float]


@dataclass(frozen=True)
class Decoder(unedited.Unedited):
    carry: str = CACHE


_TEXT, _STEP = "text-generation-with-past", "decoder_with_past_model.onnx"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = {
    "smollm": Decoder("SmolLM2-135M", f"optimum:{SMOLLM}:{_TEXT}", "text"),
    "gpt2": Decoder("GPT-2", f"optimum:openai-community/gpt2:{_TEXT}", "text"),
    "t5": Decoder("T5-small", unedited.MODELS["t5-encoder"].source, "cross", _STEP),
    "whisper": Decoder("Whisper-tiny", unedited.MODELS["whisper-encoder"].source, "cross", _STEP),
    "silero": Decoder(
        "Silero VAD", unedited.MODELS["silero"].source, "frames", carry="stateN=state"
    ),
}
NAMES = (*MODELS, "large")


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def _describe_error(expected: np.ndarray, found: np.ndarray) -> str:
    """The mean KL divergence; or for single probabilities, the largest difference."""
    if expected.shape[-1] == 1:
        return f"{np.abs(found - expected).max():.4f}"
    was, now = _log_softmax(expected), _log_softmax(found)
    return f"{(np.exp(was) * (was - now)).sum(-1, dtype=np.float64).mean():.4f}"


def _interleave(turns: Sequence[Turn], rounds: int) -> list[list[float]]:
    times = [[turn() for turn in turns] for _ in range(rounds)]
    return [list(series) for series in zip(*times, strict=True)]


def _lead(own: list[float], peer: list[float]) -> str:
    return f"{median(theirs / ours for ours, theirs in zip(own, peer, strict=True)):.2f}x"


def _teams() -> list[list[int]]:
    return [host.cpus()[:count] for count in (1, 2) if count <= len(host.cpus())]


class Bench:
    """One model's files. Those in `scratch` are made anew in each run of the benchmark."""

    def __init__(self, qopt: Path, parent: Path, data: Path, model: Decoder, scratch: Path) -> None:
        self.qopt, self.parent, self.model, self.scratch = qopt, parent, model, scratch
        self.texts = [data / "wikitext" / f"{part}.txt" for part in ("calibration", "evaluation")]
        key = digest(sources("decode_data"), [text.read_text() for text in self.texts])
        self.peers, self.exporter = environments.peers(parent), environments.optimum(parent)
        folder = unedited.fetch(model.source, parent)
        self.floats = folder / model.file
        worker = self.exporter.worker("decode_data")
        self.runs = cached(
            folder / f"runs-{key}",
            lambda output: [*worker, model.family, folder, output, *self.texts],
        )

    def quantize(self, name: str, *flags: str | Path) -> Path:
        progress(f"Quantizing {self.model.title}: {name}")
        path = self.scratch / f"{name}.mlirbc"
        run([self.qopt, "quantize", self.floats, "--carry", self.model.carry, *flags, "-o", path])
        return path

    def compile(self, model: Path, keeps_last: bool = False) -> Path:
        path = self.scratch / f"lib{model.stem}{'-last' * keeps_last}.so"
        last = ["--last", "logits:1"] * keeps_last
        run([self.qopt, "compile", model, "--carry", self.model.carry, *last, "-o", path])
        return path

    def command(self, model: Path, runs: str, *flags: str | Path) -> Command:
        worker = self.peers.worker("decode_run")
        return [*worker, model, self.runs / runs, "--carry", self.model.carry, *flags]

    def outputs(self, model: Path) -> np.ndarray:
        """For text, those of the second half of each piece, as llama-perplexity takes them."""
        how = ["pieces", "--apart"] if self.model.family == "text" else ["steps"]
        run(self.command(model, *how, "--output", self.scratch / "outputs.npy"))
        return np.asarray(np.load(self.scratch / "outputs.npy"))


def _time_against_llama(
    bench: Bench, llama: Llama, own: Path, peer: Path, rounds: int
) -> list[str]:
    library, cells = bench.compile(own, keeps_last=True), []
    for is_prompt in True, False:
        for cpus in _teams():
            with ExitStack() as stack:
                ours, memory = (
                    stack.enter_context(resident(command, cpus))
                    for command in (
                        bench.command(library, "steps", *["--first"] * is_prompt),
                        bench.peers.worker("bandwidth"),
                    )
                )
                theirs = [partial(llama.time_once, peer, cpus, is_prompt, x) for x in (False, True)]
                times, gigabyte, *options = _interleave([ours, memory, *theirs], rounds)
            best = min(options, key=median)
            rates = [1000 * (PROMPT_TOKENS if is_prompt else 1) / median(x) for x in (times, best)]
            cell = f"{rates[0]:.0f} / {rates[1]:.0f} = {_lead(times, best)}"
            # At this depth, SmolLM2's cache is 30 layers of two tensors of 192 floats a token.
            read = own.stat().st_size + 30 * 2 * 192 * 4 * (PROMPT_TOKENS + 16)
            share = read / 1e9 * median(gigabyte) / median(times)
            cells.append(
                cell if is_prompt else f"{cell}, {share:.0%} of {1e3 / median(gigabyte):.0f} GB/s"
            )
    return cells


def _against_llama(bench: Bench, rounds: int) -> str:
    llama = Llama(bench.parent, bench.exporter, SMOLLM, bench.texts)
    data: list[str | Path] = ["--data", bench.runs / "calibration"]
    (bench.scratch / "cache.yaml").write_text("version: 1\ncache: {type: i8}\n")
    cache: list[str | Path] = ["--recipe", bench.scratch / "cache.yaml"]
    own = {
        "int8": bench.quantize("int8", "--weights", "int8"),
        "int8, 8-bit cache": bench.quantize("cache", "--weights", "int8", *cache),
        "int4, no data": bench.quantize("blind", "--weights", "int4"),
        "int4": bench.quantize("int4", "--weights", "int4", *data),
    }
    peers = {form: llama.model(form) for form in ("Q8_0", "Q4_0")}
    peers |= {f"{form}, imatrix": llama.model(form, True) for form in ("Q4_0", "IQ4_NL")}
    expected = bench.outputs(bench.floats)
    errors = [
        (f"qopt {name}", path, _describe_error(expected, bench.outputs(bench.compile(path))))
        for name, path in own.items()
    ]
    errors += [
        (f"llama.cpp {k}", v, f"{llama.measure_divergence(v):.4f}") for k, v in peers.items()
    ]
    rows = [[name, f"{path.stat().st_size / 1e6:.1f}", error] for name, path, error in errors]
    speeds = [
        [f"{bits} / {form}", *_time_against_llama(bench, llama, own[bits], peers[form], rounds)]
        for bits, form in (("int8", "Q8_0"), ("int4", "Q4_0"))
    ]
    jobs = [
        f"{job}, {len(cpus)} thread(s)" for job in ("Prompt", "Generation") for cpus in _teams()
    ]
    return f"{table(['Form', 'MB', 'KL'], rows)}\n{table(['Tokens a second', *jobs], speeds)}"


def _against_onnxruntime(bench: Bench, rounds: int) -> list[str]:
    is_text, has_weights = bench.model.family == "text", bench.model.family != "frames"
    flags = ["--weights", "int8"] if has_weights else ["--data", str(bench.runs / "steps")]
    own = bench.quantize("own", *flags)
    worker = bench.peers.worker("onnxruntime_dynamic")
    peer = cached(
        bench.floats.with_suffix(".int8.onnx"), lambda output: [*worker, bench.floats, output]
    )
    expected = bench.outputs(bench.floats)
    errors = [_describe_error(expected, bench.outputs(x)) for x in (bench.compile(own), peer)]
    row = [bench.model.title, " / ".join(errors)]
    for cpus in _teams():
        with ExitStack() as stack:
            models = bench.compile(own, keeps_last=is_text), peer
            turns = [stack.enter_context(resident(bench.command(x, "steps"), cpus)) for x in models]
            ours, theirs = _interleave(turns, 3 * rounds)
        row.append(f"{median(ours):.3f} / {median(theirs):.3f} = {_lead(ours, theirs)}")
    return row


def _take_large_model(bench: Bench) -> str:
    """`bench` is that of a model with the same vocabulary."""
    key = digest(environments.OPTIMUM_PINS, sources("seeded_decoder"))
    worker = bench.exporter.worker("seeded_decoder")
    floats = cached(bench.parent / f"large-{key}", lambda output: [*worker, output]) / "model.onnx"
    quantized, carry = bench.scratch / "large.mlirbc", ["--carry", CACHE]
    data: list[str | Path] = ["--data", bench.runs / "pieces", *carry]
    steps: dict[str, Command] = {
        "quantize, no data": ["quantize", floats, "--weights", "int4", "-o", quantized],
        "quantize": ["quantize", floats, "--weights", "int4", *data, "-o", quantized],
        "compile": ["compile", quantized, *carry, "-o", bench.scratch / "liblarge.so"],
        "export": ["export", quantized, "-o", bench.scratch / "int4.onnx"],
        "export in float": ["export", floats, "-o", bench.scratch / "float.onnx"],
    }
    costs = {name: run_with_cost([bench.qopt, *words])[1] for name, words in steps.items()}
    rows = [[k, f"{cost.seconds:.0f}", f"{cost.megabytes / 1e3:.1f}"] for k, cost in costs.items()]
    files = {"float.onnx": floats, "int4.onnx": bench.scratch / "liblarge.so"}
    for name, original in files.items():
        error = _describe_error(bench.outputs(original), bench.outputs(bench.scratch / name))
        if float(error) > 0.01:
            raise BenchmarkError(f"ONNX Runtime finds a KL divergence of {error} in {name}")
    return table(["A seeded decoder of 2.7 GB", "Seconds", "Peak GB"], rows)


def report(qopt: Path, data: Path, parent: Path, names: Sequence[str], rounds: int) -> None:
    rows = []
    for name in names or NAMES:
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            bench = Bench(qopt, parent, data, MODELS.get(name, MODELS["smollm"]), Path(scratch))
            if name == "smollm":
                print(_against_llama(bench, rounds), flush=True)
            elif name == "large":
                print(_take_large_model(bench), flush=True)
            else:
                rows.append(_against_onnxruntime(bench, rounds))
    if rows:
        steps = [f"ms a step, {len(cpus)} thread(s)" for cpus in _teams()]
        print(table(["qopt / ONNX Runtime, int8", "Error", *steps], rows))
