# RUN: %python %s %t
# A library takes the fastest of its targets that the CPU runs.
import harness as h
import libraries as lib

TINY = h.ROOT / "test/Tools/Driver/Inputs/tiny.mlir"


def check(architecture, targets, choices):
    x = h.normal(1, 4, 4, 2)
    model = h.quantize(TINY, x)
    expected = lib.pack(h.run(model, x, "--reference"))
    library = lib.compile_model(model, "all", "--target", "generic," + targets)
    for cpu, target in choices.items():
        assert lib.run_on(architecture, cpu, library, x) == (target, expected), cpu

    library = lib.compile_model(model, "tuned", "--target", targets)
    refusal, _ = lib.run_on(architecture, next(iter(choices)), library, x, status=1)
    assert refusal == f"this CPU runs none of the library's targets: {targets}"


@h.case
def x86():
    # Without XSAVE, the kernel would not keep the wide registers.
    choices = {"Nehalem": "generic", "Haswell": "x86-avx2", "Haswell,-xsave": "generic"}
    check("x86_64", "x86-avx512-vnni,x86-avx-vnni,x86-avx2", choices)


@h.case
def arm():
    choices = {"cortex-a72": "generic", "neoverse-n1": "arm-dotprod", "max": "arm-i8mm"}
    check("aarch64", "arm-i8mm,arm-dotprod", choices)


h.main()
