"""The harness's own tenants and users on a stack."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Self

from myra_client import Client, MyraError
from myra_service.errors import SetupError

_NAME = "myra-voice bench"


class Accounts:
    """Its users are deleted on leaving the block. A tenant cannot be deleted, so the next run takes the same one."""

    def __init__(self, admin: Client, url: str) -> None:
        self._admin = admin
        self._url = url
        self._tenant_ids: dict[str, str] = {}
        self._free: dict[tuple[str, str], list[Client]] = defaultdict(list)
        self._cleanup = contextlib.AsyncExitStack()
        self._creations: list[asyncio.Task[str]] = []

    async def __aenter__(self) -> Self:
        if (await self._admin.me()).role != "platform_admin":
            raise SetupError("The benchmark makes users of its own. Give --token a platform admin's token.")
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*self._creations, return_exceptions=True)
        await self._cleanup.aclose()

    async def open_tenant(self, pace: str, name: str | None = None) -> str:
        """Gives its id. A benchmark that changes its tenant takes one with a name of its own."""
        flags = {"voice_mode_enabled": True, "live_transcription_enabled": True, "disabled": False}
        wanted = {"name": f"{_NAME} ({name or pace})", "pace": pace} | flags
        tenants = (await self._admin.request("GET", "/tenants"))["items"]
        known = next((tenant["id"] for tenant in tenants if tenant["name"] == wanted["name"]), None)
        method, path = ("PATCH", f"/tenants/{known}") if known else ("POST", "/tenants")
        self._tenant_ids[pace] = (await self._admin.request(method, path, wanted))["id"]
        return self._tenant_ids[pace]

    async def new_user(self, pace: str, language: str) -> Client:
        return await self._cleanup.enter_async_context(Client(self._url, await self.new_token(pace, language)))

    async def new_token(self, pace: str, language: str) -> str:
        """Of a new user."""
        # A request that Ctrl-C cut short may still make the user, whose id is needed to delete them.
        self._creations.append(asyncio.create_task(self._create(pace, language)))
        return await asyncio.shield(self._creations[-1])

    @contextlib.asynccontextmanager
    async def free_user(self, pace: str, language: str) -> AsyncIterator[Client]:
        """A user has one stream. One whose call broke may still hold it, and is not lent again."""
        free = self._free[pace, language]
        user = free.pop() if free else await self.new_user(pace, language)
        yield user
        free.append(user)

    async def _create(self, pace: str, language: str) -> str:
        body = {"name": _NAME, "role": "member", "dictation_language": language}
        user = await self._admin.request("POST", f"/tenants/{self._tenant_ids[pace]}/users", body)
        self._cleanup.push_async_callback(self._delete, user["id"])
        return str(user["token"])

    async def _delete(self, user_id: str) -> None:
        try:
            await self._admin.request("DELETE", f"/users/{user_id}")
        except MyraError as error:  # A stack that died under load is a result, which must still be reported.
            logging.getLogger(__name__).warning("The benchmark's user %s is left on the stack. %s", user_id, error)
