"""The `qopt` command."""

import os
import signal
import sys

from ._command import PROGRAM


def main() -> None:
    # Python ignores these, and a program that replaces it would too.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, ["qopt", *sys.argv[1:]])


if __name__ == "__main__":
    main()
