"""A child process's log under `up`: private, bounded, and never a reason for anything to fail."""

import contextlib
import os
from pathlib import Path

from myra_service.stderr import write_line

MAX_BYTES = 10 * 1024 * 1024


def make_private(folder: Path, names: list[str]) -> None:
    """For logs that an earlier start, or a restore, has left open to others. A linked folder may be others' too."""
    with contextlib.suppress(OSError):
        if not folder.is_symlink() and folder.is_dir():
            folder.chmod(0o700)
    with contextlib.suppress(OSError):
        for file in [file for name in names for file in folder.glob(f"{name}.*")]:
            with contextlib.suppress(OSError):
                if file.is_file():
                    file.chmod(0o600)


class LogFile:
    """At each start of `up`, and when it is full, NAME.log becomes NAME.previous.log."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._has_warned = False
        self._rotate()

    def write(self, lines: bytes) -> None:
        """The file is opened each time, so deleting it frees its space at once."""
        try:
            self.path.parent.mkdir(0o700, exist_ok=True)
            with contextlib.suppress(FileNotFoundError):
                if self.path.stat().st_size + len(lines) > MAX_BYTES:
                    self._rotate()
            with open(self.path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                size = file.tell()
                try:
                    while lines:
                        lines = lines[file.write(lines) :]
                except OSError:
                    with contextlib.suppress(OSError):
                        file.truncate(size)  # Half a line would spoil the next one too.
                    raise
        except OSError as error:
            if not self._has_warned:
                write_line(f"Warning: Cannot write {self.path}: {error.strerror}. Its lines are dropped meanwhile.")
            self._has_warned = True

    def _rotate(self) -> None:
        with contextlib.suppress(OSError):
            self.path.replace(self.path.with_suffix(".previous.log"))
