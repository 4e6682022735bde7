"""One server process, and what a kubelet would do to it."""

import asyncio
import contextlib
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import httpx
from prometheus_client.parser import text_string_to_metric_families

from myra_service.errors import SetupError

Kind = Literal["gateway", "asr", "tts", "llm"]

# A first inference on a GPU compiles kernels for minutes.
_START_S = 900
_POLL_S = 0.25
_PYTHON = (sys.executable, "-P", "-m")
_OPEN_WORK = {
    "gateway": "aig_voice_sessions_open",
    "asr": "myra_asr_open_streams",
    "tts": "myra_tts_active_clips",
    "llm": "myra_llm_active_replies",
}


def open_work_metric(kind: Kind) -> str:
    return _OPEN_WORK[kind]


@dataclass(eq=False)
class Pod:
    name: str
    kind: Kind
    # A module and its arguments. It must end when its standard input does.
    command: Sequence[str]
    environment: Mapping[str, str] = field(repr=False)
    log_file: Path
    http: httpx.AsyncClient
    # Whether a load balancer would send to it.
    in_service: bool = False
    # A command that runs the process in its own place, as `nsenter` does.
    launcher: Sequence[str] = ()
    process: asyncio.subprocess.Process = field(init=False)

    @property
    def host(self) -> str:
        return self.environment["MYRA_HOST"]

    @property
    def port(self) -> int:
        return int(self.environment["MYRA_PORT"])

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"

    @property
    def _metrics_url(self) -> str:
        return f"http://{self.host}:{self.environment['MYRA_METRICS_PORT']}"

    async def spawn(self) -> None:
        with self.log_file.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self.launcher,
                *_PYTHON,
                *self.command,
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # Out of reach of Ctrl-C, which is for the harness to handle.
                process_group=0,
            )

    async def until_ready(self) -> None:
        deadline = asyncio.get_running_loop().time() + _START_S
        while not await self.is_ready():
            if self.process.returncode is not None or asyncio.get_running_loop().time() > deadline:
                *_, last_line = "", *self.log_file.read_text(errors="replace").splitlines()
                raise SetupError(f"{self.name} did not start. {self.log_file} ends with: {last_line}")
            await asyncio.sleep(_POLL_S)
        self.in_service = True

    def send(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.process.send_signal(number)

    async def end(self, number: signal.Signals) -> int:
        self.in_service = False
        self.send(number)
        return await self.process.wait()

    async def drain(self, timeout_s: int) -> int:
        """Runs the preStop hook, with nothing but the pod's environment, and gives its exit status."""
        self.in_service = False
        with self.log_file.open("ab") as log:
            hook = await asyncio.create_subprocess_exec(
                *_PYTHON, "myra_cli", "drain", f"--timeout-s={timeout_s}", env=self.environment, stdout=log, stderr=log
            )
        return await hook.wait()

    async def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        try:
            page = await self.http.get(f"{self._metrics_url}/metrics")
        except httpx.TransportError:
            raise SetupError(f"{self.name} has ended or hangs. Look in {self.log_file}.") from None
        lines = "\n".join(line for line in page.text.splitlines() if line.startswith(name))
        samples = (sample for family in text_string_to_metric_families(lines) for sample in family.samples)
        values = [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]
        if not values:
            raise LookupError(f"{self.name} has no metric {name}")
        return sum(values)

    async def open_work(self) -> int:
        return round(await self.metric(open_work_metric(self.kind)))

    async def is_ready(self) -> bool:
        url = self.url if self.kind == "gateway" else self._metrics_url
        try:
            return (await self.http.get(f"{url}/readyz")).is_success
        except httpx.TransportError:
            return False
