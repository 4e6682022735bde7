"""Asks a question, and speaks over the answer. What is stored is what was heard.

MYRA_URL=http://127.0.0.1:8080 MYRA_TOKEN=... python examples/interrupt.py question.wav stop.wav
"""

import asyncio
import os
import sys

import myra_client as myra


async def play_parts(session: myra.VoiceSession, playback: myra.Playback, question: bytes, interruption: bytes) -> None:
    async for frame in myra.paced_frames(question):
        await session.send_audio(frame)
        if playback.has_audio:
            break
    async for frame in myra.paced_frames(interruption):
        await session.send_audio(frame)
        await playback.read(len(frame) // 2)  # This is what a loudspeaker would be given.


async def main(question_file: str, interruption_file: str) -> None:
    question, interruption = myra.read_audio(question_file), myra.read_audio(interruption_file)
    async with myra.Client(os.environ["MYRA_URL"], os.environ["MYRA_TOKEN"]) as client, asyncio.timeout(300):
        view = await client.view((await client.create_conversation("An interruption")).id)
        async with client.voice(view.id, stream=True) as session:
            playback = myra.Playback(session)
            devices = asyncio.create_task(play_parts(session, playback, question, interruption))
            async for event in view.follow(session):
                playback.note(event)
                if isinstance(event, myra.BargeIn | myra.Continue | myra.Cancelled):
                    print(type(event).__name__)
                if isinstance(event, myra.Cancelled):
                    await session.stop()
            devices.cancel()
    for message in view.messages:
        print(f"{message.role}: {message.content}{' [stopped]' if message.stopped_partial else ''}")


asyncio.run(main(*sys.argv[1:]))
