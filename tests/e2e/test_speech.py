"""Real speech through the four real processes."""

import asyncio
import itertools
import re

import numpy as np
import pytest
from faster_whisper import WhisperModel

import myra_client as myra
from myra_bench.recordings import load_recordings
from tests.support.speech import silence, spoken


async def converse(stack, pcm, until):
    """Speaks in real time, then keeps silent until an event meets `until`. Gives the events and the messages."""

    async def speak(session):
        async for frame in myra.paced_frames(pcm):
            await session.send_audio(frame)

    async with stack.client() as client:
        conversation, events = await client.create_conversation(), []
        async with client.voice(conversation.id) as session:
            speaking = asyncio.create_task(speak(session))
            async for event in session:
                events.append(event)
                if until(event):
                    await session.stop()
            speaking.cancel()
        return events, (await client.conversation(conversation.id)).messages


async def turns_and_notices(stack, recording):
    """Sends the whole recording at once."""
    async with stack.client() as client, client.voice((await client.create_conversation()).id) as session:
        await session.send_audio(recording.pcm() + silence(1))
        await session.stop()
        kinds = [type(event) async for event in session]
    return myra.Turn in kinds, myra.Notice in kinds


async def assert_one_message_and_one_answer(stack, before, after, word, language):
    events, messages = await converse(
        stack, before + silence(1.2) + after, lambda event: isinstance(event, myra.AnswerEnd) and not event.code
    )
    assert [message.role for message in messages] == ["user", "assistant"]
    assert re.search(rf"\w+\W+\w+\W+{word}\W+\w+", messages[0].content, re.IGNORECASE)
    assert [event.lang for event in events if isinstance(event, myra.AnswerStart)][-1] == language
    assert len({event.answer_id for event in events if isinstance(event, myra.Audio)}) == 1


async def test_a_request_cut_after_and_is_one_message(stack, voice_path):
    before, after = (spoken(voice_path, text) for text in ("I would like a cup of coffee and", "a glass of water."))
    await assert_one_message_and_one_answer(stack, before, after, "and", "en")


@pytest.mark.parametrize(
    ("file", "word", "language"),
    [("de_fleurs_004", "und", "de"), ("fr_cv_18220520", "et", "fr")],
)
async def test_a_human_sentence_cut_after_a_conjunction_is_one_message(
    stack, speech_dir, whisper_path, file, word, language
):
    pcm = myra.read_audio(speech_dir / "sentences" / f"{file}.flac")
    segments, _ = WhisperModel(str(whisper_path), compute_type="int8").transcribe(
        np.frombuffer(pcm, np.int16).astype(np.float32) / 32768, language=language, word_timestamps=True
    )
    timed = itertools.chain.from_iterable(segment.words for segment in segments)
    cut = 2 * round(16000 * next(each.end for each in timed if each.word.strip() == word))
    await assert_one_message_and_one_answer(stack, pcm[:cut], pcm[cut:], word, language)


async def test_a_client_that_sends_no_silence_is_answered_all_the_same(stack, voice_path):
    async with stack.client() as client, client.voice((await client.create_conversation()).id) as session:
        await session.send_audio(spoken(voice_path, "What is the capital of France?"))
        turn = await anext(event async for event in session if isinstance(event, myra.Turn))
    assert (turn.text, turn.reason) == ("What is the capital of France?", "complete")


async def test_noise_is_no_turn_one_word_is_and_another_language_is_skipped(stack, speech_dir):
    async def share(kind, expected):
        outcomes = [await turns_and_notices(stack, recording) for recording in load_recordings(speech_dir, kind)]
        return outcomes.count(expected) / len(outcomes)

    assert await share("noise", (False, False)) == 1
    assert await share("short", (True, False)) >= 0.9
    assert await share("other_language", (False, True)) >= 0.9


def test_talk_can_say_a_text_itself(stack, tmp_path):
    talk = stack.run("talk", "--say", "Please tell me about the weather.", "--out", tmp_path / "answer.mp3")
    assert re.match("You: .*weather.*\nMyra: .+", talk.stdout), talk
    assert myra.read_audio(tmp_path / "answer.mp3")
