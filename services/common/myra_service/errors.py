"""The one kind of error that an operator is expected to mend."""


class SetupError(Exception):
    """Something about the set-up is wrong. The message is one line that names the cause and the mend."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down so that it can be quoted inside a `SetupError`."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
