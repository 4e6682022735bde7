"""More unfinished connections than a gateway's process has descriptors."""

import contextlib
import socket
import subprocess

import httpx
import pytest

from myra_service.connections import raise_file_limit
from myra_service.ports import free_ports
from tests.support.certificates import Authority
from tests.support.stack import COMMAND, environment, wait_for

BEGINNINGS = {
    "http": [
        b"",
        b"GET /readyz HTTP/1.1\r\nHost: a\r\n",
        b"POST /admin/v1/conversations HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{",
        b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n",
    ],
    "https": [b"", b"\x16\x03\x01\x02\x00\x01"],
}


@pytest.mark.parametrize("scheme", BEGINNINGS)
def test_they_block_neither_readiness_nor_metrics_at_the_usual_file_limit(tmp_path, scheme):
    raise_file_limit()
    port, metrics_port, replica_port, nobody = free_ports(4)
    variables = dict.fromkeys(("MYRA_ASR_ADDRESSES", "MYRA_TTS_ADDRESS", "MYRA_LLM_ADDRESS"), f"127.0.0.1:{nobody}")
    variables |= {"MYRA_PORT": port, "MYRA_METRICS_PORT": metrics_port, "MYRA_DATA_DIR": tmp_path}
    floods = [(port, sent) for sent in BEGINNINGS[scheme]] + [(metrics_port, b"GET /")]
    if scheme == "https":
        folder = Authority().issue(tmp_path / "tls")
        variables |= {"MYRA_TLS_CERT_FILE": folder / "tls.crt", "MYRA_TLS_KEY_FILE": folder / "tls.key"}
        variables |= {"MYRA_MTLS_DIR": folder, "MYRA_REPLICA_PORT": replica_port}
        floods[-1] = (replica_port, b"")

    def get(url):
        # Less than any deadline, which would make room by itself.
        return httpx.get(url, trust_env=False, verify=False, timeout=8)

    # Both the soft and the hard limit, with a log that cannot be written.
    command = ["sh", "-c", 'ulimit -n 1024 && exec "$0" serve gateway 2>/dev/full', COMMAND]
    with subprocess.Popen(command, env=environment(**variables)) as gateway:
        try:
            wait_for(lambda: gateway.poll() is not None or (tmp_path / "admin-token").exists())
            for flooded, sent in floods:
                with contextlib.ExitStack() as stack:
                    for _ in range(1100):
                        stack.enter_context(socket.create_connection(("127.0.0.1", flooded))).sendall(sent)
                    assert get(f"{scheme}://127.0.0.1:{port}/readyz").json()["database"] is True, sent
                    assert get(f"http://127.0.0.1:{metrics_port}/metrics").is_success, sent
        finally:
            gateway.terminate()
    assert gateway.returncode == 0
