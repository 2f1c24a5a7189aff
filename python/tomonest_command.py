"""Starts the wheel's `tomonest` program. It stands outside the package, which would first import NumPy."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "tomonest", "tomonest")
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, sys.argv)
