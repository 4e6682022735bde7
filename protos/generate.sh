#!/usr/bin/env bash
# Writes the Python code beside each contract. With --check, fails if the committed code differs from that.
set -euo pipefail
cd "$(dirname "$0")"

out=.
if [[ ${1:-} == --check ]]; then
  out=$(mktemp -d)
  trap 'rm -r "$out"' EXIT
fi

python -m grpc_tools.protoc -I . --python_out="$out" --mypy_out="quiet:$out" myra_protos/*/v1/*.proto
python -m grpc_tools.protoc -I . --grpc_python_out="$out" --mypy_grpc_out="quiet:$out" myra_protos/{asr,tts,llm}/v1/*.proto

if [[ $out != . ]] && ! diff -r -x '*.proto' -x __init__.py -x __pycache__ myra_protos "$out/myra_protos"; then
  echo "The generated gRPC code is out of date. Run: make generate" >&2
  exit 1
fi
