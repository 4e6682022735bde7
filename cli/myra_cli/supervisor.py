"""Child processes that end with their parent, and can be started again when they die."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from myra_cli.log_file import LogFile
from myra_cli.output import ERROR_PREFIX
from myra_service.errors import SetupError
from myra_service.stderr import write_line

# Longer than any of them takes to drain.
_STOP_S = 8
# The wait before a restart doubles from the first to the longest, and begins anew for a process that had run steadily.
_FIRST_WAIT_S = 1
_LONGEST_WAIT_S = 30
_STEADY_S = 120
# vLLM gives the cause before two long tracebacks.
_TAIL_BYTES = 256 * 1024
_READ_BYTES = 64 * 1024
_LAST_OUTPUT_S = 1
# glibc otherwise keeps a heap for each inference thread, which costs hundreds of megabytes and gains nothing.
_ALLOCATOR = {"MALLOC_ARENA_MAX": "1"}


@dataclass(frozen=True)
class Program:
    name: str
    # A module and its arguments. It must end when its standard input does.
    arguments: Sequence[str]
    environment: Mapping[str, str]
    log_file: Path
    # Takes the end of its output, and says why it ended if that tells.
    explain: Callable[[str], str | None]


def serve(name: str, variables: Mapping[str, str], log_dir: Path) -> Program:
    """`myra-voice serve NAME`."""
    arguments = ["myra_cli", "serve", name, "--exit-with-parent"]
    return Program(name, arguments, {**_ALLOCATOR, **os.environ, **variables}, log_dir / f"{name}.log", last_error)


def last_error(output: str) -> str | None:
    errors = [line for line in output.splitlines() if line.startswith(ERROR_PREFIX)]
    return errors[-1].removeprefix(ERROR_PREFIX) if errors else None


def how_it_ended(status: int) -> str:
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    return how + (", which often means too little memory" if status == -signal.SIGKILL else "")


class Child:
    """Runs a program for the length of a `with`."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._log = LogFile(program.log_file)
        self._wait_s = _FIRST_WAIT_S
        self._restart_at_s: float | None = None

    def __enter__(self) -> Self:
        self._run = _Run(self._program, self._log)
        return self

    def __exit__(self, *_: object) -> None:
        self._run.stop()

    def check(self) -> None:
        """Raises if it has ended."""
        if self._run.has_ended():
            raise SetupError(self._cause())

    def keep_running(self) -> None:
        """Call it often. It never waits for a restart."""
        name, now_s = self._program.name, time.monotonic()
        if self._restart_at_s is None and self._run.has_ended():
            if now_s - self._run.started_at_s >= _STEADY_S:
                self._wait_s = _FIRST_WAIT_S
            self._restart_later(self._cause())
        elif self._restart_at_s is not None and now_s >= self._restart_at_s:
            try:
                self._run, self._restart_at_s = _Run(self._program, self._log), None
            except OSError as error:  # Too little memory, as may have ended it.
                self._restart_later(f"The {name} service cannot be started: {error.strerror}.")

    def _restart_later(self, cause: str) -> None:
        write_line(f"Warning: {cause} Restarting {self._program.name} in {self._wait_s} s.")
        self._restart_at_s = time.monotonic() + self._wait_s
        self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)

    def _cause(self) -> str:
        status, program = self._run.stop(), self._program
        told = program.explain(self._run.tail.decode(errors="replace"))
        return told or f"The {program.name} service {how_it_ended(status)}. Look in {program.log_file}."


class _Run:
    """One process. Its output comes through a pipe, so it never meets a full disk, and the log can rotate."""

    def __init__(self, program: Program, log: LogFile) -> None:
        self.started_at_s = time.monotonic()
        self.tail = b""
        self._is_stopped = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", *program.arguments],
            env=program.environment,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Out of reach of the terminal's Ctrl-C, so that the parent decides the order in which they end. Not a
            # session of its own, which Linux would give an equal share of the cores whatever its niceness.
            process_group=0,
        )
        self._copying = threading.Thread(target=self._copy_output, args=[log], name=program.name, daemon=True)
        self._copying.start()

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def stop(self) -> int:
        """Gives the exit status."""
        if not self._is_stopped:  # Later, its number may be another process's.
            self._is_stopped = True
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_S)
            # Also whatever it started, and left behind.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._copying.join(_LAST_OUTPUT_S)
            assert self._process.stdin
            self._process.stdin.close()
        return self._process.wait()

    def _copy_output(self, log: LogFile) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            unfinished = b""
            while data := pipe.read(_READ_BYTES):
                self.tail = (self.tail + data)[-_TAIL_BYTES:]
                data = unfinished + data
                # Whole lines, so that a rotation splits none. A progress bar ends its own with a carriage return.
                end = len(data) if len(data) > _READ_BYTES else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
                unfinished = data[end:]
                if end:
                    log.write(data[:end])
            if unfinished:
                log.write(unfinished + b"\n")
