import sqlite3

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from myra_gateway.ports.store import Database
from myra_gateway.ports.store.tables import metadata
from myra_service.errors import SetupError


async def migrate(file):
    database = Database(f"sqlite+aiosqlite:///{file}")
    try:
        await database.migrate()
    finally:
        await database.close()


async def test_the_migrations_give_the_schema_that_the_code_uses(tmp_path):
    for _ in range(2):
        await migrate(tmp_path / "db")
    with sa.create_engine(f"sqlite:///{tmp_path}/db", poolclass=sa.NullPool).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


async def test_a_migration_that_fails_leaves_nothing_half_done(tmp_path):
    with sqlite3.connect(tmp_path / "db") as database:
        database.execute("CREATE TABLE slots (taken)")
    with pytest.raises(SetupError, match="slots already exists"):
        await migrate(tmp_path / "db")
    assert database.execute("SELECT name FROM sqlite_master").fetchall() == [("slots",)]


async def test_a_database_from_a_newer_release_is_refused(tmp_path):
    await migrate(tmp_path / "db")
    with sqlite3.connect(tmp_path / "db") as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer release"):
        await migrate(tmp_path / "db")


async def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "db").write_text("Dear diary, " * 100)
    with pytest.raises(SetupError, match="db cannot be opened: file is not a database"):
        await migrate(tmp_path / "db")
