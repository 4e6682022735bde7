"""Holds a real model at a gate, so that each race has one outcome."""

import asyncio
import threading
from contextlib import asynccontextmanager

from myra_asr.inference import Inference
from myra_asr.whisper.engine import WhisperEngine
from tests.asr.calls import served


class Gate:
    """Stands in for a model. Calls of one method wait until the gate opens, and all are recorded."""

    def __init__(self, model, held):
        self._model, self._held = model, held
        self._open = threading.Event()
        self.open, self.close = self._open.set, self._open.clear
        self.calls = []

    def __getattr__(self, name):
        def call(argument):
            if name == self._held:
                self.calls.append(argument)
                assert self._open.wait(30)
            return member(argument)

        member = getattr(self._model, name)
        return call if callable(member) else member

    def batches(self, stage):
        return [rows for rows in self.calls if isinstance(rows[0], stage)]

    def rows(self, stage):
        return [row for rows in self.batches(stage) for row in rows]

    async def reached(self):
        await eventually(lambda: self.calls)


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


@asynccontextmanager
async def gated(vad, whisper):
    gate = Gate(whisper, "run")
    async with served(Inference(vad, WhisperEngine(gate), None)) as asr:
        try:
            yield asr, gate
        finally:
            gate.open()
