"""Runs and their events."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _owner(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Uuid, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("user_id", sa.Uuid, nullable=False),
        sa.Column("conversation_id", sa.Uuid),
        sa.Column("workflow", sa.String(32), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("error", sa.JSON),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("replica", sa.Text),
        sa.Column("expires_at", sa.DateTime),
        sa.Column("source_id", sa.Uuid),
        sa.Column("origin_id", sa.Uuid),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        _owner("runs", "user_id", "users"),
        _owner("runs", "conversation_id", "conversations"),
        _owner("runs", "origin_id", "runs"),
        sa.Index("ix_runs_user_id", "user_id"),
        sa.Index("ix_runs_conversation_id", "conversation_id"),
        sa.Index("ix_runs_origin_id", "origin_id"),
        sa.Index("ix_runs_expires_at", "expires_at"),
    )
    op.create_table(
        "run_events",
        sa.Column("run_id", sa.Uuid, nullable=False),
        sa.Column("sequence", sa.Integer, nullable=False),
        sa.Column("type", sa.String(32), nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("run_id", "sequence", name="pk_run_events"),
        _owner("run_events", "run_id", "runs"),
    )
