"""vLLM's own venv: its CUDA libraries and pins clash with the recogniser's."""

import hashlib
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

import myra_llm
from myra_cli.output import err
from myra_cli.vllm.settings import VllmSettings
from myra_service.errors import SetupError

REQUIREMENTS = Path(myra_llm.__file__).with_name("requirements-vllm.txt")


def venv_dir() -> Path:
    """A new pin or another Python gets a new one."""
    digest = hashlib.sha256(REQUIREMENTS.read_bytes() + f"{sys.base_prefix}{sys.version_info[:2]}".encode())
    return user_cache_path("myra-voice") / f"vllm-{digest.hexdigest()[:12]}"


def is_installed() -> bool:
    return (venv_dir() / "installed").exists()


def check(settings: VllmSettings) -> None:
    """Raises what can be known before anything is downloaded."""
    if settings.vllm_command:
        if not shutil.which(settings.vllm_command[0]):
            raise SetupError(
                f"MYRA_VLLM_COMMAND begins with {settings.vllm_command[0]}, which is not a program. "
                "Correct it, or unset it to have vLLM installed."
            )
    elif not is_installed() and not find_spec("ensurepip"):
        raise SetupError("This Python cannot make vLLM's venv. Install python3-venv, or set MYRA_VLLM_COMMAND.")


def command(settings: VllmSettings) -> list[str]:
    """Installs vLLM first, if that is needed."""
    check(settings)
    if settings.vllm_command:
        return settings.vllm_command
    folder = venv_dir()
    if not is_installed():
        try:
            _install(folder)
        except (OSError, subprocess.CalledProcessError) as error:
            cause = error.strerror if isinstance(error, OSError) else "the reason is above"
            raise SetupError(
                f"vLLM could not be installed in {folder}: {cause}. Check the network and the free disk space, "
                "or set MYRA_VLLM_COMMAND or MYRA_LLM_URL."
            ) from None
    return [str(folder / "bin/vllm"), "serve"]


def _install(folder: Path) -> None:
    """A venv cannot be moved into place, as its scripts hold its path. It counts once its last file is written."""
    with FileLock(f"{folder}.lock"):
        if is_installed():  # Another process held the lock, and made it.
            return
        err.print(f"Installing vLLM in {folder}. This is done once, and downloads several gigabytes.")
        subprocess.run([sys.executable, "-I", "-m", "venv", "--clear", folder], check=True)
        pip = [str(folder / "bin/python"), "-I", "-m", "pip", "install", "-r", str(REQUIREMENTS)]
        subprocess.run(pip, check=True, stdout=sys.__stderr__)
        (folder / "installed").touch()
