"""Child processes that start, and end, together."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from myra_cli.output import ERROR_PREFIX
from myra_service.errors import SetupError

# Longer than any of them takes to drain.
_STOP_S = 8
# glibc otherwise keeps a heap for each inference thread, which costs hundreds of megabytes and gains nothing.
_ALLOCATOR = {"MALLOC_ARENA_MAX": "1"}


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log_file: Path

    def check(self) -> None:
        """Raises if it has ended."""
        status = self.process.poll()
        if status is None:
            return
        for line in reversed(self.log_file.read_text(errors="replace").splitlines()):
            if line.startswith(ERROR_PREFIX):
                raise SetupError(line.removeprefix(ERROR_PREFIX))
        raise SetupError(f"The {self.name} service {how_it_ended(status)}. Look in {self.log_file}, then start again.")


def how_it_ended(status: int) -> str:
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    return how + (", which often means too little memory" if status == -signal.SIGKILL else "")


def serve(name: str, variables: Mapping[str, str], log_dir: Path) -> contextlib.AbstractContextManager[Child]:
    """Runs `myra-voice serve NAME` for the length of the block."""
    arguments = ["myra_cli", "serve", name, "--exit-with-parent"]
    return run_module(name, arguments, {**_ALLOCATOR, **os.environ, **variables}, log_dir / f"{name}.log")


@contextlib.contextmanager
def run_module(name: str, arguments: list[str], environment: Mapping[str, str], log_file: Path) -> Iterator[Child]:
    """The module must end when its standard input does. The last run's log is kept beside the new one."""
    try:
        log_file.parent.mkdir(exist_ok=True)
        if log_file.exists():
            log_file.replace(log_file.with_suffix(".previous.log"))
        log = log_file.open("wb")
    except OSError as error:
        raise SetupError(
            f"Cannot write {log_file}: {error.strerror}. Mend that, or choose another --data-dir."
        ) from None
    with log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", *arguments],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            # Out of reach of the terminal's Ctrl-C, so that the parent decides the order in which they end. Not a
            # session of its own, which Linux would give an equal share of the cores whatever its niceness.
            process_group=0,
        )
    with process:
        try:
            yield Child(name, process, log_file)
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_S)
            # Also whatever it started, and left behind.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
