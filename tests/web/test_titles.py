"""A page that has been open for a while must not bring an erased message back as a title."""

import pytest
from playwright.async_api import expect

from tests.support.gateway import until
from tests.support.people import person, write

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_an_erased_message_that_is_still_on_show_does_not_become_the_title(gateway, tab):
    user = await person(gateway)
    project = await gateway.create("/projects", name="Ward", member_ids=[gateway.me["id"], user.id])
    shared = await gateway.create("/conversations", project_id=project["id"])
    await write(user, shared["id"], "Where is the quokka?")
    await tab.page.reload()
    await tab.page.locator(f'a[href*="{shared["id"]}"]').first.click()
    await expect(tab.messages).to_have_text(["Where is the quokka?"])
    await gateway.admin.delete(f"/users/{user.id}")

    await tab.type("A wombat")
    await expect(tab.messages).to_have_text(["A wombat", "Sure. It is noon."])
    assert b"quokka" not in gateway.database.contents()
    await tab.type("And now?")
    await until(lambda: gateway.sql("SELECT title FROM conversations") == [("A wombat",)])
    await expect(tab.page.locator("#title")).to_have_text("A wombat")
