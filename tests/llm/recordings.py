"""Streams of tool calls as a real vLLM sent them. To record them again:

python -m tests.llm.recordings http://127.0.0.1:8000/v1

The server needs `--served-model-name myra --enable-auto-tool-choice --tool-call-parser hermes`. Its model may be too
small to call a tool by itself, so a grammar decides what it writes. How that is parsed and cut is the server's own.
"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx

FOLDER = Path(__file__).parents[1] / "fixtures" / "vllm"

SCHEMA = {
    "type": "object",
    "properties": {"title": {"enum": ["Einkäufe", "Rota"]}},
    "required": ["title"],
    "additionalProperties": False,
}
FUNCTION = {"name": "delete_note", "description": "Deletes a note.", "parameters": SCHEMA}
TOOL = {"type": "function", "function": FUNCTION}
# Without this, vLLM lets a model write any JSON as the arguments.
STRICT_TOOL = {"type": "function", "function": FUNCTION | {"strict": True}}
NAMED = {"type": "function", "function": {"name": "delete_note"}}
QUESTION = "Delete the note called Rota."


def _writing(text, *titles):
    calls = [json.dumps({"name": "delete_note", "arguments": {"title": title}}, ensure_ascii=False) for title in titles]
    written = text + "".join(f"<tool_call>{call}</tool_call>" for call in calls)
    return {"structured_outputs": {"regex": re.sub(r"[.{}]", r"\\\g<0>", written)}}


@dataclass(frozen=True)
class Recording:
    name: str
    asked: dict
    text: str
    titles: list

    @property
    def file(self):
        return FOLDER / f"{self.name}.sse"


CUT_OFF = Recording("cut_off", {"tool_choice": "required", "max_tokens": 36}, "", [])
WHOLE = [
    Recording("named", {"tool_choice": NAMED, "tools": [STRICT_TOOL]}, "", ["Rota"]),
    Recording("auto", _writing("", "Rota"), "", ["Rota"]),
    Recording("text_and_two_calls", _writing("One moment.", "Einkäufe", "Rota"), "One moment.", ["Einkäufe", "Rota"]),
]

if __name__ == "__main__":
    for recording in (*WHOLE, CUT_OFF):
        body = {
            "model": "myra",
            "messages": [{"role": "user", "content": QUESTION}],
            "tools": [TOOL],
            "temperature": 0,
            "max_tokens": 150,
            "stream": True,
            "stream_options": {"include_usage": True, "continuous_usage_stats": True},
        }
        url = f"{sys.argv[1]}/chat/completions"
        response = httpx.post(url, json=body | recording.asked, timeout=300, trust_env=False)
        recording.file.write_bytes(response.raise_for_status().content)
