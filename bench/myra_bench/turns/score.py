"""Talk-overs and waiting time, which mean something only as a pair."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rich.table import Table

from myra_bench.report.figures import Figure, Plot, Series
from myra_bench.stats import Spread, in_ms, mean
from myra_bench.turns.replay import LONG_PAUSE_MS

KINDS = ("commands", "pauses")


@dataclass(frozen=True)
class Outcome:
    """Of one recording, which is one turn."""

    recording: str
    kind: str
    wait_ms: float
    long_pauses: int
    pauses_talked_over: int
    # At any pause, short ones included.
    talked_over: bool
    false_ends: int
    # Those that were not taken back.
    false_ends_left: int


@dataclass(frozen=True)
class Score:
    name: str
    # On `commands`.
    wait: Spread
    mean_wait_ms: float
    commands_talked_over: int
    # On `pauses`.
    long_pauses: int
    pauses_talked_over: int
    # On both.
    false_ends: int
    false_ends_left: int
    unanswered: int
    outcomes: tuple[Outcome, ...]

    @classmethod
    def of(cls, name: str, outcomes: Sequence[Outcome]) -> Self:
        commands, pauses = ([outcome for outcome in outcomes if outcome.kind == kind] for kind in KINDS)
        return cls(
            name,
            wait=Spread.of(outcome.wait_ms for outcome in commands),
            mean_wait_ms=mean(outcome.wait_ms for outcome in commands),
            commands_talked_over=sum(outcome.talked_over for outcome in commands),
            long_pauses=sum(outcome.long_pauses for outcome in pauses),
            pauses_talked_over=sum(outcome.pauses_talked_over for outcome in pauses),
            false_ends=sum(outcome.false_ends for outcome in outcomes),
            false_ends_left=sum(outcome.false_ends_left for outcome in outcomes),
            unanswered=sum(outcome.wait_ms == math.inf for outcome in outcomes),
            outcomes=tuple(outcomes),
        )

    @property
    def point(self) -> tuple[float, float]:
        return self.mean_wait_ms, 100 * self.pauses_talked_over / self.long_pauses if self.long_pauses else math.nan


@dataclass(frozen=True)
class TurnsResult:
    method: str
    scores: tuple[Score, ...]
    # For each simpler rule, its mean wait and the percentage of long pauses that it talks over, as its limit grows.
    curves: dict[str, list[tuple[float, float]]]


def render(result: TurnsResult) -> Table:
    first = result.scores[0]
    table = Table(
        *("", "Wait, p50 / p95", "Mean", "Long pauses talked over", "Commands talked over"),
        *("False ends", "Not taken back", "Unanswered"),
        title=f"{first.wait.count} commands, and {len(first.outcomes) - first.wait.count} recordings with pauses",
        caption=f"The wait is for the first audio after a command. A long pause has {LONG_PAUSE_MS} ms or more. "
        + result.method,
    )
    for score in result.scores:
        share = f" ({score.point[1]:.0f}%)" if score.long_pauses else ""
        table.add_row(
            *(score.name, str(score.wait), in_ms(score.mean_wait_ms) if score.wait.count else ""),
            f"{score.pauses_talked_over} of {score.long_pauses}{share}",
            *map(str, (score.commands_talked_over, score.false_ends, score.false_ends_left, score.unanswered)),
        )
    return table


def figures(result: TurnsResult) -> list[Figure]:
    if not result.scores[0].long_pauses or not result.scores[0].wait.count:
        return []
    off_the_curves = [score for score in result.scores if not score.name.startswith(tuple(result.curves))]
    series = [Series(score.name, [score.point], "dots") for score in off_the_curves]
    series += [Series(name, points, "dashes") for name, points in result.curves.items()]
    title = "Talk-overs against waiting time: lower left is better"
    return [Plot(title, "Mean wait after a command (ms)", "Long pauses talked over (%)", series, y_most=100)]
