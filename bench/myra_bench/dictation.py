"""Word errors and what becomes a turn, through a running stack's dictation socket, with the language on `auto`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from rich.table import Table

import myra_client as myra
from myra_bench.accounts import Accounts
from myra_bench.asr import LANGUAGES, Count, Outcome, counts, is_scored, word_error_percent
from myra_bench.progress import track
from myra_bench.recordings import RATE, Recording

_SECOND_BYTES = 2 * RATE
# So much is sent at once, which is within the gateway's backlog. The rest follows in real time.
_AHEAD_S = 20
_PACE = "standard"


@dataclass(frozen=True)
class Score:
    language: str
    sentences: int
    wer_percent: float


@dataclass(frozen=True)
class DictationResult:
    scores: tuple[Score, ...]
    counts: tuple[Count, ...]


async def run(admin: myra.Client, url: str, recordings: Sequence[Recording]) -> DictationResult:
    async with Accounts(admin, url) as accounts:
        await accounts.open_tenant(_PACE)
        user = await accounts.new_user(_PACE, "auto")
        outcomes = {each: await _dictate(user, each.pcm()) for each in track(recordings, "Dictation")}
    scored = list(filter(is_scored, recordings))
    groups = {code: [each for each in scored if each.language == code] for code in LANGUAGES} | {"all": scored}
    scores = tuple(
        Score(
            language,
            len(group),
            word_error_percent((each.reference or "" for each in group), (outcomes[each].text for each in group)),
        )
        for language, group in groups.items()
        if group
    )
    return DictationResult(scores, counts(outcomes))


def render(result: DictationResult) -> Table:
    table = Table("", "Through the socket", title="Dictation, language detected")
    for score in result.scores:
        table.add_row(f"WER, {score.language} ({score.sentences})", f"{score.wer_percent:.1f}%")
    table.add_section()
    for count in result.counts:
        table.add_row(f"{count.kind} {count.what}", f"{count.cases} of {count.recordings}")
    return table


async def _dictate(user: myra.Client, pcm: bytes) -> Outcome:
    async with user.dictation() as session:
        # The silence closes the last utterance, as it does live.
        sending = asyncio.create_task(_send(session, pcm + bytes(_SECOND_BYTES)))
        try:
            events = [event async for event in session]
        finally:
            sending.cancel()
    return Outcome(
        " ".join(event.text for event in events if isinstance(event, myra.Final) and event.text),
        any(isinstance(event, myra.Notice) and event.code == "language_skipped" for event in events),
    )


async def _send(session: myra.VoiceSession, pcm: bytes) -> None:
    for second, start in enumerate(range(0, len(pcm), _SECOND_BYTES)):
        if second >= _AHEAD_S:
            await asyncio.sleep(1)
        await session.send_audio(pcm[start : start + _SECOND_BYTES])
    await session.stop()
