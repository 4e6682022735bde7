"""What the clients' programs share. Each runs in its client's venv, with a file of 24 kHz PCM to ask, and a folder.

All that they know of the gateway is OPENAI_BASE_URL and OPENAI_API_KEY.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

RATE, FRAME_BYTES, FRAME_S = 24000, 1920, 0.04
INSTRUCTIONS = "You are Sam, the voice assistant of a travel agency. Answer in one short sentence."
GREET = "Say hello."

errors = []


def _loopback_only(event, arguments):
    """Stops a look-up or a connection before it is made, so no telemetry can leave a test."""
    host = arguments[0] if event == "socket.getaddrinfo" else None
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in (None, "127.0.0.1", b"127.0.0.1"):
        errors.append(f"It tried to reach {host}")
        raise ConnectionRefusedError(host)


class _Errors(logging.Handler):
    def emit(self, record):
        errors.append(self.format(record))


sys.addaudithook(_loopback_only)
logging.getLogger().addHandler(_Errors(logging.ERROR))


class Microphone:
    """Gives silence in real time, except for what it is told to say."""

    def __init__(self):
        self._pcm = b""

    def ask(self):
        self._pcm = Path(sys.argv[2]).read_bytes()

    async def frame(self):
        await asyncio.sleep(FRAME_S)
        frame, self._pcm = self._pcm[:FRAME_BYTES], self._pcm[FRAME_BYTES:]
        return frame.ljust(FRAME_BYTES, b"\0")


async def until(condition):
    while not (errors or condition()):
        await asyncio.sleep(FRAME_S)
    assert not errors, errors


def run(**ways):
    """Runs the way that the first argument names. It gives the messages as (role, text), and all that was spoken."""
    messages, speech = asyncio.run(asyncio.wait_for(ways[sys.argv[1]](), 150))
    Path(sys.argv[3], "speech.pcm").write_bytes(speech)
    Path(sys.argv[3], "report.json").write_text(json.dumps({"errors": errors, "messages": messages}))
