"""The schema that the migrations give, and databases that earlier releases wrote."""

import json
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from myra_gateway.ports.store import schema
from myra_gateway.ports.store.columns import metadata
from tests.support.databases import on_both

DUMPS = Path(__file__).parents[2] / "fixtures/databases"
DUMP_TOKEN = "a-token-for-this-fixture-only"


async def migrate(database):
    async with database.open() as opened:
        return await schema.migrate(opened)


@on_both
async def test_the_migrations_give_the_schema_that_the_code_uses(database):
    assert [await migrate(database), await migrate(database)] == [True, False]
    async with database.open() as opened:
        assert await opened.set_up(lambda each: compare_metadata(MigrationContext.configure(each), metadata)) == []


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
