"""Writing to standard error in a way that can neither fail nor wait."""

import os
import select
import sys


def write_line(text: str) -> bool:
    """Says whether all of it went out: the disk may be full, or the pipe's reader gone or stalled.

    It passes Python's buffer by, which would keep a failed line and then fail the process's exit with it.
    """
    data = f"{text}\n".encode(errors="backslashreplace")
    try:
        descriptor = sys.stderr.fileno()
        # A pipe that is called writable takes this much without waiting.
        while data and select.select([], [descriptor], [], 0)[1]:
            data = data[os.write(descriptor, data[: select.PIPE_BUF]) :]
    except (OSError, ValueError, AttributeError):  # The last two: it is closed, or the process was started without it.
        pass
    return not data
