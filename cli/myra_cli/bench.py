"""`myra-voice bench`."""

from pathlib import Path
from typing import Annotated

import typer

from myra_cli import extras, profiles
from myra_cli.output import out
from myra_cli.profiles import Profile, ProfileOption

app = typer.Typer(help="Measure a stack.", no_args_is_help=True)


@app.command()
def asr(
    recordings: Annotated[Path, typer.Argument(help="A folder with a manifest.jsonl.")],
    profile: ProfileOption = Profile.SMALL,
    tell_language: Annotated[bool, typer.Option(help="Tell both sides each recording's language.")] = False,
) -> None:
    """Word error rate and time of the ASR service, beside plain faster-whisper."""
    extras.require("bench")
    profiles.apply(profile)
    from rich.progress import track

    from myra_asr.settings import AsrSettings
    from myra_bench import asr

    out.print(asr.render(asr.run(recordings, AsrSettings.load(), tell_language, track)))
