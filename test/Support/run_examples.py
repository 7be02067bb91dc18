"""Runs the examples of a page of the manual: run_examples.py PAGE [FOLDER]

An `mlir` block is saved as model.mlir and a `yaml` block as recipe.yaml. A `console` block holds
shell commands after `$`, which must succeed. Under each stand consecutive lines of its output,
where `...` stands for any text, and the amount of white space does not matter.

The commands run in FOLDER, or else in a temporary folder outside the checkout. There `build` and
`examples` are links to those of the checkout.
"""

import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import harness as h

FILES = {"mlir": "model.mlir", "yaml": "recipe.yaml"}


def check_example(example):
    command, _, shown = example.replace("\\\n", "").partition("\n")
    # The Python that leads the PATH may lack NumPy.
    script = f'python3() {{ {shlex.quote(sys.executable)} "$@"; }}; {command}'
    output = h.call("bash", "-o", "pipefail", "-c", script)
    pattern = ".*?".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    assert re.search(pattern, " ".join(output.split())), f"{example}\nprinted:\n{output}"


def check_page(text, folder):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    assert any(language == "console" for language, _ in blocks), "the page has no example"
    os.chdir(folder)
    Path("build").symlink_to(h.BUILD)
    Path("examples").symlink_to(h.ROOT / "examples")
    for language, block in blocks:
        if language in FILES:
            Path(FILES[language]).write_text(block)
        elif language == "console":
            before, *examples = re.split(r"^\$ ", block, flags=re.M)
            assert not before, block
            for example in examples:
                check_example(example)


def main():
    text = Path(sys.argv[1]).read_text()
    if len(sys.argv) > 2:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
        Path(sys.argv[2]).mkdir(parents=True)
        check_page(text, sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as folder:
            check_page(text, folder)


if __name__ == "__main__":
    main()
