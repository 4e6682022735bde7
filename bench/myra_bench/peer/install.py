"""Pipecat's own environment. Its pins of protobuf and soundfile clash with ours."""

import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path
from rich.console import Console

from myra_service.errors import SetupError

_REQUIREMENTS = ("pipecat-ai[whisper,piper,websocket]", "uvicorn")
_INSTALL_S = 1800


def installed_venv() -> Path:
    """Takes the release that is current at the first call, and keeps it."""
    venv = user_cache_path("myra-voice") / "peers" / "pipecat"
    finished, log_file = venv / "installed", venv.with_name("pipecat-install.log")
    if not finished.exists():
        Console(stderr=True, markup=False, soft_wrap=True).print(f"Installing Pipecat into {venv}")
        try:
            venv.parent.mkdir(parents=True, exist_ok=True)
            with log_file.open("wb") as log:
                for command in (
                    [sys.executable, "-m", "venv", str(venv)],
                    [str(venv / "bin/python"), "-m", "pip", "install", *_REQUIREMENTS],
                ):
                    subprocess.run(command, stdout=log, stderr=log, check=True, timeout=_INSTALL_S)
        except (OSError, subprocess.SubprocessError):
            raise SetupError(f"Pipecat could not be installed. Look in {log_file}, then run this again.") from None
        finished.touch()
    return venv
