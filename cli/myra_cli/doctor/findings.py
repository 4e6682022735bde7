"""The result of one check."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from myra_service.errors import SetupError


class Verdict(Enum):
    """The value is its colour."""

    OK = "green"
    # `up` would start all the same.
    WARN = "yellow"
    FAULT = "red"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    subject: str
    text: str


def attempt(subject: str, check: Callable[[], str | None], fine: str = "") -> Finding:
    try:
        return Finding(Verdict.OK, subject, check() or fine)
    except SetupError as error:
        return Finding(Verdict.FAULT, subject, str(error))
