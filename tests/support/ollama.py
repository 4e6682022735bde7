"""A real Ollama on loopback, with models made from a GGUF of our own cache."""

import contextlib
import os
import subprocess

import httpx

from myra_service.ports import free_ports
from tests.support.programs import program
from tests.support.stack import wait_for

_TURNS = """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}
{{- range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>
{{- end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
# Ollama reads a model's abilities from its template. With this one, all that the model writes is thought, unless the
# request turns thinking off, and it is offered tools that it has never learnt to call.
_ABLE = (
    "{{ if .Tools }}<|im_start|>system\nTools: {{ range .Tools }}{{ .Function.Name }} {{ end }}<|im_end|>\n{{ end }}"
    + _TURNS
    + "{{ if .Think }}<think>{{ end }}"
)


@contextlib.contextmanager
def running_ollama(folder, gguf):
    """Gives its URL. It has `smollm2`, as Ollama imports it, and `thinker`."""
    ollama, [port] = program("ollama"), free_ports(1)
    variables = {"HOME": folder, "PATH": os.defpath, "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}

    def is_up():
        assert server.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}", trust_env=False).is_success

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([ollama, "serve"], env=variables, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for(is_up)
            for name, source in {"smollm2": gguf, "thinker": f'smollm2\nTEMPLATE """{_ABLE}"""'}.items():
                (folder / "Modelfile").write_text(f"FROM {source}\nPARAMETER num_thread 1\nPARAMETER num_ctx 1024\n")
                subprocess.run([ollama, "create", name], cwd=folder, env=variables, capture_output=True, check=True)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()
