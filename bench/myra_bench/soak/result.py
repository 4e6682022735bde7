"""What was sampled, and whether it is level."""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.table import Table

from myra_bench.report.figures import Figure, Plot, Series

MOST_GROWTH = 0.05
# A health check or a renewed connection may be caught in the act.
SLACK = 2
# A cancel can overtake the call that it was meant for, when the synthesis has not been asked for yet.
_LEAST_SHARE_AT_TTS = 0.5


@dataclass(frozen=True)
class Usage:
    tasks: int
    # Without the connections to the database, whose pool fills up whenever requests happen to overlap.
    descriptors: int
    resident_mib: float


@dataclass(frozen=True)
class Sample:
    cancelled_answers: int
    by_process: dict[str, Usage]


@dataclass(frozen=True)
class SoakResult:
    seconds: float
    cancelled_answers: int
    # To each of the two gateways.
    connections: int
    # Calls that each service's own server counted as cancelled.
    cancels_seen: dict[str, int]
    failures: dict[str, int]
    halfway: Sample
    after: Sample
    samples: tuple[Sample, ...]
    breaches: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "breaches", tuple(self._breaches()))

    def growth(self, process: str) -> float:
        return self.after.by_process[process].resident_mib / self.halfway.by_process[process].resident_mib - 1

    def _steady_growth(self, process: str) -> float:
        """A leak grows from sample to sample, while a buffer that meets its largest input so far grows once."""
        sizes = [each.by_process[process].resident_mib for each in self.samples[len(self.samples) // 2 :]]
        steps = sorted(after - before for before, after in itertools.pairwise(sizes))
        return statistics.mean(steps[:-1] or steps) * len(steps) / sizes[0]

    def _breaches(self) -> Iterator[str]:
        for failure, count in self.failures.items():
            yield f"{count} connections failed: {failure}"
        for service, share in (("llm-relay", 1), ("tts", _LEAST_SHARE_AT_TTS)):
            if self.cancels_seen[service] < share * self.cancelled_answers:
                yield f"only {self.cancels_seen[service]} of {self.cancelled_answers} cancels reached {service}"
        for process, after in self.after.by_process.items():
            halfway = self.halfway.by_process[process]
            if after.tasks > halfway.tasks + SLACK:
                yield f"{process} went from {halfway.tasks} to {after.tasks} tasks"
            if after.descriptors > halfway.descriptors + SLACK:
                yield f"{process} went from {halfway.descriptors} to {after.descriptors} file descriptors"
            if self._steady_growth(process) > MOST_GROWTH:
                yield f"{process} grew by {self.growth(process):.1%} over the second half"


def render(result: SoakResult) -> Table:
    table = Table(
        *("Process", "Cancels seen", "Tasks", "File descriptors", "Resident MiB", "Second half"),
        title="Soak: before, halfway and after",
        caption=f"{result.cancelled_answers} cancelled answers, and {result.connections} connections to each gateway, "
        f"in {result.seconds:.0f} s.",
    )
    for process in result.after.by_process:
        usages = [sample.by_process[process] for sample in (result.samples[0], result.halfway, result.after)]
        table.add_row(
            process,
            str(result.cancels_seen.get(process, "")),
            ", ".join(str(each.tasks) for each in usages),
            ", ".join(str(each.descriptors) for each in usages),
            ", ".join(f"{each.resident_mib:.0f}" for each in usages),
            f"{result.growth(process):+.1%}",
        )
    return table


def figures(result: SoakResult) -> list[Figure]:
    series = [
        Series(process, [(each.cancelled_answers, each.by_process[process].resident_mib) for each in result.samples])
        for process in result.after.by_process
    ]
    return [Plot("Resident size in the soak", "Cancelled answers", "MiB", series)]
