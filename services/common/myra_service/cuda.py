"""The CUDA library that CTranslate2 asks the loader for, by name, at its first inference on a GPU."""

import ctypes
from importlib import metadata

from myra_service.errors import SetupError, first_line

_CUBLAS = "libcublas.so.12"


def preload() -> None:
    """The `cuda` extra's copy is not on the loader's path, but a library that is already loaded is found by its name.

    Without the extra, the system's copy serves, as in a CUDA image.
    """
    wheels = metadata.distributions(name="nvidia-cublas-cu12")
    copies = (str(wheel.locate_file(f"nvidia/cublas/lib/{_CUBLAS}")) for wheel in wheels)
    try:
        ctypes.CDLL(next(copies, _CUBLAS))
    except OSError as error:
        raise SetupError(
            f"cuBLAS 12 cannot be loaded: {first_line(error)}. Install it with `pip install '.[cuda]'` in a checkout."
        ) from None
