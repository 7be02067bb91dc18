"""Runs the examples of a page of the manual: run_examples.py PAGE FOLDER

An `mlir` block is saved as model.mlir and a `yaml` block as recipe.yaml. A `console` block holds a
command after `$`, then consecutive lines of its output. There `...` stands for any text, and the
amount of white space does not matter. Commands may name files under `examples/`.
"""

import os
import re
import shlex
import sys
from pathlib import Path

import harness as h

FILES = {"mlir": "model.mlir", "yaml": "recipe.yaml"}


def check_example(block):
    command, _, shown = block.partition("\n")
    prompt, program, *arguments = shlex.split(command)
    assert prompt == "$" and program in ("qopt", "cat") and shown.strip(". \n"), block
    if program == "cat":
        output = Path(*arguments).read_text()
    else:
        done = h.qopt(*(h.ROOT / a if a.startswith("examples/") else a for a in arguments))
        output = done.stderr + done.stdout
    pattern = ".*?".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    assert re.search(pattern, " ".join(output.split())), f"{block}\nprinted:\n{output}"


def main():
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", Path(sys.argv[1]).read_text(), re.M | re.S)
    assert any(language == "console" for language, _ in blocks), "the page has no example"
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    os.chdir(sys.argv[2])
    for language, block in blocks:
        if language in FILES:
            Path(FILES[language]).write_text(block)
        elif language == "console":
            check_example(block)


if __name__ == "__main__":
    main()
