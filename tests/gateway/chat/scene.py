"""What the chat tests set up and look at."""

import asyncio
import json

import httpx
import openai

from tests.llm.scripted_server import ScriptedServer, status

QUESTION = [{"role": "user", "content": "What time is it?"}]
NOTE_SCHEMA = {"type": "object", "properties": {"note": {"type": "integer"}}, "required": ["note"]}
CONV, PARENT, VOICE = "x-aig-conv-id", "x-aig-parent-msg-id", "x-aig-voice-lang"


class ToolServer(ScriptedServer):
    """`requests` holds each call's arguments, and `keys` its idempotency key."""

    def __init__(self):
        super().__init__()
        self.keys = []
        self.default = lambda body: status(200, {"deleted": body["note"]})

    async def _reply_to(self, reader):
        _, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = httpx.Headers([line.split(": ", 1) for line in lines])
        self.requests.append(json.loads(await reader.readexactly(int(headers["content-length"]))))
        self.keys.append(headers["idempotency-key"])
        return self._replies.popleft() if self._replies else self.default(self.requests[-1])

    async def register(self, gateway):
        tool = {"name": "delete_note", "description": "Deletes a note.", "parameters": NOTE_SCHEMA, "url": self.url}
        await gateway.create("/tools", tenant_id=gateway.me["tenant_id"], **tool)


def never():
    return asyncio.Event()


def official(gateway, token=None):
    http = httpx.AsyncClient(verify=False, trust_env=False)
    return openai.AsyncOpenAI(
        base_url=f"{gateway.url}/v1", api_key=token or gateway.token, max_retries=0, http_client=http
    )


def post(gateway, headers=None, client=None, **body):
    body = {"model": "myra", "messages": QUESTION} | body
    return (client or gateway.admin).post(f"{gateway.url}/v1/chat/completions", json=body, headers=headers)


def refusal(response):
    assert response.headers["content-type"] == "application/json"
    return response.status_code, response.json()["error"]["code"]


def said(response):
    assert response.status_code == 200, response.text
    return response.json()["choices"][0]["message"]["content"]


def events(response):
    """Those of a stream that has been read to its end."""
    *chunks, done, rest = response.text.split("\n\n")
    assert (done, rest) == ("data: [DONE]", "")
    return [json.loads(chunk.removeprefix("data: ")) for chunk in chunks]


async def set_tenant(gateway, **values):
    response = await gateway.admin.patch(f"/tenants/{gateway.me['tenant_id']}", json=values)
    assert response.status_code == 200, response.text


async def conversation(gateway, **values):
    return (await gateway.create("/conversations", **values))["id"]


async def shared(gateway, *, local_only=False, **values):
    """A conversation of the admin's in a project, and the token of another member."""
    member = await gateway.user()
    members = [gateway.me["id"], member["id"]]
    project = await gateway.create("/projects", name="Team", local_only=local_only, member_ids=members)
    return await conversation(gateway, project_id=project["id"], **values), member["token"]


async def logged(gateway, columns):
    await gateway.resources.store.requests.flush()
    return [tuple(row) for row in gateway.sql(f"SELECT {columns} FROM requests ORDER BY created_at")]
