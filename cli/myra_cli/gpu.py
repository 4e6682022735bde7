"""What the settings need of the GPU. Each check gives what it found, or raises the fault with its mend."""

import ctypes
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from myra_asr.settings import AsrSettings
from myra_cli.vllm.settings import VllmSettings
from myra_service import cuda
from myra_service.errors import SetupError

# The first driver of each major CUDA version. CTranslate2 is built for 12, and the pinned vLLM for 13.
_FIRST_DRIVER = {12: 525, 13: 580}
_QUERY_S = 20


def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise SetupError(
            "No NVIDIA driver was found. Install one (give a container `--gpus all`), or use --profile cpu."
        ) from None


@dataclass(frozen=True)
class GpuNeeds:
    for_ctranslate2: bool
    for_vllm: bool

    @classmethod
    def of(cls, asr: AsrSettings, vllm: VllmSettings) -> Self:
        return cls(
            for_ctranslate2=asr.asr_device == "cuda",
            # A command of the operator's may be any build.
            for_vllm=vllm.is_wanted and not vllm.vllm_command,
        )

    def checks(self) -> dict[str, Callable[[], str]]:
        checks: dict[str, Callable[[], str]] = {}
        if self.for_ctranslate2 or self.for_vllm:
            checks |= {"GPU driver": self._check_driver, "GPU device": _check_device}
        if self.for_ctranslate2:
            checks["cuBLAS 12"] = _check_cublas
        if self.for_vllm:
            checks["C compiler"] = _check_compiler
        return checks

    def _check_driver(self) -> str:
        version = ctypes.c_int()
        _driver().cuDriverGetVersion(ctypes.pointer(version))
        major, needed = version.value // 1000, 13 if self.for_vllm else 12
        if major < needed:
            other = ", or set MYRA_VLLM_COMMAND or MYRA_LLM_URL" if major >= min(_FIRST_DRIVER) else ""
            raise SetupError(
                f"The NVIDIA driver is for CUDA {major}, and CUDA {needed} is needed. "
                f"Install version {_FIRST_DRIVER[needed]} or newer{other}."
            )
        return f"for CUDA {major}.{version.value % 1000 // 10}"


def _check_device() -> str:
    driver, count = _driver(), ctypes.c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.pointer(count))
    if not count.value:
        raise SetupError(f"No GPU is visible (CUDA status {status}). Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.")
    return f"{count.value} visible"


def _check_cublas() -> str:
    cuda.preload()
    return "loads"


def _check_compiler() -> str:
    """vLLM's Triton builds a Python extension at every first start, and looks for its tools in this way."""
    named = os.environ.get("CC")
    compiler = shutil.which(named) if named else shutil.which("gcc") or shutil.which("clang")
    if compiler is None:
        cause = f"CC names {named}, which is not a program" if named else "neither gcc nor clang was found"
        raise SetupError(
            f"vLLM needs a C compiler, and {cause}. Install one (`apt install gcc python3-dev`), or set MYRA_LLM_URL."
        )
    trial = [compiler, "-fsyntax-only", "-I", sysconfig.get_path("include"), "-x", "c", "-"]
    result = subprocess.run(trial, input="#include <Python.h>\n", capture_output=True, text=True)
    if result.returncode:
        cause = next((line.partition("error: ")[2] for line in result.stderr.splitlines() if "error: " in line), "")
        raise SetupError(
            f"vLLM needs to compile against Python's headers, and {compiler} cannot ({cause or 'it failed'}). Install "
            f"them (`apt install libc6-dev python{sysconfig.get_python_version()}-dev`), or set MYRA_LLM_URL."
        )
    return f"{compiler}, with Python's headers"


def memory_mib() -> tuple[int, int] | None:
    """Free and total, of the first visible card. Asking CUDA itself would take some of it."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    query = ["nvidia-smi", f"--id={first}", "--query-gpu=memory.free,memory.total", "--format=csv,noheader,nounits"]
    try:
        free, total = subprocess.check_output(query, text=True, timeout=_QUERY_S).split(",")
        return int(free), int(total)
    except (OSError, ValueError, subprocess.SubprocessError):  # A card that shares the host's memory says "[N/A]".
        return None
