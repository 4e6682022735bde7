"""Users with a client each, and a project that they share."""

from types import SimpleNamespace


async def person(gateway, role="member", **more):
    user = await gateway.user(role, **more)
    return SimpleNamespace(**user, http=gateway.client(user["token"]))


async def shared_conversation(gateway, owner, *others, **project):
    """Gives the project's id and the conversation's."""
    member_ids = [each.id for each in (owner, *others)]
    project = await gateway.create("/projects", **{"name": "Ward", "member_ids": member_ids} | project)
    created = await owner.http.post("/conversations", json={"project_id": project["id"], "title": "Rota"})
    return project["id"], created.json()["id"]


def write(who, conversation, content="Hello"):
    return who.http.post(f"/conversations/{conversation}/messages", json={"content": content})


async def ask_typed(gateway, who, conversation, content):
    message = (await write(who, conversation, content)).json()
    headers = {"x-aig-conv-id": conversation, "x-aig-parent-msg-id": message["id"]}
    body = {"model": "myra", "messages": [{"role": "user", "content": content}]}
    response = await who.http.post(f"{gateway.url}/v1/chat/completions", json=body, headers=headers)
    assert response.status_code == 200, response.text


def refusal(response):
    return response.status_code, response.json()["code"]
