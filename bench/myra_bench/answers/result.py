"""The scores, and their two tables."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rich.table import Table

from myra_bench.answers.asking import Exchange
from myra_bench.answers.questions import Kind, Question
from myra_bench.answers.scoring import Call, Fault

_ALL = "all"
_HEADINGS = {
    Kind.FACT: "Everyday facts",
    Kind.FOLLOW_UP: "Follow-ups",
    Kind.INSTRUCTIONS: "Facts in the instructions",
    Kind.TOOL: "With tools",
    _ALL: "All of these",
    Kind.README: "The README's question, aloud",
}
_SHOWN_CHARACTERS = 240
_LINE_CHARACTERS = 50


@dataclass(frozen=True)
class Trial:
    language: str
    kind: Kind
    is_aloud: bool
    question: Question
    exchange: Exchange
    calls: tuple[Call, ...]
    # None if the answer is right.
    fault: Fault | None


@dataclass(frozen=True)
class Score:
    right: int
    asked: int

    def __str__(self) -> str:
        # Rounded down, so that a near miss of a target does not show as a hit.
        return f"{self.right} of {self.asked} ({100 * self.right // self.asked}%)"


@dataclass(frozen=True)
class AnswersResult:
    # By language, and then by kind or `all`. The README's question would outweigh the rest, and is not in `all`.
    scores: dict[str, dict[str, Score]]
    trials: tuple[Trial, ...]

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> Self:
        scores: dict[str, dict[str, Score]] = {}
        for trial in trials:
            by_kind = scores.setdefault(trial.language, {})
            for kind in (trial.kind.value,) if trial.kind is Kind.README else (trial.kind.value, _ALL):
                score = by_kind.get(kind, Score(0, 0))
                by_kind[kind] = Score(score.right + (trial.fault is None), score.asked + 1)
        return cls(scores, tuple(trials))

    @property
    def wrong(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.fault]


def render(result: AnswersResult) -> Table:
    aloud = sum(trial.is_aloud for trial in result.trials)
    caption = f"{aloud} of {len(result.trials)} questions were spoken, and the rest sent as the text of a spoken turn."
    table = Table("", *result.scores, title="Right answers", caption=caption)
    for kind, heading in _HEADINGS.items():
        if any(kind in scores for scores in result.scores.values()):
            cells = (str(scores.get(kind, "")) for scores in result.scores.values())
            table.add_row(heading, *cells, end_section=kind == _ALL)
    return table


def render_wrong(result: AnswersResult) -> Table:
    table = Table("Question", "Answer", "Fault", title="Wrong answers", show_lines=True)
    for trial in result.wrong:
        question, exchange = trial.question, trial.exchange
        asked = [*question.after, question.ask]
        if exchange.heard != question.ask:
            asked.append(f"(Heard: {exchange.heard})")
        answered = [f"({call.name}: {call.arguments})" for call in trial.calls] + [exchange.failure or exchange.answer]
        table.add_row(_cell(asked), _cell(answered), str(trial.fault))
    return table


def _cell(texts: Sequence[str]) -> str:
    """A model's words must not command the terminal, and the report's page does not wrap a cell."""
    plain = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", " ".join(texts))
    return textwrap.fill(plain[:_SHOWN_CHARACTERS] + "…" * (len(plain) > _SHOWN_CHARACTERS), _LINE_CHARACTERS)
