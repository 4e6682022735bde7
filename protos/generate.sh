#!/usr/bin/env bash
# Writes the Python code for every contract into the given folder (default: beside the contracts).
set -euo pipefail
cd "$(dirname "$0")"
out=${1:-.}
python -m grpc_tools.protoc -I . --python_out="$out" --mypy_out="quiet:$out" myra_protos/*/v1/*.proto
python -m grpc_tools.protoc -I . --grpc_python_out="$out" --mypy_grpc_out="quiet:$out" myra_protos/{asr,tts,llm}/v1/*.proto
