"""Keeps a process's size close to what it uses."""

import ctypes
import sys


def return_freed_memory() -> None:
    """Inference leaves large holes in the heap, which glibc would keep."""
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
