"""Mutual TLS for gRPC's servers and channels."""

import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

import grpc

from myra_service.tls import Credentials, Identity

_KINDS: dict[str, Callable[..., Any]] = {
    "unary_unary": grpc.unary_unary_rpc_method_handler,
    "unary_stream": grpc.unary_stream_rpc_method_handler,
    "stream_unary": grpc.stream_unary_rpc_method_handler,
    "stream_stream": grpc.stream_stream_rpc_method_handler,
}


def server_credentials(identity: Identity) -> grpc.ServerCredentials:
    served = identity.current()

    def configuration() -> grpc.ServerCertificateConfiguration:
        return grpc.ssl_server_certificate_configuration([(served.key, served.chain)], served.authorities)

    def if_renewed() -> Any:
        """gRPC asks before each handshake."""
        nonlocal served
        before, served = served, identity.current()
        return None if served is before else configuration()

    return grpc.dynamic_ssl_server_credentials(configuration(), if_renewed, require_client_authentication=True)


class PeerCheck(grpc.aio.ServerInterceptor):
    """gRPC checks only who signed a client's certificate. This checks its name."""

    def __init__(self, identity: Identity) -> None:
        self._name = identity.name

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = await continuation(details)
        for kind, make in _KINDS.items():
            if method := getattr(handler, kind, None):
                return make(self._checked(method), handler.request_deserializer, handler.response_serializer)
        return None

    def _checked(self, method: Callable[..., Any]) -> Callable[..., Any]:
        async def check(context: Any) -> None:
            if self._name.encode() not in (context.peer_identities() or ()):
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, "The certificate lacks MYRA_MTLS_NAME.")

        async def call(request: object, context: Any) -> object:
            await check(context)
            return await method(request, context)

        async def stream(request: object, context: Any) -> AsyncIterator[object]:
            await check(context)
            async with contextlib.aclosing(method(request, context)) as responses:
                async for response in responses:
                    yield response

        return stream if inspect.isasyncgenfunction(method) else call


class RenewingChannel(grpc.aio.Channel):
    """A channel's certificate is fixed, so a renewed one gets a new channel. Open calls go on over the old one."""

    def __init__(self, address: str, identity: Identity, options: Sequence[tuple[str, int | str]]) -> None:
        self._address = address
        self._identity = identity
        self._options = [*options, ("grpc.ssl_target_name_override", identity.name)]
        self._credentials: Credentials | None = None
        # One that has had no call for half an hour drops its connections by itself.
        self._channels: list[grpc.aio.Channel] = []

    def _newest(self) -> grpc.aio.Channel:
        if (now := self._identity.current()) is not self._credentials:
            self._credentials = now
            credentials = grpc.ssl_channel_credentials(now.authorities, now.key, now.chain)
            self._channels.append(grpc.aio.secure_channel(self._address, credentials, self._options))
        return self._channels[-1]

    def _method(self, kind: str, *naming: Any, **coding: Any) -> Any:
        return lambda *request, **options: getattr(self._newest(), kind)(*naming, **coding)(*request, **options)

    def unary_unary(self, *naming: Any, **coding: Any) -> Any:
        return self._method("unary_unary", *naming, **coding)

    def unary_stream(self, *naming: Any, **coding: Any) -> Any:
        return self._method("unary_stream", *naming, **coding)

    def stream_unary(self, *naming: Any, **coding: Any) -> Any:
        return self._method("stream_unary", *naming, **coding)

    def stream_stream(self, *naming: Any, **coding: Any) -> Any:
        return self._method("stream_stream", *naming, **coding)

    def get_state(self, try_to_connect: bool = False) -> grpc.ChannelConnectivity:
        return self._newest().get_state(try_to_connect)

    async def wait_for_state_change(self, last_observed_state: grpc.ChannelConnectivity) -> None:
        await self._newest().wait_for_state_change(last_observed_state)

    async def channel_ready(self) -> None:
        await self._newest().channel_ready()

    async def close(self, grace: float | None = None) -> None:
        for channel in self._channels:
            await channel.close(grace)

    async def __aenter__(self) -> "RenewingChannel":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
