"""The one read of an answer."""

from uuid import uuid4

import pytest
import sqlalchemy as sa

from myra_gateway.ports.briefing import Briefing, read_briefing
from myra_gateway.ports.store.records import Author, Role
from myra_gateway.ports.store.sharing import ConversationNotFound, ConversationReadOnly
from myra_gateway.ports.store.tools import Tools
from tests.gateway.ports.test_store import TOKEN, it
from tests.support.databases import on_both

__all__ = ["it"]


@on_both
async def test_two_statements_give_all_that_an_answer_needs(it):
    store, me = it.store, await it.access.authenticate(TOKEN)
    assert await read_briefing(it.database, me, None, 2) == Briefing(
        ["myra"], None, [], [], None, True, False, False, False, []
    )
    await store.tenants.update(me.tenant_id, models=["a", "b"], persona="Be brief.")
    about = {"description": "", "parameters": {"type": "object"}, "url": "http://127.0.0.1/", "timeout_s": 1}
    tools = [await Tools(it.database).create(tenant_id=me.tenant_id, name=name, **about) for name in "yx"]
    await Tools(it.database).create(tenant_id=(await store.tenants.create(name="Other")).id, name="z", **about)
    other = await store.users.create(me.tenant_id, name="Other", role=Role.MEMBER)
    for user, memory in ((it.user, "one"), (other.id, "not mine"), (it.user, "two")):
        await store.memories.add(user, memory)
    project = await store.projects.create(me.tenant_id, name="P", local_only=True)
    for user in (it.user, other.id):
        await store.projects.add_member(project.id, user)
    shared = await store.conversations.create(other.id, model="b", project_id=project.id)
    stored = [await store.messages.append(other.id, shared.id, Author.USER, text) for text in "abc"]

    statements = []
    sa.event.listen(sa.Engine, "before_execute", count := lambda *given: statements.append(given))
    try:
        briefing = await read_briefing(it.database, me, shared.id, 2)
    finally:
        sa.event.remove(sa.Engine, "before_execute", count)
    assert briefing == Briefing(
        ["a", "b"], "Be brief.", tools[::-1], ["one", "two"], "b", False, True, False, False, stored[1:]
    )
    assert len(statements) == 2

    await store.conversations.update(other.id, shared.id, read_only=True)
    with pytest.raises(ConversationReadOnly):
        (await read_briefing(it.database, me, shared.id, 2)).check_writable()
    await store.projects.remove_member(project.id, it.user)
    for hidden in (shared.id, uuid4()):
        with pytest.raises(ConversationNotFound):
            await read_briefing(it.database, me, hidden, 2)
    await store.users.update(it.user, role=Role.VIEWER)
    assert await read_briefing(it.database, me, None, 2) is None
