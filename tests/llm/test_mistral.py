"""Whatever history a client sends, what reaches the server passes `mistral-common`'s validator."""

import itertools
import json
import random
import subprocess
from pathlib import Path

import pytest

from tests.gateway.chat.scene import post, said
from tests.support.programs import venv_python

pytestmark = pytest.mark.system

NAMES = ["find_note", "calendar.find", "calendar_find", "server." * 12 + "search"]
TOOLS = [{"type": "function", "function": {"name": name}} for name in NAMES]


def faults(bodies):
    command = [venv_python("mistral"), Path(__file__).with_name("mistral_validator.py")]
    return json.loads(subprocess.run(command, input=json.dumps(bodies), stdout=subprocess.PIPE, text=True).stdout)


def calling(*calls, content=None):
    calls = [{"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}} for id, name in calls]
    return {"role": "assistant", "content": content, "tool_calls": calls}


MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hello?"},
    {"role": "assistant", "content": "Hello."},
    {"role": "assistant", "content": ""},
    calling(("a", "calendar.find"), ("b", NAMES[3])),
    {"role": "tool", "tool_call_id": "a", "content": "Noon."},
]
ODD_MESSAGES = [
    {"role": "developer", "content": ""},
    {"role": "user", "content": ""},
    {"role": "assistant", "content": " \n"},
    calling(("a", "größe ermitteln"), ("a", ""), content="One moment."),
    calling(("null", "find_note")),
    *({"role": "tool", "tool_call_id": id, "content": ""} for id in ("a", "b", "null")),
]


async def test_every_short_history_and_many_long_ones(start_gateway, server, relay):
    gateway, chance = await start_gateway(llm_address=relay.address), random.Random(0)
    histories = [list(each) for length in (1, 2) for each in itertools.product(MESSAGES, repeat=length)]
    histories += [chance.choices(MESSAGES + ODD_MESSAGES, k=chance.randint(3, 12)) for _ in range(150)]
    given = [{"model": "myra", "messages": history} for history in histories]
    given += [{"model": "myra", "messages": MESSAGES[:2], "tools": TOOLS}]
    for body in given:
        assert said(await post(gateway, **body)) == "Hello."
    found = faults([*given, *server.requests])
    assert sum(map(bool, found[: len(given)])) > len(given) / 2
    assert [(body, fault) for body, fault in zip(server.requests, found[len(given) :], strict=True) if fault] == []
    # Ministral's Jinja template, which llama.cpp and LM Studio use, also demands this.
    for body in server.requests:
        turns = [each["role"] for each in body["messages"][1:] if each["role"] != "tool" and "tool_calls" not in each]
        assert turns == ["user", "assistant"] * (len(turns) // 2) + ["user"]
