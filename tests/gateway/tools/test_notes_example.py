"""The example, started and registered as docs/tools.md says, behind spoken turns."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from myra_service.ports import free_ports
from tests.support.fake_services import tool_call

EXAMPLES = Path(__file__).parents[3] / "examples"
SECRET = "a-long-secret"


@pytest.fixture
def url(tmp_path):
    (port,) = free_ports(1)
    command = [sys.executable, EXAMPLES / "notes_tool.py", str(port), tmp_path / "notes.db"]
    options = {"env": {"NOTES_SECRET": SECRET}, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            assert any("running on" in line for line in process.stderr)
            yield f"http://127.0.0.1:{port}/notes"
        finally:
            process.kill()


async def test_notes_are_kept_for_each_user_and_a_key_acts_once(url, gateway):
    secret = {"header": "Authorization", "value": f"Bearer {SECRET}"}
    given = {"url": url, "secret": secret, "timeout_s": 20}
    await gateway.create("/tools", **json.loads((EXAMPLES / "notes_tool.json").read_text()) | given)
    line = await gateway.call()

    async def result_of(**arguments):
        gateway.llm.scripts.append(tool_call("notes", arguments))
        assert (await line.ask("Do that to my notes, please."))["status"] == "ok"
        return json.loads(gateway.llm.requests[-1].messages[-1].content)

    assert await result_of(action="add", title="Shopping", text="Äpfel") == {"done": "add"}
    assert await result_of(action="list") == {"Shopping": "Äpfel"}
    assert "No note has this title" in (await result_of(action="delete", title="Rota"))["error"]

    headers = {"Authorization": secret["value"], "X-Myra-User-Id": "another", "Idempotency-Key": "one"}
    async with httpx.AsyncClient(headers=headers, verify=False, trust_env=False) as http:
        add = {"action": "add", "title": "Shopping", "text": "Milk"}
        twice = await asyncio.gather(http.post(url, json=add), http.post(url, json=add))
        assert [each.json() for each in twice] == [{"done": "add"}] * 2
        assert (await http.post(url, json={"action": "list"})).json() == {"Shopping": "Milk"}
        assert (await http.post(url, json=add, headers={"Authorization": "Bearer wrong"})).status_code == 401

    await result_of(action="delete", title="shopping")
    assert await result_of(action="list") == {}
