"""Pods behind their names, around one PostgreSQL, with mutual TLS as in the chart."""

import asyncio
import contextlib
import itertools
import os
import secrets
import signal
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from myra_bench.cluster.names import Names, serving_names
from myra_bench.cluster.pod import Kind, Pod
from myra_bench.postgres import Postgres, running_postgres
from myra_client import Client
from myra_service.authority import ensure_certificate
from myra_service.ports import free_ports
from myra_service.settings import MtlsSettings

_HTTP_S = 30


@dataclass(frozen=True)
class Template:
    """What the pods behind one name have in common."""

    name: str
    kind: Kind
    # A stand-in that loads no model, in place of the product's own process.
    scripted: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    launcher: tuple[str, ...] = ()


class Deployment:
    def __init__(
        self, postgres: Postgres, names: Names, http: httpx.AsyncClient, log_dir: Path, mtls_dir: Path
    ) -> None:
        self.postgres = postgres
        self.database = postgres.create_database()
        self.pods: dict[Pod, Template] = {}
        self._names = names
        self._http = http
        self._log_dir = log_dir
        self._numbers = itertools.count(2)
        self._port, self._metrics_port, self._replica_port = free_ports(3)
        self._mtls_dir = mtls_dir
        self._admin_token = secrets.token_hex(16)

    def address(self, name: str) -> str:
        return self._names.target(name, self._port)

    def in_service(self, name: str) -> list[Pod]:
        return [pod for pod, template in self.pods.items() if template.name == name and pod.in_service]

    async def add(self, *templates: Template) -> list[Pod]:
        """A pod is behind its name from before it is ready until it is removed, as in the chart."""
        pods = [self._pod(template) for template in templates]
        for pod, template in zip(pods, templates, strict=True):
            await pod.spawn()
            self.pods[pod] = template
            self._names.hosts[template.name].append(pod.host)
        # Gateways last: they are never ready if a service has failed, and only that service can say why.
        for pod in sorted(pods, key=lambda pod: pod.kind == "gateway"):
            await pod.until_ready()
        return pods

    async def remove(self, pod: Pod, number: signal.Signals) -> int:
        """Gives its exit status."""
        status = await pod.end(number)
        self._names.hosts[self.pods.pop(pod).name].remove(pod.host)
        return status

    async def new_tokens(self, count: int) -> list[str]:
        """Of new users who speak English."""
        gateway = next(pod for pod in self.pods if pod.kind == "gateway" and pod.in_service)
        async with Client(gateway.url, self._admin_token) as admin:
            users = f"/tenants/{(await admin.me()).tenant_id}/users"
            body = {"name": "myra-voice bench", "dictation_language": "en"}
            return [(await admin.request("POST", users, body))["token"] for _ in range(count)]

    def _pod(self, template: Template) -> Pod:
        number = next(self._numbers)
        name = f"{template.name}-{number}"
        variables = {
            "MALLOC_ARENA_MAX": "1",
            "MYRA_HOST": f"127.0.0.{number}",
            "MYRA_PORT": str(self._port),
            "MYRA_METRICS_PORT": str(self._metrics_port),
            "MYRA_REPLICA_PORT": str(self._replica_port),
            "MYRA_MTLS_DIR": str(self._mtls_dir),
            "MYRA_ASR_ADDRESSES": self.address("asr"),
            "MYRA_TTS_ADDRESS": self.address("tts"),
            "MYRA_LLM_ADDRESS": self.address("llm"),
            "MYRA_ADMIN_TOKEN": self._admin_token,
            **self.postgres.variables(self.database),
            **template.variables,
        }
        real = ("myra_cli", "serve", template.kind, "--exit-with-parent")
        command = ("myra_bench.cluster.scripted", template.kind) if template.scripted else real
        log_file = self._log_dir / f"{name}.log"
        return Pod(
            name, template.kind, command, os.environ | variables, log_file, self._http, launcher=template.launcher
        )


@contextlib.asynccontextmanager
async def deployed(postgres_programs: Path, log_dir: Path) -> AsyncIterator[Deployment]:
    """It has no pods yet."""
    with running_postgres(postgres_programs) as postgres, tempfile.TemporaryDirectory() as mtls_dir:
        ensure_certificate(Path(mtls_dir), MtlsSettings.load().mtls_name)
        async with serving_names() as names, httpx.AsyncClient(trust_env=False, timeout=_HTTP_S) as http:
            deployment = Deployment(postgres, names, http, log_dir, Path(mtls_dir))
            try:
                yield deployment
            finally:
                await asyncio.gather(*(pod.end(signal.SIGKILL) for pod in deployment.pods))
