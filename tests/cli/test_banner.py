"""Where `up` shows the admin's token, and that what it shows works."""

import asyncio
import io

import httpx
import pytest

from myra_cli import banner
from myra_gateway.settings import GatewaySettings
from tests.support.certificates import Authority, https_settings
from tests.support.databases import on_both


@pytest.fixture
def printed(monkeypatch):
    async def printed(gateway, *, is_terminal=True, **settings):
        screen = io.StringIO()
        screen.isatty = lambda: is_terminal
        monkeypatch.setattr(banner.out, "_file", screen)
        settings = GatewaySettings(data_dir=gateway.data_dir, **settings)
        with httpx.Client(trust_env=False, verify=False) as http:
            await asyncio.to_thread(banner.print_banner, settings, gateway.url, http)
        return screen.getvalue()

    return printed


async def test_the_link_goes_only_to_a_terminal(gateway, printed, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert f"{gateway.url}/#token={gateway.token}" in await printed(gateway)
    redirected = await printed(gateway, is_terminal=False)
    assert gateway.token not in redirected
    assert f"with the token in {gateway.data_dir / 'admin-token'}" in redirected


async def test_a_given_token_is_never_printed(start_gateway, printed):
    gateway = await start_gateway(admin_token="given-" * 4)
    text = await printed(gateway, admin_token=gateway.token)
    assert "with the token in MYRA_ADMIN_TOKEN" in text
    assert gateway.token not in text
    assert "MYRA_ADMIN_TOKEN no longer works" in await printed(gateway, admin_token="another-" * 4)


async def test_a_revoked_token_gives_no_link(gateway, printed):
    await gateway.create(f"/users/{gateway.me['id']}/tokens", name="laptop")
    gateway.sql("DELETE FROM tokens WHERE name = 'admin-token'")
    text = await printed(gateway)
    assert "#token" not in text
    assert "admin-token no longer works" in text


@on_both
async def test_a_start_makes_a_token_when_no_admin_has_one(start_gateway, gateway, printed):
    gateway.sql("DELETE FROM tokens")
    (gateway.data_dir / "admin-token").chmod(0o644)
    again = await start_gateway()
    assert again.me["id"] == gateway.me["id"]
    assert f"#token={again.token}" in await printed(again)
    (gateway.data_dir / "admin-token").chmod(0o644)
    assert (await start_gateway()).token == again.token
    assert (gateway.data_dir / "admin-token").stat().st_mode & 0o077 == 0


async def test_tools_that_have_lost_their_secret_are_named(gateway, printed, capsys):
    secret = {"header": "Authorization", "value": "private-value"}
    await gateway.create("/tools", name="notes", description="Keeps notes.", url="http://127.0.0.1/", secret=secret)
    await printed(gateway)
    assert "Warning" not in capsys.readouterr().err
    (gateway.data_dir / "secret.key").unlink()
    assert "Myra is ready" in await printed(gateway)
    assert "No key fits the secrets of these tools: notes." in capsys.readouterr().err


async def test_the_link_has_the_name_in_the_certificate(gateway, printed, tmp_path):
    https = https_settings(Authority().issue(tmp_path / "https", "voice.example.org"))
    assert "https://voice.example.org:8443/#token=" in await printed(gateway, port=8443, **https)
