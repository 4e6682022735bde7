"""What uvicorn's WebSocket protocol hides from an app, or gets wrong for one that streams audio."""

import asyncio
import socket
import time

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

# Set on an ASGI message that came in fragments, or is text that is not UTF-8. Its data is under "bytes" or "text".
MALFORMED = "myra.malformed"

# The kernel would otherwise take megabytes for a client that is not reading, out of sight of the outbox's limit.
_UNSENT_BYTES = 128 * 1024
# After our close frame, a client that keeps sending gets one part in this many of the loop's time.
_AFTER_CLOSE_SHARE = 20
# A transport that is closed waits for ever for a client that is not reading.
_LINGER_S = 10


class AudioSocketProtocol(WebSocketsSansIOProtocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)

    def data_received(self, data: bytes) -> None:
        if not self.close_sent:
            super().data_received(data)
            return
        # Not reading at all would reset the connection, and the client might never see why it was closed.
        started_at = time.thread_time()
        super().data_received(data)
        if not self.transport.is_closing():
            self.transport.pause_reading()
            self.loop.call_later((time.thread_time() - started_at) * _AFTER_CLOSE_SHARE, self._read_on)

    def send_receive_event_to_app(self) -> None:
        is_text = self.curr_msg_data_type == "text"
        data = b"".join(self.frames)
        text = data.decode(errors="replace") if is_text else ""
        if self.close_sent or (len(self.frames) == 1 and (not is_text or text.encode() == data)):
            super().send_receive_event_to_app()
            return
        self.frames = []
        message = {"type": "websocket.receive", MALFORMED: True} | ({"text": text} if is_text else {"bytes": data})
        self.queue.put_nowait(message)  # type: ignore[arg-type]
        self.read_paused = True
        self.transport.pause_reading()

    async def run_asgi(self) -> None:
        await super().run_asgi()
        if not self.disconnected:
            if self.close_timer:
                self.close_timer.cancel()
            self.close_timer = self.loop.call_later(_LINGER_S, self.transport.abort)

    def _read_on(self) -> None:
        if not self.transport.is_closing():
            self.transport.resume_reading()
