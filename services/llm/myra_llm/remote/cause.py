"""A server's own words for an error, fit for a log: they may quote the conversation, which no log may hold."""

import re

import pydantic_core

# Enough for the sentence in an error's body, and short enough for one line.
_MOST_CHARACTERS = 300
_HIDDEN = "…"

# Kept even if the conversation has them too, because they tell nothing of it, and no cause can be read without them.
_VOCABULARY = frozenset(
    """a after allowed alternate an and are argument arguments as assistant at be been before both but by call calls can
    cannot content context conversation dashes does either empty error exceeded exceeds expected failed field first for
    found from function got has have id in input invalid is it json large last length load loaded long maximum memory
    message messages missing model must name no none not null number object of one only or out parameter parameters
    prompt request required responses results role roles same schema server should size start string support supported
    system template than that the this to token tokens too tool tool_call_id tool_calls tools type unexpected unknown
    user valid value was with z""".split()  # noqa: SIM905
)
_ESCAPE = re.compile(r"\\+(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])")
# What follows these is a value, which may be the model's own output, and so is not found in the request.
_ECHO = re.compile(r"""(?:\b(?:input_value|raw)=|["']input["']:).*""")
_QUOTATION = re.compile(r"""(?<!\w)(["'`])(.*?)(?:\1(?!\w)|$)""")
_WORD = re.compile(r"\w+")
_HIDDEN_RUN = re.compile(rf"{_HIDDEN}(?:\W*{_HIDDEN})+")


def message_in(body: str) -> str:
    """Servers nest it in several ways, and the body may have been cut off."""
    try:
        found = pydantic_core.from_json(body, allow_partial="trailing-strings")
    except ValueError:
        found = body
    while isinstance(found, dict | list) and found:
        if isinstance(found, list):
            found = found[0]
        else:
            found = next((found[key] for key in ("error", "message", "detail", "msg") if found.get(key)), "")
    return " ".join(found.split())[:_MOST_CHARACTERS] if isinstance(found, str) else ""


def cause_of(body: str, private: str) -> str:
    """Without quoted phrases, and without any word or part of a word that `private` has."""
    private = private.casefold()

    def word(found: re.Match[str]) -> str:
        folded = found[0].casefold()
        return _HIDDEN if folded not in _VOCABULARY and folded in private else found[0]

    message = _ECHO.sub(_HIDDEN, _ESCAPE.sub(" ", message_in(body)))
    message = _QUOTATION.sub(lambda found: _HIDDEN if " " in found[2] else found[0], message)
    return _HIDDEN_RUN.sub(_HIDDEN, _WORD.sub(word, message))
