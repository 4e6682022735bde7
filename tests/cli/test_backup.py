"""The commands of docs/database.md, run as they are written."""

import asyncio
import itertools
import os
import re
import shutil
import stat
from pathlib import Path

import pytest

from myra_cli.database import back_up
from myra_service.errors import SetupError
from tests.support.databases import PostgresDatabase, SqliteDatabase, on_both
from tests.support.gateway import running_gateway
from tests.support.stack import COMMAND, environment

PAGE = (Path(__file__).parents[2] / "docs/database.md").read_text()


async def follow(step, database, data_dir, folder):
    is_postgres = isinstance(database, PostgresDatabase)
    heading = "PostgreSQL" if is_postgres else "SQLite"
    script = re.search(rf"\n### {step} {heading}\n.*?```sh\n(.*?)```", PAGE, re.DOTALL)[1]
    path = [Path(COMMAND).parent, *([database.server.programs] if is_postgres else []), *os.get_exec_path()]
    variables = {"MYRA_DATA_DIR": data_dir, "PATH": os.pathsep.join(map(str, path))}
    variables |= database.variables if is_postgres else {}
    shell = await asyncio.create_subprocess_exec("sh", "-ec", script, cwd=folder, env=environment(**variables))
    assert await shell.wait() == 0


async def everything(gateway, tokens):
    found = {}
    for client in map(gateway.client, tokens):
        for item in (await client.get("/conversations")).json()["items"]:
            found[item["id"]] = (await client.get(f"/conversations/{item['id']}/export")).json()
    return found


@on_both
async def test_a_backup_of_a_busy_gateway_gives_back_every_conversation(database, tmp_path):
    (safe := tmp_path / "safe").mkdir()
    (data_dir := tmp_path / "restored data").mkdir()
    async with running_gateway(tmp_path, database=database) as gateway:
        tenant = await gateway.create("/tenants", name="Other", voice_mode_enabled=True)
        tokens = [gateway.token, (await gateway.user(tenant_id=tenant["id"]))["token"]]
        for token, text in itertools.product(tokens, ("Wie spät ist es? 👋", 'Is "\\N" a tab\tor \\.?')):
            line = await gateway.call(token=token)
            await line.ask(text)
            await line.stop()
        before = await everything(gateway, tokens)
        assert [len(each["messages"]) for each in before.values()] == [2] * 4

        busy, written = await gateway.conversation(), []
        backing_up = asyncio.create_task(follow("Back up", database, tmp_path, safe))
        while not backing_up.done():
            written.append(await gateway.create(f"/conversations/{busy}/messages", content=f"Number {len(written)}"))
            await asyncio.sleep(0.04)
        await backing_up
        [backup] = safe.iterdir()
        assert stat.S_IMODE(backup.stat().st_mode) == 0o600

        # What a crash leaves behind, with writes that came after the backup.
        await gateway.admin.patch(f"/conversations/{next(iter(before))}", json={"title": "Later"})
        for file in tmp_path.glob("myra.db*"):
            shutil.copy(file, data_dir)
            (data_dir / "admin-token").write_text("of another database")

    restored = PostgresDatabase(database.server) if isinstance(database, PostgresDatabase) else SqliteDatabase(data_dir)
    await follow("Restore", restored, data_dir, safe)
    async with running_gateway(data_dir, database=restored) as gateway:
        after = await everything(gateway, tokens)
        caught = after.pop(busy)["messages"]
        assert after == before
        assert caught == written[: len(caught)]
        line = await gateway.call(next(iter(before)))
        assert (await line.ask())["message_id"]


def test_a_backup_that_cannot_be_made_says_why_and_leaves_nothing(tmp_path, monkeypatch):
    def refusal(target):
        with pytest.raises(SetupError) as caught:
            back_up(tmp_path / target)
        return str(caught.value)

    monkeypatch.setenv("MYRA_DATA_DIR", str(tmp_path))
    assert "There is no database at" in refusal("copy.db")
    (tmp_path / "myra.db").write_text("Dear diary, " * 100)
    assert "file is not a database" in refusal("copy.db")
    assert "overwrites nothing" in refusal("myra.db")
    assert "No such file or directory" in refusal("gone/copy.db")
    monkeypatch.setenv("MYRA_DATABASE_URL", "postgresql://myra@127.0.0.1/myra")
    assert "pg_dump" in refusal("copy.db")
    assert [file.name for file in tmp_path.iterdir()] == ["myra.db"]
