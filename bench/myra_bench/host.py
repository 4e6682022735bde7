"""The machine that the harness runs on."""

import platform
import re
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

import psutil

from myra_service.cpus import cpu_budget

_PACKAGES = (
    "myra-voice",
    "ctranslate2",
    "faster-whisper",
    "onnxruntime",
    "piper-tts",
    "xllamacpp",
    "grpcio",
    "uvicorn",
)
_CPU_INFO = Path("/proc/cpuinfo")
_GPU_QUERY = ("nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader")
_GPU_QUERY_S = 30


@dataclass(frozen=True)
class Host:
    cpu: str
    # Those that this process may use.
    cores: int
    memory_gib: float
    gpus: tuple[str, ...]
    system: str
    versions: dict[str, str]

    @classmethod
    def here(cls) -> Self:
        model = re.search(r"^model name\s*: (.+)", _CPU_INFO.read_text() if _CPU_INFO.exists() else "", re.MULTILINE)
        return cls(
            model[1] if model else platform.machine(),
            cpu_budget(),
            round(psutil.virtual_memory().total / 2**30, 1),
            _gpus(),
            platform.platform(),
            {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES},
        )

    def __str__(self) -> str:
        return f"{self.cpu}, {self.cores} cores, {self.memory_gib:g} GiB, {'; '.join(self.gpus) or 'no GPU'}"


def _gpus() -> tuple[str, ...]:
    try:
        return tuple(subprocess.check_output(_GPU_QUERY, text=True, timeout=_GPU_QUERY_S).splitlines())
    except (OSError, subprocess.SubprocessError):
        return ()
