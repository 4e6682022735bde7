"""The figures of one disturbed answer, and what was wrong with it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import myra_client as myra
from myra_bench.barge_in.call import Log
from myra_bench.barge_in.cases import Case, Kind
from myra_bench.stack import duration_s

# A client can only guess when a word began, from its place in its clip's text. The guess may be out by this much,
# and by this share of the clip.
_SLACK_S, _SLACK_SHARE = 0.4, 0.2


@dataclass(frozen=True)
class Trial:
    """Times run from the sound's onset, and are infinite for what never came."""

    kind: Kind
    recording: str
    # None if the echo had paused playback already.
    barge_in_ms: float | None
    cancelled_ms: float
    pauses: int
    played_ms: int
    paused_ms: int
    # The turns after the answer's first audio.
    turns: tuple[str, ...]
    heard: str
    stored: str | None
    faults: tuple[str, ...]
    frames: tuple[str, ...]

    @classmethod
    def of(cls, case: Case, log: Log) -> Self:
        def first_ms(kind: type[myra.BargeIn | myra.Cancelled]) -> float:
            return min(
                (1000 * (at_s - log.onset_s) for at_s, _ in log.of(kind) if at_s >= log.onset_s), default=math.inf
            )

        heard_at_s = min((at_s for at_s, _ in log.of(myra.Audio)), default=math.inf)
        turns = {turn.message_id: turn.text for at_s, turn in log.of(myra.Turn) if at_s > heard_at_s}
        stored = next((message for message in log.messages if message.role == "assistant"), None)
        zero_s = log.onset_s if math.isfinite(log.onset_s) else min((at_s for at_s, _ in log.events), default=0)
        return cls(
            case.kind,
            case.recording,
            barge_in_ms=None if log.paused_at_onset else first_ms(myra.BargeIn),
            cancelled_ms=first_ms(myra.Cancelled),
            pauses=len(log.of(myra.BargeIn)),
            played_ms=log.played_ms,
            paused_ms=log.paused_ms,
            turns=tuple(turns.values()),
            heard=" ".join(filter(None, log.heard)),
            stored=stored.content if stored else None,
            faults=(log.fault,) if log.fault else tuple(_faults(case.kind, log, len(turns), stored)),
            frames=tuple(f"{1000 * (at_s - zero_s):.0f} ms {event!r}" for at_s, event in log.events),
        )


def _faults(kind: Kind, log: Log, turns: int, stored: myra.Message | None) -> Iterator[str]:
    cancelled_at_s = min((at_s for at_s, _ in log.of(myra.Cancelled)), default=None)
    ends = [event.code for _, event in log.events if isinstance(event, myra.AnswerEnd)]
    if code := next((code for code in ends if code not in (None, "interrupted", "barged_in")), None):
        yield code
    elif cancelled_at_s is None and math.isinf(log.onset_s):
        yield "answer_too_short"
    elif not kind.cancels:
        if cancelled_at_s is not None:
            yield "cancelled"
        if turns:
            yield "made_a_turn"
    elif cancelled_at_s is None:
        yield "not_cancelled"
    elif cancelled_at_s < log.onset_s:
        yield "cancelled_before_the_word"
    else:
        if any(at_s > cancelled_at_s for at_s, _ in log.of(myra.Audio)):
            yield "audio_after_cancelled"
        if not (stored and stored.stopped_partial and _is_cut_rightly(_words(stored.content), log)):
            yield "not_cut_to_what_was_heard"
        if turns > 1:
            yield "made_a_second_turn"


def _is_cut_rightly(stored: list[str], log: Log) -> bool:
    """It has the words that were surely heard, and none that surely were not."""
    surely: list[str] = []
    perhaps: list[str] = []
    clip_start_s, heard_s = 0.0, log.heard_ms / 1000
    for _, clip in log.of(myra.Audio)[: len(log.heard)]:
        length_s = duration_s(clip)
        slack_s = _SLACK_S + _SLACK_SHARE * length_s
        for word in re.finditer(r"\S+", clip.text):
            begins_s = clip_start_s + length_s * word.start() / len(clip.text)
            if min(begins_s + slack_s, clip_start_s + length_s + _SLACK_S) < heard_s:
                surely += _words(word[0])
            if begins_s - slack_s < heard_s:
                perhaps += _words(word[0])
        clip_start_s += length_s
    return len(stored) >= len(surely) and stored == perhaps[: len(stored)]


def _words(text: str) -> list[str]:
    """Without the marks and list numbers that only the stored text has."""
    return re.findall(r"[^\W\d_]+", text)
