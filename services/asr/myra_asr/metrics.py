"""The service's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

from myra_service.metrics import LATENCY_BUCKETS_S

OPEN_STREAMS = Gauge("myra_asr_open_streams", "Live streams and files that hold a place.")
CAPACITY = Gauge("myra_asr_capacity", "Places for live streams and files.")
REFUSED_STREAMS = Counter("myra_asr_refused_streams", "Calls refused because every place was taken.")
DECODE_SECONDS = Histogram(
    "myra_asr_decode_seconds",
    "Inference time without queueing. A draft and its final are one decode, of kind `final`.",
    ["kind"],
    buckets=LATENCY_BUCKETS_S,
)
FULL_WINDOW_RETRIES = Counter("myra_asr_full_window_retries", "Decodes done again because their text repeated itself.")
BATCH_ROWS = Histogram(
    "myra_asr_batch_rows", "Jobs in each call to the model.", ["stage"], buckets=(1, 2, 4, 8, 16, 32, 64)
)
