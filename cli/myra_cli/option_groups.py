"""Options that several commands share, declared once as the fields of a dataclass."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer a dataclass parameter as its fields, and hands the command the dataclass."""
    parameters = inspect.signature(command).parameters
    groups = {name: each.annotation for name, each in parameters.items() if dataclasses.is_dataclass(each.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]

    @functools.wraps(command)
    def flat(**values: Any) -> None:
        for name in groups:
            values[name] = parameters[name].annotation(**{field: values.pop(field) for field in fields[name]})
        command(**values)

    shown = [each for name in parameters for each in fields.get(name, {name: parameters[name]}).values()]
    flat.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in shown])  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in shown}
    return flat
