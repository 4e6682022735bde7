"""Imports xllamacpp, which a process that only relays has no use for."""

import os
from importlib import import_module
from typing import Any

from myra_service.errors import SetupError, first_line

# OpenMP's threads wait for each other by spinning, by default for milliseconds. On a core that speech synthesis wants,
# that is time taken from the very thread that they wait for. This is some tens of microseconds.
_SPIN_VARIABLE, _SPIN_COUNT = "GOMP_SPINCOUNT", "1000"


def load_binding(device: str) -> Any:
    """Raises `SetupError` unless llama.cpp can run on the device."""
    is_ours = _SPIN_VARIABLE not in os.environ
    os.environ.setdefault(_SPIN_VARIABLE, _SPIN_COUNT)  # OpenMP reads it as it is loaded.
    try:
        binding = import_module("xllamacpp")
    except ImportError as error:
        raise SetupError(
            f"llama.cpp cannot be loaded: {first_line(error)}. On Debian or Ubuntu it needs the libgomp1 package."
        ) from None
    finally:
        if is_ours:
            del os.environ[_SPIN_VARIABLE]
    if device == "cuda" and not any(each["name"].startswith("CUDA") for each in binding.get_device_info()):
        raise SetupError(
            "MYRA_LLM_DEVICE is cuda, but llama.cpp finds no GPU. The xllamacpp on PyPI runs on the CPU only: "
            "install its makers' CUDA build and check the driver, use --profile gpu for vLLM, or set it to cpu."
        )
    return binding
