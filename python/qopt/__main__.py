"""The `qopt` command."""

import os
import signal
import sys

from ._command import ORIGIN, PROGRAM


def main() -> None:
    # Python ignores these, and a program that replaces it would too.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, ["qopt", *sys.argv[1:]], {**os.environ, **ORIGIN})


if __name__ == "__main__":
    main()
