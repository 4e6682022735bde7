"""The entry point. It imports next to nothing before it can take a Ctrl-C quietly."""

import signal
import sys


def main() -> None:
    # Unwinds like Ctrl-C, so that a download or a child process is cleaned up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from myra_cli.commands import run

        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
