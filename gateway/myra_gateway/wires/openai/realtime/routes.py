"""The socket and its gates, in the order in which they are checked."""

import contextlib

from fastapi import APIRouter, WebSocket

from myra_gateway.ports.store import StorageFault
from myra_gateway.wires.http.audio_socket import without_upgrade
from myra_gateway.wires.http.callers import Shared, Writer, check_origin
from myra_gateway.wires.http.gates import entitled
from myra_gateway.wires.openai.options import unsupported
from myra_gateway.wires.openai.realtime.parsing import parsed
from myra_gateway.wires.openai.realtime.settings import Settings
from myra_gateway.wires.openai.realtime.wire import RealtimeWire

_SUBPROTOCOL = "realtime"

router = APIRouter()
router.add_api_route("/realtime", without_upgrade, include_in_schema=False)


@router.websocket("/realtime")
async def realtime(socket: WebSocket, caller: Writer, resources: Shared) -> None:
    for name in socket.query_params.keys() - {"model"}:
        raise unsupported(name)
    offers = socket.scope["subprotocols"]
    if "realtime=v1" in socket.headers.get("openai-beta", "") or "openai-beta.realtime-v1" in offers:
        raise unsupported("OpenAI-Beta", ": only the current Realtime API is, and not its beta")
    settings = parsed(Settings, dict(socket.query_params))
    check_origin(socket, resources)
    entitled(caller, converses=True)
    conversations = resources.store.conversations
    conversation = await conversations.create(caller.user_id)
    try:
        await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in offers else None)
        await RealtimeWire(socket, caller, resources, settings, conversation.id).run()
    finally:
        with contextlib.suppress(StorageFault):
            await conversations.discard(caller.user_id, conversation.id)
