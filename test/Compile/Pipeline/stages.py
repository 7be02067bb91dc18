# RUN: %python %s %t
# The back end, one pass at a time and from the command line.
import re

import harness as h

STAGES = "legalize schedule select-kernels pack-weights emit-kernels plan-buffers lower-to-llvm"
TINY = (h.ROOT / "test/Tools/Driver/Inputs/tiny.mlir").read_text()


def without_messages(text):
    """Names reach an assertion's message through locations, which text drops."""
    return re.sub(r'do not fit .*"| \{qopt\.name = "[^"]*"\}', "", text)


@h.case
def each_stage_reads_back_what_the_last_printed():
    for shape in "1x4x4x2", "?x?x?x2":
        model = h.quantize(TINY.replace("1x4x4x2", shape), h.normal(2, 4, 4, 2))
        for target in "x86-avx2", "arm-i8mm":
            text = h.opt(model, f"--qopt-fuse=target={target}")
            for stage in STAGES.split():
                text = h.opt(text, f"--qopt-{stage}", "--verify-roundtrip")
            whole = h.opt(model, f"--qopt-compile=target={target}")
            assert without_messages(h.opt(text)) == without_messages(h.opt(whole))


@h.case
def subcommands_show_their_passes():
    model, data = h.model_file(TINY), h.data_file(h.normal(2, 4, 4, 2))
    printed = h.qopt("run", model, "--data", data, "-o", "y.npz", "--mlir-print-ir-after-all")
    dumps = re.findall(r"IR Dump After \w+ \(qopt-([\w-]+)\)", printed.stderr)
    assert dumps == ["fuse", *STAGES.split()], dumps
    timed = h.qopt("quantize", model, "--mlir-timing", "--data", data, "-o", "q.mlir").stderr
    assert timed.count("Execution time report") == 1 and "PreparePass" in timed, timed
    h.fails("bench", model, "--mlir-no-such-flag", saying="mlir-no-such-flag", status=2)


h.main()
