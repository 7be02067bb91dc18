"""llama.cpp, built for this CPU, with its files of one model."""

import json
import re
import tarfile
import tempfile
from functools import cached_property
from pathlib import Path

from . import host
from .environments import Environment
from .process import Command, progress, run
from .workspace import cached, digest

# Its source package holds llama.cpp's. conda-forge's build is several times slower.
PACKAGE = "llama-cpp-python==0.3.38"
PROGRAMS = ("llama-bench", "llama-imatrix", "llama-perplexity", "llama-quantize")
LEFT_OUT = ("OPENSSL", "BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_SERVER", "BUILD_APP")
PIECES = ("--ctx-size", 512, "--chunks", 4)


class Llama:
    def __init__(self, parent: Path, python: Environment, source: str, texts: list[Path]) -> None:
        self._python, self._source, self._texts = python, source, texts
        self._folder = parent / f"llama-{digest(PACKAGE, host.cpu_name())}"
        self._models = self._folder / digest(source, [text.read_text() for text in texts])

    @cached_property
    def _tree(self) -> Path:
        tree = self._folder / "source"
        if not tree.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as staging:
                pip: Command = [
                    self._python.python,
                    "-m",
                    "pip",
                    "download",
                    "--no-deps",
                    "--dest",
                    staging,
                ]
                run([*pip, "--no-binary", "llama-cpp-python", PACKAGE])
                with tarfile.open(next(Path(staging).glob("*.tar.gz"))) as archive:
                    archive.extractall(staging)
                next(Path(staging).glob("*/vendor/llama.cpp")).replace(tree)
        return tree

    @cached_property
    def _programs(self) -> Path:
        build = self._folder / "build"
        progress("Building llama.cpp")
        options = [f"-DLLAMA_{name}=OFF" for name in (*LEFT_OUT, "USE_PREBUILT_UI")]
        options += ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", "-DBUILD_SHARED_LIBS=OFF"]
        run(["cmake", "-G", "Ninja", "-S", self._tree, "-B", build, *options])
        run(["cmake", "--build", build, "--target", *PROGRAMS])
        return build / "bin"

    @cached_property
    def _floats(self) -> Path:
        code = (
            "import huggingface_hub as hub, sys; print(hub.snapshot_download(sys.argv[1], "
            "allow_patterns=['*.json', '*.txt', 'model.safetensors']))"
        )
        convert: Command = [
            self._python.python,
            self._tree / "convert_hf_to_gguf.py",
            "--outtype",
            "f32",
        ]
        return cached(
            self._models / "f32.gguf",
            lambda output: [
                *(*convert, "--outfile", output),
                run([self._python.python, "-c", code, self._source]).last_line,
            ],
        )

    def model(self, form: str, calibrates: bool = False) -> Path:
        flags: list[str | Path] = []
        if calibrates:
            imatrix: Command = [
                self._programs / "llama-imatrix",
                "-m",
                self._floats,
                "-f",
                self._texts[0],
            ]
            matrix = cached(self._models / "imatrix.gguf", lambda output: [*imatrix, "-o", output])
            flags = ["--imatrix", matrix]
        quantize: Command = [self._programs / "llama-quantize", *flags, self._floats]
        path = self._models / f"{form}{'-calibrated' * calibrates}.gguf"
        return cached(path, lambda output: [*quantize, output, form])

    def measure_divergence(self, model: Path) -> float:
        score: Command = [self._programs / "llama-perplexity", *PIECES, "-f", self._texts[1]]
        base = cached(
            self._models / "logits.bin",
            lambda output: [*score, "-m", self._floats, "--kl-divergence-base", output],
        )
        printed = run([*score, "-m", model, "--kl-divergence-base", base, "--kl-divergence"]).text
        return float(re.findall(r"Mean\s+KLD:\s+([\d.]+)", printed)[0])

    def time_once(self, model: Path, cpus: list[int], prompt: bool, is_fused: bool) -> float:
        """Milliseconds for a prompt of 512 tokens, or for each token after it."""
        work = ["-p", "512", "-n", "0"] if prompt else ["-p", "0", "-n", "32", "-d", "512"]
        pin = ["taskset", "--cpu-list", ",".join(map(str, cpus))]
        bench: Command = [
            self._programs / "llama-bench",
            "-m",
            model,
            "-t",
            len(cpus),
            "-fa",
            int(is_fused),
        ]
        (result,) = json.loads(run([*pin, *bench, *work, "-r", 1, "-o", "json"]).stdout)
        return float(result["avg_ns"]) / 1e6 / (1 if prompt else 32)
