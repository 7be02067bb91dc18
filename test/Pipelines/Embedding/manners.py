# RUN: %python %s %t
# The libraries leave their host's process alone, as their symbols show.
import re

import harness as h
from archives import libraries, symbols

FORBIDDEN = re.compile(
    r"(_?exit|_Exit|quick_exit|abort|v?f?printf|f?puts|putchar|perror|stdout|stderr|signal|sigaction"
    r"|setenv|putenv|chdir|std::c(out|err|log)"
    r"|llvm::(outs|sys::Process::Exit|cl::ParseCommandLineOptions)\(.*)"
)
# MLIR's assertions refer to these from its headers, so they are looked for in the sources.
FORBIDDEN_IN_SOURCES = re.compile(
    r"\b(errs|dbgs|dump|report_fatal_error|reportFatal\w+)\(|WithColor"
)
# What compilers and MLIR keep for their own bookkeeping.
BOOKKEEPING = re.compile(
    r"guard variable|TypeID|getInterfaceID|getTypeName|CallbacksHolder|std::__ioinit|DW\.ref\."
    r"|llvm::Verify\w+Checks|llvm::hashing::|std::ignore|::attrNames$|^\.L|^__[a-z]+san"
)
GLOBALS = {
    "runLinker": "mutex",  # The one lock that lld needs.
    "createMachine": "initialized",  # A constant, whose initializer sets up LLVM's backends.
    "getKernels": "fastest",  # A constant: the codecs for this CPU.
}


def is_writable(symbol):
    return re.match(r"\.(t?bss|tdata|data(?!\.rel\.ro))", symbol.section)


def find(is_at_fault):
    return sorted(
        {
            f"{library.name}: {symbol.name}"
            for library in libraries().values()
            for symbol in symbols(library)
            if is_at_fault(symbol)
        }
    )


@h.case
def nothing_exits_or_prints():
    found = find(lambda symbol: FORBIDDEN.fullmatch(symbol.name))
    sources = [*h.ROOT.glob("lib/**/*.cpp"), *h.ROOT.glob("lib/**/*.h")]
    found += [str(path) for path in sources if FORBIDDEN_IN_SOURCES.search(path.read_text())]
    assert not found, "\n".join(found)


@h.case
def the_only_globals_are_known():
    """A command-line option would be one too."""
    found = find(lambda symbol: is_writable(symbol) and not BOOKKEEPING.search(symbol.name))
    known = "|".join(rf"::{function}\(.*\)::{name}$" for function, name in GLOBALS.items())
    unknown = [name for name in found if not re.search(known, name)]
    assert not unknown, "\n".join(unknown)
    assert len(found) == len(GLOBALS), found


h.main()
