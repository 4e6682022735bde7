import asyncio

import httpx

from myra_service import metrics
from myra_service.drain import ask_to_drain
from myra_service.grpc_server import Health, serving
from myra_service.ports import free_ports
from myra_service.settings import ProcessSettings
from tests.support.fake_services import FakeLlm


async def test_the_probes_follow_a_services_life():
    [port], state = free_ports(1), Health()

    async def statuses():
        return [(await http.get(path)).status_code for path in ("/healthz", "/readyz", "/metrics")]

    async with (
        metrics.serving_metrics(ProcessSettings(port=1, metrics_port=port), state.probes),
        httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, verify=False) as http,
    ):
        assert await statuses() == [503, 503, 200]
        async with serving(FakeLlm().service, state=state) as service_port:
            assert await statuses() == [200, 200, 200]
            assert await asyncio.to_thread(ask_to_drain, f"127.0.0.1:{service_port}", 20)
            assert await statuses() == [200, 503, 200]
            assert "\nmyra_draining 1.0\n" in (await http.get("/metrics")).text
    metrics.DRAINING.set(0)


async def test_a_request_that_is_never_finished_is_closed(monkeypatch):
    monkeypatch.setattr(metrics, "_REQUEST_S", 0.05)
    [port] = free_ports(1)
    async with metrics.serving_metrics(ProcessSettings(port=1, metrics_port=port), {}), asyncio.timeout(20):
        for sent in (b"", b"GET /metrics HTTP/1.1\r\n"):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(sent)
            assert await reader.read() == b""
            writer.close()
