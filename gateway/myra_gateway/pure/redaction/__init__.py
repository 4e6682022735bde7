"""Keeps credentials out of what is spoken, shown and stored."""

from myra_gateway.pure.redaction.stream import MARKER, Redactor, redact

__all__ = ["MARKER", "Redactor", "redact"]
