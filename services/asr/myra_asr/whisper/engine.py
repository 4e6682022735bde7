"""Whisper behind the engine interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import structlog

from myra_asr.audio import RATE
from myra_asr.engine import Engine, Job, Transcript
from myra_asr.settings import AsrSettings
from myra_asr.stages import Steps
from myra_asr.whisper.model import Whisper, load_fault
from myra_asr.whisper.recogniser import Recognition
from myra_asr.whisper.redecode import with_redecode
from myra_asr.whisper.stages import Detect, Read
from myra_service.errors import SetupError

log = structlog.get_logger()


class WhisperEngine(Engine):
    # Whisper closes half a sentence with a full stop.
    punctuation_is_evidence = False

    def __init__(self, whisper: Whisper) -> None:
        self._whisper = whisper
        self.languages = whisper.languages
        self.max_batch = whisper.max_batch

    def run(self, rows: Sequence[Any]) -> Sequence[object]:
        return self._whisper.run(rows)

    def partial(self, job: Job) -> Steps[Transcript]:
        return Recognition(self._whisper, job).partial()

    def final(self, job: Job) -> Steps[Transcript]:
        return Recognition(self._whisper, job).final()

    def final_of_file(self, job: Job) -> Steps[Transcript]:
        return with_redecode(self._whisper, job)

    def text(self, tokens: tuple[int, ...]) -> str:
        return self._whisper.text(tokens)


def load_whisper(folder: Path, settings: AsrSettings) -> WhisperEngine:
    try:
        whisper = Whisper(folder, settings)
        # A missing CUDA library shows only at the first inference. That call also compiles kernels, which differ
        # between one row and many, and a batch that does not fit in memory should fail now.
        for rows in sorted({1, whisper.max_batch}):
            encodings = whisper.encode([whisper.window.around(np.zeros(RATE, np.float32))] * rows)
            whisper.detect([Detect(encoding) for encoding in encodings])
            whisper.read([Read(encoding, "en", hint=[], max_tokens=4) for encoding in encodings])
    except SetupError:
        raise
    except Exception as error:  # The tokenizer raises a plain Exception.
        raise load_fault(folder, error) from None
    log.info(
        "asr model loaded",
        window=whisper.window.name.lower(),
        threads=settings.asr_threads,
        max_batch=whisper.max_batch,
    )
    return WhisperEngine(whisper)
