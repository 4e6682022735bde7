"""Synthesised audio behind URLs."""

import sqlalchemy as sa

from myra_gateway.ports.store.migrations.versions.v0001_accounts_and_conversations import _create, _required
from myra_gateway.ports.store.migrations.versions.v0002_projects_tools_and_logs import _belongs

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _create(
        "media",
        *_belongs("media", "run_id", "runs"),
        *_belongs("media", "user_id", "users"),
        _required("expires_at", sa.DateTime),
        _required("mime_type", sa.String(32)),
        _required("audio", sa.LargeBinary),
        sa.Index("ix_media_expires_at", "expires_at"),
    )
