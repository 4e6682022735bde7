"""A recording in, a spoken answer out.

MYRA_URL=http://127.0.0.1:8080 MYRA_TOKEN=... python examples/ask.py question.wav answer.mp3
"""

import asyncio
import os
import sys

import myra_client as myra


async def speak(session: myra.VoiceSession, pcm: bytes) -> None:
    async for frame in myra.paced_frames(pcm):  # Silence follows the recording, as it would from a microphone.
        await session.send_audio(frame)


async def main(question_file: str, answer_file: str) -> None:
    question, chunks = myra.read_audio(question_file), []
    async with myra.Client(os.environ["MYRA_URL"], os.environ["MYRA_TOKEN"]) as client, asyncio.timeout(300):
        view = await client.view((await client.create_conversation("An example")).id)
        async with client.voice(view.id, stream=True) as session:
            speaking = asyncio.create_task(speak(session, question))
            async for event in view.follow(session):
                match event:
                    case myra.Audio():
                        chunks.append(event)  # A file takes the audio at once, so nothing is left to speak over.
                        await session.report(event.answer_id, event.seq, "finished")
                    case myra.AnswerEnd() if event.code not in ("interrupted", "barged_in"):  # The speaker went on.
                        await session.stop()
            speaking.cancel()
    for message in view.messages:
        print(f"{message.role}: {message.content}")
    if not chunks:
        sys.exit("The answer was not spoken.")
    myra.write_mp3(answer_file, chunks)


asyncio.run(main(*sys.argv[1:]))
