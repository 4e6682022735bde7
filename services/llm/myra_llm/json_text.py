"""JSON that a request carries as text."""

import json


def is_object(text: str) -> bool:
    """Empty text counts as an empty object."""
    try:
        value = json.loads(text or "{}")
        # The parser lets NaN and half a surrogate pair through, and neither can be sent on.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)
