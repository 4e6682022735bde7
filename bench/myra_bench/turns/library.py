"""Finds each recording's trace, and records those that are missing."""

from collections.abc import Sequence
from pathlib import Path

import grpc
from pydantic import ValidationError

from myra_asr.main import load
from myra_asr.settings import AsrSettings
from myra_bench.progress import track
from myra_bench.recordings import Recording
from myra_bench.turns.record import record
from myra_bench.turns.trace import Trace
from myra_service.errors import SetupError
from myra_service.grpc_options import CHANNEL_OPTIONS
from myra_service.grpc_server import serving


async def traces_for(recordings: Sequence[Recording], folders: Sequence[Path]) -> list[Trace]:
    """Looks in every folder, and keeps new traces in the first."""
    owners: dict[str, Recording] = {}
    for recording in recordings:
        if (owner := owners.setdefault(f"{recording.path.stem}.json", recording)).path != recording.path:
            raise SetupError(f"{owner.path} and {recording.path} would share a trace. Rename one of them.")
    try:
        folders[0].mkdir(parents=True, exist_ok=True)
        kept = {file.name: file for folder in reversed(folders) for file in folder.iterdir()}
        traces = {name: _read(kept[name]) for name in owners if name in kept}
        if missing := [name for name in owners if name not in kept]:
            async with (
                load(AsrSettings.load()) as service,
                serving(service) as port,
                grpc.aio.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as channel,
            ):
                for name in track(missing, "Recording traces"):
                    traces[name] = await record(channel, owners[name])
                    traces[name].write(folders[0] / name)
    except OSError as error:
        raise SetupError(f"Cannot use {error.filename}: {error.strerror}. Give --traces another folder.") from None
    return [traces[f"{recording.path.stem}.json"] for recording in recordings]


def _read(file: Path) -> Trace:
    try:
        return Trace.read(file)
    except ValidationError:
        raise SetupError(f"{file} is not a trace. Delete it, and it will be recorded again.") from None
