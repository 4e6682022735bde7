"""A disk that can really be filled: a tmpfs in a mount namespace of its own, which needs no root on most systems."""

import contextlib
import errno
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

# The namespace lives until this script's input ends, so it never outlives us.
_HOLD = 'mount -t tmpfs -o size="$1",mode=700 tmpfs "$0" && : > "$0/filler" && echo mounted && exec cat'
# Each is what `unshare` and then `nsenter` need. The second is for root, where user namespaces are turned off.
_WAYS = ((("--map-root-user", "--mount"), ("--user", "--preserve-credentials", "--mount")), (("--mount",),) * 2)


@dataclass(frozen=True)
class SmallDisk:
    # For a process that `launcher` has started. SQLite cannot use the other path, because it resolves links itself.
    inside: Path
    outside: Path
    launcher: tuple[str, ...]

    def fill(self, leaving_bytes: int = 0) -> None:
        with (self.outside / "filler").open("ab", buffering=0) as filler:
            try:
                while (wanted := shutil.disk_usage(self.outside).free - leaving_bytes) > 0:
                    filler.write(bytes(min(wanted, 2**20)))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def make_room(self) -> None:
        os.truncate(self.outside / "filler", 0)


@contextlib.contextmanager
def small_disk(size_mib: int, as_owner: Sequence[str] = ()) -> Iterator[SmallDisk | None]:
    """None where this user may not make one. `as_owner` is a command that changes to another user."""
    with tempfile.TemporaryDirectory(prefix="myra-disk-") as folder:
        Path(folder).chmod(0o755)
        for making, entering in _WAYS if shutil.which("unshare") and shutil.which("nsenter") else ():
            command = [*as_owner, "unshare", *making, "sh", "-c", _HOLD, folder, f"{size_mib}m"]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, process_group=0) as held:
                if held.stdout and held.stdout.readline():
                    launcher = ("nsenter", f"--target={held.pid}", *entering)
                    yield SmallDisk(Path(folder), Path(f"/proc/{held.pid}/root{folder}"), launcher)
                    return
        yield None
