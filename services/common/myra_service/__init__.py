"""What every server process needs: settings, logs, gRPC serving and the model cache. Internal."""

import os

# Libraries read these as they are imported, and every process of ours imports this package before them.
# onnxruntime would otherwise report to Microsoft from the machine that hears the audio.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Their notes would land between our JSON log lines, or beside an error that is meant to be one line.
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
