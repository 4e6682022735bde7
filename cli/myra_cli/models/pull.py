"""Brings one model into the cache, whole or not at all."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from myra_cli import extras
from myra_service.errors import SetupError
from myra_service.model_cache import Kind, ModelCache


def pull(cache: ModelCache, kind: Kind, name: str) -> Path:
    """Gives what `ModelCache.find` gives. A model that is already there costs no network call and no write."""
    if cache.find(kind, name) is None:
        try:
            _fill(cache, kind, name)
        except OSError as error:
            raise SetupError(
                f"Cannot write to the model cache {cache.root}: {error.strerror}. Mend that, or set MYRA_MODEL_DIR."
            ) from None
    return cache.require(kind, name)


def pull_optional(cache: ModelCache, kind: Kind, name: str, *, ask_again: bool) -> str | None:
    """Gives the reason if the model cannot be had. That is remembered, so that later starts need no network."""
    if cache.find(kind, name) is not None:
        return None
    refusal = refusal_file(cache, kind, name)
    if refusal.exists() and not ask_again:
        return refusal.read_text(encoding="utf-8")
    try:
        pull(cache, kind, name)
    except SetupError as error:
        if os.access(refusal.parent, os.W_OK):
            refusal.write_text(str(error), encoding="utf-8")
        return str(error)
    refusal.unlink(missing_ok=True)
    return None


def refusal_file(cache: ModelCache, kind: Kind, name: str) -> Path:
    """Says why an optional model could not be had."""
    entry = cache.entry(kind, name)
    return entry.with_name(entry.name + ".unavailable")


def scratch_folder(cache: ModelCache, entry: Path) -> Path:
    """Where an entry is put together. Whoever fills it holds the `.lock` file beside it."""
    return cache.root / ".unfinished" / f"{entry.parent.name}-{entry.name}"


def _fill(cache: ModelCache, kind: Kind, name: str) -> None:
    # Imported here, so that a start from a full cache needs none of the `convert` extra.
    extras.require("convert")
    from filelock import FileLock

    from myra_cli.models.sources import Unavailable, fetch

    entry = cache.entry(kind, name)
    entry.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_folder(cache, entry)
    with FileLock(f"{scratch}.lock"):
        if cache.find(kind, name) is not None:  # Another process held the lock, and fetched it.
            return
        print(f"Fetching the {kind.label} {name}", file=sys.stderr)
        scratch.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch) as building:
            whole = Path(building) / "model"
            whole.mkdir()
            try:
                fetch(kind, name, scratch / "downloads", whole)
            except Unavailable as cause:
                raise SetupError(
                    f"The {kind.label} {name} cannot be had: {cause}. "
                    f"Check {kind.setting} and the network, then run `myra-voice models pull`."
                ) from None
            for file in whole.iterdir():
                with file.open("rb") as written:
                    os.fsync(written.fileno())
            shutil.rmtree(entry, ignore_errors=True)  # What is left of an entry whose model file was deleted.
            whole.rename(entry)
        shutil.rmtree(scratch)
