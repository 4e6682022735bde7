"""Tokens, and who they stand for."""

import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

import sqlalchemy as sa

from myra_gateway.ports.store import Database
from myra_gateway.ports.store.columns import now
from myra_gateway.ports.store.records import Pace, Role, Token
from myra_gateway.ports.store.tables import tenants, tokens, users

# Lets a secret scanner, and the guard on answers, know one of ours.
_PREFIX = "myra_"


@dataclass(frozen=True)
class Principal:
    token_id: UUID
    impersonated: bool
    expires_at: datetime | None
    user_id: UUID
    name: str
    role: Role
    dictation_language: str
    tenant_id: UUID
    voice_mode_enabled: bool
    live_transcription_enabled: bool
    pace: Pace

    @property
    def language(self) -> str | None:
        """The one fixed on the account."""
        return None if self.dictation_language == "auto" else self.dictation_language

    @property
    def may_write(self) -> bool:
        return self.role is not Role.VIEWER and not self.impersonated

    def may_stream(self, *, converses: bool) -> bool:
        return self.may_write and (self.voice_mode_enabled if converses else self.live_transcription_enabled)


_UNEXPIRED = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > now())
PRINCIPALS = (
    sa.select(
        tokens.c.id.label("token_id"),
        *tokens.c["impersonated", "expires_at", "user_id"],
        *users.c["name", "role", "dictation_language", "tenant_id"],
        *tenants.c["voice_mode_enabled", "live_transcription_enabled", "pace"],
    )
    .select_from(tokens.join(users).join(tenants))
    .where(~users.c.disabled, ~tenants.c.disabled, _UNEXPIRED)
)
_BY_DIGEST = PRINCIPALS.where(tokens.c.digest == sa.bindparam("digest"))
_BY_IDS = PRINCIPALS.where(tokens.c.id.in_(sa.bindparam("ids")))


class Access:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def authenticate(self, secret: str) -> Principal | None:
        return next(iter(await self._principals(_BY_DIGEST, digest=digest(secret))), None)

    async def current(self, token_ids: Collection[UUID]) -> dict[UUID, Principal]:
        """Those of the tokens that still work, with today's role and flags."""
        return {principal.token_id: principal for principal in await self._principals(_BY_IDS, ids=list(token_ids))}

    async def issue(
        self,
        user_id: UUID,
        name: str = "",
        *,
        impersonated: bool = False,
        expires_at: datetime | None = None,
        parent_id: UUID | None = None,
    ) -> tuple[Token, str]:
        """Gives the token and its secret, which is not kept."""
        secret = new_secret()
        await self._database.write(tokens.delete().where(tokens.c.user_id == user_id, ~_UNEXPIRED))
        insert = tokens.insert().values(
            user_id=user_id,
            name=name,
            digest=digest(secret),
            impersonated=impersonated,
            expires_at=expires_at,
            parent_id=parent_id,
        )
        [row] = await self._database.write(insert.returning(tokens))
        return Token.from_row(row), secret

    async def tokens_of(self, user_id: UUID) -> list[Token]:
        query = tokens.select().where(tokens.c.user_id == user_id, tokens.c.parent_id.is_(None), _UNEXPIRED)
        return [Token.from_row(row) for row in await self._database.read(query.order_by("created_at", "id"))]

    async def revoke(self, user_id: UUID, token_id: UUID | None = None) -> bool:
        """Revokes one token, or all of the user's. Gives whether there was any."""
        delete = tokens.delete().where(tokens.c.user_id == user_id)
        if token_id is not None:
            delete = delete.where(tokens.c.id == token_id)
        return bool(await self._database.write(delete.returning(tokens.c.id)))

    async def revoke_cookie(self, secret: str) -> None:
        is_cookie = tokens.c.parent_id.is_not(None)
        await self._database.write(tokens.delete().where(tokens.c.digest == digest(secret), is_cookie))

    async def _principals(self, query: sa.Executable, **values: object) -> list[Principal]:
        return [Principal(**row._asdict()) for row in await self._database.read(query, **values)]


def new_secret() -> str:
    return _PREFIX + secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
