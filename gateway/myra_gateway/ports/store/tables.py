"""The schema. A change here needs a migration beside it."""

import re
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from myra_gateway.ports.store.records import Author, Pace, Role

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class _Instant(sa.TypeDecorator[datetime]):
    """Stored as UTC with no zone, because SQLite would drop one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class _Text(sa.TypeDecorator[str]):
    """PostgreSQL refuses NUL, and both refuse half a character. A model that writes one must not cost the message."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", value)


class _Clock(sa.FunctionElement[datetime]):
    type = _Instant()
    inherit_cache = True


@compiles(_Clock, "postgresql")
def _postgres_clock(clock: _Clock, compiler: SQLCompiler, **options: Any) -> str:
    return f"timezone('UTC', clock_timestamp() + make_interval(secs => {compiler.process(clock.clauses, **options)}))"


@compiles(_Clock)
def _sqlite_clock(clock: _Clock, compiler: SQLCompiler, **options: Any) -> str:
    return f"utc_in({compiler.process(clock.clauses, **options)})"


def now(plus_s: sa.ColumnElement[Any] | None = None) -> sa.ColumnElement[datetime]:
    """On the database's clock, the only one that all replicas share."""
    return _Clock(sa.literal_column("0") if plus_s is None else plus_s)


def _choice(kind: type[StrEnum]) -> sa.Enum:
    return sa.Enum(kind, native_enum=False, length=32, values_callable=lambda members: [m.value for m in members])


def _record() -> tuple[sa.Column[Any], ...]:
    return (
        sa.Column("id", sa.Uuid, primary_key=True, default=uuid4),
        sa.Column("created_at", _Instant, nullable=False, default=now()),
    )


def _belongs_to(name: str, target: str, *, nullable: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.Uuid, sa.ForeignKey(target, ondelete="CASCADE"), nullable=nullable, index=True)


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, default=False)


# Named constraints are ones that a later migration can alter on SQLite.
metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)

tenants = sa.Table(
    "tenants",
    metadata,
    *_record(),
    sa.Column("name", _Text, nullable=False),
    _flag("voice_mode_enabled"),
    _flag("live_transcription_enabled"),
    sa.Column("pace", _choice(Pace), nullable=False, default=Pace.STANDARD),
    _flag("disabled"),
)

users = sa.Table(
    "users",
    metadata,
    *_record(),
    _belongs_to("tenant_id", "tenants.id"),
    sa.Column("name", _Text, nullable=False),
    sa.Column("role", _choice(Role), nullable=False),
    sa.Column("dictation_language", sa.String(8), nullable=False, default="auto"),
    _flag("disabled"),
)

tokens = sa.Table(
    "tokens",
    metadata,
    *_record(),
    _belongs_to("user_id", "users.id"),
    # A browser's cookie is a token of its own, which goes when the one that it was traded for does.
    _belongs_to("parent_id", "tokens.id", nullable=True),
    sa.Column("digest", sa.String(64), nullable=False, unique=True),
    sa.Column("name", _Text, nullable=False),
    _flag("impersonated"),
    sa.Column("expires_at", _Instant),
)

conversations = sa.Table(
    "conversations",
    metadata,
    *_record(),
    _belongs_to("user_id", "users.id"),
    sa.Column("title", _Text, nullable=False),
    sa.Column("model", _Text),
    _flag("read_only"),
    sa.Column("updated_at", _Instant, nullable=False, default=now()),
    # Counts writes. It orders messages without trusting any clock.
    sa.Column("revision", sa.Integer, nullable=False, default=0),
)

messages = sa.Table(
    "messages",
    metadata,
    *_record(),
    sa.Column("conversation_id", sa.Uuid, sa.ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("role", _choice(Author), nullable=False),
    sa.Column("content", _Text, nullable=False),
    sa.Column("parent_id", sa.Uuid),
    sa.Column("model", _Text),
    _flag("stopped_partial"),
    sa.UniqueConstraint("conversation_id", "position"),
)

slots = sa.Table(
    "slots",
    metadata,
    sa.Column("user_id", sa.Uuid, sa.ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("stream_id", sa.Uuid, nullable=False),
    sa.Column("expires_at", _Instant, nullable=False),
)
