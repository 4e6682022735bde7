"""Options that a gRPC client and its server must agree on."""

_MAX_MESSAGE_BYTES = 64 * 1024 * 1024
_KEEPALIVE_MS = 20_000

_BOTH: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", _KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
]

SERVER_OPTIONS = [
    *_BOTH,
    # A server hangs up on a client that pings more often than this.
    ("grpc.http2.min_ping_interval_without_data_ms", _KEEPALIVE_MS // 2),
    # Otherwise a second server binds a port in use without complaint, and takes half of its connections.
    ("grpc.so_reuseport", 0),
]

CHANNEL_OPTIONS = [
    *_BOTH,
    # The default back-off grows to two minutes, long after a restarted service is back.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Audio must never travel through an `http_proxy` that the host happens to set.
    ("grpc.enable_http_proxy", 0),
]
