"""`myra-voice transcribe`: recordings in, text or subtitles out."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

import myra_client as myra
from myra_cli.output import ERROR_PREFIX, err, one_line
from myra_cli.remote import DEFAULT_URL, DataDir, Token, Url, connect
from myra_cli.transcript_files import Format, plan, write
from myra_service.errors import SetupError


def transcribe(
    files: Annotated[list[Path], typer.Argument(help="Recordings or videos, of any size.", readable=False)],
    asked: Annotated[Format | None, typer.Option("--format", help="Default: by the name in --out, or text.")] = None,
    out: Annotated[
        str | None, typer.Option(help="A file, or a folder for one file each. Default: standard output.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace transcripts that exist.")] = False,
    language: Annotated[str | None, typer.Option(help="A code such as de. Default: detected.")] = None,
    prompt: Annotated[str | None, typer.Option(help="Names and terms to expect.")] = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
    data_dir: DataDir = None,
) -> None:
    """Turn recordings into text, SRT or VTT, through a running stack."""
    recordings = list(dict.fromkeys(files))
    client = connect(url, token, data_dir)
    wanted, targets = plan(recordings, out, asked)
    job = _Job(client, wanted, language, prompt, overwrite, has_several=len(recordings) > 1)
    asyncio.run(job.run(recordings, targets))


@dataclass
class _Job:
    client: myra.Client
    wanted: Format
    language: str | None
    prompt: str | None
    overwrite: bool
    has_several: bool

    async def run(self, recordings: Sequence[Path], targets: Sequence[Path | None]) -> None:
        """A fault of one file does not stop the others. One of the stack does."""
        failed = 0
        async with self.client:
            for recording, target in zip(recordings, targets, strict=True):
                try:
                    await self._one(recording, target)
                except (SetupError, myra.AudioFileError) as fault:
                    if not self.has_several:
                        raise
                    failed += 1
                    err.print(ERROR_PREFIX + one_line(str(fault)), style="red")
        if failed:
            raise SetupError(f"{failed} of {len(recordings)} recordings got no transcript.")

    async def _one(self, recording: Path, target: Path | None) -> None:
        if target and os.path.lexists(target) and not self.overwrite:
            raise SetupError(f"{target} exists, so {recording} was left out. Pass --overwrite to replace it.")
        segments: list[myra.Segment] = []
        try:
            with _progress(_shown(recording)) as show:
                heard = self.client.transcribe(recording, language=self.language, prompt=self.prompt, on_progress=show)
                async for segment in heard:
                    segments.append(segment.model_copy(update={"text": one_line(segment.text)}))
        except (myra.MyraError, asyncio.CancelledError) as fault:
            if segments:
                err.print(f"The transcript of {_shown(recording)} stops at {_clock(segments[-1].end_s)}.")
                with contextlib.suppress(SetupError):
                    self._deliver(recording, target and target.with_stem(f"{target.stem}.partial"), segments)
            if isinstance(fault, myra.Refused) and not self.language and fault.details.get("param") == "language":
                raise SetupError(f"{recording}: {fault}") from None
            raise
        if not segments:
            err.print(f"No speech was heard in {_shown(recording)}.", style="yellow")
        self._deliver(recording, target, segments)

    def _deliver(self, recording: Path, target: Path | None, segments: Sequence[myra.Segment]) -> None:
        text = self.wanted.of(segments)
        if target is None:
            _print(f"==> {_shown(recording)} <==\n{text}\n" if self.has_several else text)
            return
        try:
            write(target, text, overwrite=self.overwrite)
        except OSError as error:
            _print(text)
            raise SetupError(f"Cannot write {target}: {error.strerror}. The transcript was printed instead.") from None
        err.print(f"Wrote {_shown(target)}")


@contextlib.contextmanager
def _progress(name: str) -> Iterator[Callable[[float, float], None]]:
    """A bar on a terminal, and else a line for each tenth."""
    if err.is_terminal:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        with Progress(*columns, TimeRemainingColumn(), console=err, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(name, total=None)
            yield lambda done_s, length_s: bar.update(task, completed=done_s, total=length_s)
        return
    shown_tenths = -1

    def show(done_s: float, length_s: float) -> None:
        nonlocal shown_tenths
        share = done_s / length_s if length_s else 1
        if int(10 * share) > shown_tenths:
            shown_tenths = int(10 * share)
            err.print(f"{name}: {int(100 * share)}% of {_clock(length_s)}")

    yield show


def _print(text: str) -> None:
    """In UTF-8 like the files, whatever the locale is."""
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SetupError(f"Cannot print the transcript: {error.strerror}.") from None


def _shown(path: Path) -> str:
    return one_line(os.fsencode(path).decode(errors="replace"))


def _clock(seconds: float) -> str:
    whole = round(seconds)
    return f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}"
