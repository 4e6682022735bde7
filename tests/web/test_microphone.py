"""A microphone that cannot be had, and dictation."""

import pytest
from playwright.async_api import expect

from tests.web.browser import EN, INSECURE_HOST, open_tab

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_denied_or_missing_microphone_says_what_to_do_and_makes_no_conversation(gateway, visit):
    tab = await visit(permissions=[])
    await tab.press("voice.start")
    await expect(tab.alert).to_contain_text(EN["microphone.denied"])
    for name, key in [("NotFoundError", "microphone.missing"), ("NotReadableError", "microphone.busy")]:
        refusal = f"navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', '{name}')), 0"
        await tab.page.evaluate(refusal)
        await tab.press("chat.dictate")
        await expect(tab.alert).to_contain_text(EN[key])
    assert (await gateway.admin.get("/conversations")).json()["items"] == []


async def test_without_https_the_page_says_so_and_typing_still_works(gateway, browser):
    async with open_tab(browser, f"http://{INSECURE_HOST}:{gateway.port}/#token={gateway.token}") as tab:
        await tab.press("voice.start")
        await expect(tab.alert).to_have_text(EN["microphone.insecure"])
        await expect(tab.page.locator("#invitation")).to_have_text(EN["welcome.insecure"])
        await tab.type("What time is it?")
        await expect(tab.messages).to_have_text(["What time is it?", "Sure. It is noon."])


async def test_the_last_words_are_kept_when_the_microphone_is_unplugged(gateway, tab):
    stream = await tab.talk(gateway)
    stream.begin()
    stream.at_flush = "Call home."
    await tab.spied("microphones[0].dispatchEvent(new Event('ended'))")
    await expect(tab.alert).to_contain_text(EN["microphone.lost"])
    await expect(tab.messages).to_have_text(["Call home."])


async def test_dictation_writes_at_the_caret_in_the_accounts_language(gateway, tab):
    await tab.press("settings.title")
    async with tab.page.expect_response("**/me"):
        await tab.field("settings.spoken").select_option("de")
    await tab.press("close")
    await tab.box.fill("Hallo,Danke!")
    await tab.box.evaluate("box => box.setSelectionRange(6, 6)")
    stream = await tab.talk(gateway, "chat.dictate")
    assert stream.configure.language == "de"
    stream.begin()
    stream.partial("wie spät", "de")
    await expect(tab.box).to_have_value("Hallo, wie spät Danke!")
    stream.final("wie spät ist es?", "de")
    stream.begin()
    stream.at_flush = "Okay."
    await tab.press("chat.dictate")
    await expect(tab.box).to_have_value("Hallo, wie spät ist es? Okay. Danke!")
    await expect(tab.box).to_be_editable()
    assert (await gateway.admin.get("/conversations")).json()["items"] == []
