"""How an entry of the cache comes to be: whole or not at all."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from myra_service.model_cache import Kind, ModelCache


def fill(cache: ModelCache, kind: Kind, name: str, build: Callable[[Path], None]) -> None:
    """`build` is given an empty folder for the files. What it puts beside that folder outlives an interruption."""
    entry = cache.entry(kind, name)
    scratch = cache.root / ".unfinished" / f"{entry.parent.name}-{entry.name}"
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{scratch}.lock"):
        if cache.find(kind, name) is not None:  # Another process held the lock, and filled it.
            return
        whole = scratch / "whole"
        shutil.rmtree(whole, ignore_errors=True)
        whole.mkdir(parents=True)
        build(whole)
        for file in whole.iterdir():
            with file.open("rb") as written:
                os.fsync(written.fileno())
        shutil.rmtree(entry, ignore_errors=True)  # What is left of an entry whose model file was deleted.
        whole.rename(entry)
        shutil.rmtree(scratch)


def refusal_file(cache: ModelCache, kind: Kind, name: str) -> Path:
    """Says why an optional model could not be had."""
    entry = cache.entry(kind, name)
    return entry.with_name(entry.name + ".unavailable")
