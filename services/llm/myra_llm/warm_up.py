"""The real request that an engine answers before the service is ready."""

from dataclasses import replace

from myra_llm.engine import Chat, Engine
from myra_protos.common.v1.priority_pb2 import PRIORITY_NORMAL
from myra_protos.llm.v1.llm_pb2 import ROLE_SYSTEM, ROLE_USER, Message, Tool

# With a system message and a salt, as the gateway's have: a model that takes neither must fail at start.
_CHAT = Chat(
    messages=[Message(role=ROLE_SYSTEM, content="Be brief."), Message(role=ROLE_USER, content="Hello.")],
    tools=[],
    temperature=0,
    top_p=1,
    max_tokens=2,
    cache_salt="warm-up",
    priority=PRIORITY_NORMAL,
)
_TOOL = Tool(name="clock", description="Tells the time.")


async def warm_up(engine: Engine, *, offers_a_tool: bool = False) -> str:
    return "".join(
        [event.text async for event in engine.reply(replace(_CHAT, tools=[_TOOL]) if offers_a_tool else _CHAT)]
    )
