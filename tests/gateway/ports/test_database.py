"""Migrations, and databases that other releases wrote."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from myra_gateway.ports.store import schema
from myra_gateway.ports.store.columns import metadata
from myra_service.errors import SetupError
from tests.support.databases import PostgresDatabase, on_both, on_postgres
from tests.support.gateway import until
from tests.support.stack import environment

DUMPS = Path(__file__).parents[2] / "fixtures/databases"
DUMP_TOKEN = "a-token-for-this-fixture-only"

# A replica's start, held back until its libraries are loaded and the test says go.
REPLICA = """
import asyncio
from myra_gateway.app import open_resources
from myra_gateway.pure.limits import Limits
from myra_gateway.settings import GatewaySettings

async def start():
    async with open_resources(GatewaySettings.load(), Limits()):
        pass

input("loaded\\n")
asyncio.run(start())
"""


async def migrate(database):
    async with database.open() as opened:
        return await schema.migrate(opened)


@on_both
async def test_the_migrations_give_the_schema_that_the_code_uses(database):
    assert [await migrate(database), await migrate(database)] == [True, False]
    async with database.open() as opened:
        assert await opened.set_up(lambda each: compare_metadata(MigrationContext.configure(each), metadata)) == []


@on_both
async def test_a_migration_that_fails_leaves_nothing_half_done(database):
    database.sql("CREATE TABLE slots (taken int)")
    with pytest.raises(SetupError, match=r"slots.* already exists"):
        await migrate(database)
    database.sql("DROP TABLE slots")
    assert await migrate(database)


@on_both
@pytest.mark.system
def test_replicas_that_start_together_migrate_once_and_make_one_admin(database, tmp_path):
    variables = environment(MYRA_DATA_DIR=tmp_path, MYRA_ADMIN_TOKEN=DUMP_TOKEN, **database.variables)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    replicas = [subprocess.Popen([sys.executable, "-c", REPLICA], env=variables, **pipes) for _ in range(2)]
    assert [replica.stdout.readline() for replica in replicas] == [b"loaded\n"] * 2
    for replica in replicas:
        replica.stdin.write(b"go\n")
        replica.stdin.flush()
    assert [(replica.communicate()[1], replica.returncode) for replica in replicas] == [(b"", 0)] * 2
    for table in ("alembic_version", "tenants", "users", "tokens"):
        assert database.sql(f"SELECT count(*) FROM {table}") == [(1,)]


@pytest.mark.parametrize(
    ("database", "dump"),
    [(dump.stem.partition("-")[2], dump.stem) for dump in sorted(DUMPS.glob("*.sql"))],
    indirect=["database"],
)
async def test_a_database_of_an_earlier_release_opens_whole(database, dump, start_gateway):
    """Beside each dump is what its release answered. A later one may add fields."""

    def holds(found, expected):
        if isinstance(expected, dict):
            return all(holds(found[key], value) for key, value in expected.items())
        return (
            all(map(holds, found, expected)) and len(found) == len(expected)
            if type(expected) is list
            else found == expected
        )

    database.load((DUMPS / f"{dump}.sql").read_text())
    gateway = await start_gateway(admin_token=DUMP_TOKEN)
    answers = json.loads((DUMPS / f"{dump}.json").read_text())
    for path, expected in answers.items():
        url = gateway.url + path if path.startswith("/v1/") else path
        assert holds((await gateway.admin.get(url)).json(), expected), path
    authors = gateway.sql("SELECT author_id = user_id FROM messages JOIN conversations c ON c.id = conversation_id")
    assert set(authors) == {(True,)}
    spoken = answers["/conversations"]["items"][0]["id"]
    await (await gateway.call(spoken)).ask("And now?")
    assert (await gateway.texts(spoken))[::2] == ["What time is it?", "And now?"]


def test_every_schema_has_its_dumps():
    versions = Path(schema.__file__).parent.glob("migrations/versions/v*.py")
    expected = {f"{version.name[1:5]}-{kind}" for version in versions for kind in ("sqlite", "postgres")}
    assert {dump.stem for dump in DUMPS.glob("*.sql")} == expected != set()


@on_both
async def test_an_upgrade_leaves_a_running_replica_at_work_and_tells_one_that_starts(gateway, start_gateway):
    line = await gateway.call()
    await line.ask()
    for table in metadata.tables:
        gateway.sql(f"ALTER TABLE {table} ADD COLUMN added int NOT NULL DEFAULT 0")
    if isinstance(gateway.database, PostgresDatabase):  # This makes its prepared statements stale.
        gateway.sql("ALTER TABLE messages ALTER role TYPE varchar(64)")
    gateway.sql("UPDATE alembic_version SET version_num = '9999'")
    assert (await line.ask("And now?"))["status"] == "ok"
    assert len(await gateway.texts(line.conversation)) == 4
    assert (await gateway.admin.get(f"{gateway.url}/readyz")).status_code == 200
    with pytest.raises(SetupError, match=r"newer release: its schema is 9999.*Upgrade myra-voice"):
        await start_gateway()


@on_postgres
async def test_a_start_waits_for_another_replicas_migration(database):
    other = await database.connect()
    await other.execute(f"SELECT pg_advisory_lock({int.from_bytes(b'myra')})")
    migrating = asyncio.create_task(migrate(database))
    await until(lambda: database.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
    await other.close()
    assert await migrating


async def test_a_file_that_is_no_database_is_named(database):
    database.file.write_text("Dear diary, " * 100)
    with pytest.raises(SetupError, match=r"myra\.db cannot be opened: file is not a database"):
        await migrate(database)


async def test_a_start_outlasts_another_process_that_is_creating_the_file(database):
    other = sqlite3.connect(database.file)
    other.execute("BEGIN IMMEDIATE")
    asyncio.get_running_loop().call_later(0.1, other.close)
    assert await migrate(database)
