"""Bad input, arms that are off, and callers who may not call."""

from tests.support.voice_host import VOICE, Caller, refusal

SEAMS = [f"/v1/host/sample/{path}" for path in ("ai/call-transcriber", "ai/call-speech-synthesizer", "voice/barge-in")]
MICROPHONE = {"audio": {"streamRef": "stream:conformance/mic"}}


async def test_bad_transcriptions(start_gateway):
    caller = Caller(await start_gateway(openwop_seams=True))
    ended = await caller.mint()
    await caller.http.delete(ended["url"])
    live = {"streamRef": (await caller.mint())["streamRef"]}
    synthesis = (await caller.synthesize()).json()["runId"]
    for body, expected, word in [
        ({"audio": {"base64": "AAAA"}}, (400, "invalid_request"), "base64"),
        ({"audio": {"mediaRef": "blob:1"}}, (400, "invalid_request"), "mediaRef"),
        ({"audio": live | {"base64": "AAAA"}}, (400, "invalid_request"), "base64"),
        ({"audio": live | {"url": "/a.wav"}}, (400, "invalid_request"), "exactly one"),
        ({"audio": {}}, (400, "invalid_request"), "exactly one"),
        ({}, (400, "invalid_request"), "audio"),
        ({"audio": {"streamRef": ended["streamRef"]}}, (409, "stream_ended"), "ended"),
        ({"audio": {"streamRef": "stream:run-7/mic"}}, (400, "stream_not_found"), "no such"),
        ({"audio": {"streamRef": f"stream:{synthesis}/mic"}}, (400, "stream_not_found"), "no such"),
        ({"audio": live, "languageCode": "pt-BR"}, (400, "invalid_request"), "en, de, fr"),
        ({"audio": live, "languageCode": "English please"}, (400, "invalid_request"), "BCP-47"),
        ({"audio": live, "endpointing": {"silenceMs": -1}}, (400, "invalid_request"), "silenceMs"),
        ({"audio": live, "endpointing": {"silenceMs": float("nan")}}, (400, "invalid_request"), "silenceMs"),
        ({"audio": live, "provider": "deepgram"}, (400, "provider_not_supported"), "myra"),
        ({"audio": live, "model": "nova-3"}, (400, "model_not_supported"), "whisper"),
    ]:
        for route in ("transcribe", "../sample/ai/call-transcriber"):
            response = await caller.post(route, **body)
            assert (refusal(response), word in response.json()["message"]) == (expected, True), response.text
    assert refusal(await caller.post("transcribe", **MICROPHONE)) == (400, "stream_not_found")


async def test_bad_syntheses(caller, gateway):
    for fields, code, reason in [
        ({"text": "a" * 5001}, "content_too_long", None),
        ({"text": ""}, "invalid_request", None),
        ({"text": "Half \ud83d"}, "invalid_request", None),
        ({"text": " ... 🎉"}, "speech_synthesis_failed", "nothing_to_say"),
        ({"voiceId": None}, "invalid_request", None),
        ({"voiceId": "alloy"}, "speech_synthesis_failed", "voice_not_found"),
        ({"languageCode": "fr"}, "speech_synthesis_failed", "voice_not_found"),
        ({"voiceId": "en-voice", "languageCode": "de"}, "speech_synthesis_failed", "voice_not_found"),
        ({"mimeType": "audio/flac"}, "speech_synthesis_failed", "format_unsupported"),
        ({"mimeType": "audio/wav", "format": "mp3"}, "speech_synthesis_failed", "format_unsupported"),
        ({"speed": 0}, "invalid_request", None),
        ({"stream": "yes"}, "invalid_request", None),
        ({"provider": "elevenlabs"}, "provider_not_supported", None),
        ({"model": "tts-1"}, "model_not_supported", None),
    ]:
        response = await caller.synthesize(**fields)
        assert (refusal(response), response.json().get("details", {}).get("reason")) == ((400, code), reason), fields
    assert refusal(await caller.synthesize("a" * 300_000)) == (413, "body_too_large")
    assert gateway.tts.requests == []


async def test_an_arm_that_is_off_refuses_and_never_falls_back(start_gateway):
    caller = Caller(
        await start_gateway(openwop_seams=True, openwop_transcription=False, openwop_streaming_synthesis=False)
    )
    for route, body in [("streams", {}), ("transcribe", MICROPHONE), ("../sample/ai/call-transcriber", MICROPHONE)]:
        assert refusal(await caller.post(route, **body)) == (400, "transcription_unsupported")
    assert refusal(await caller.http.post(SEAMS[2], json={})) == (400, "barge_in_unsupported")
    response = await caller.synthesize(stream=True)
    assert (refusal(response)[1], response.json()["details"]) == (
        "speech_synthesis_failed",
        {"reason": "streaming_unsupported"},
    )
    assert caller.gateway.tts.requests == []
    assert (await caller.synthesize()).is_success

    caller = Caller(await start_gateway(openwop_speech_synthesis=False))
    assert {refusal(await caller.synthesize(stream=each)) for each in (True, False)} == {
        (400, "speech_synthesis_unsupported")
    }


async def test_the_seams_are_off_until_turned_on_and_then_need_a_token(caller, start_gateway):
    assert {refusal(await caller.http.post(path, json={})) for path in SEAMS} == {(404, "not_found")}
    assert refusal(await caller.http.get("/v1/workflows/any")) == (404, "not_found")
    gateway = await start_gateway(openwop_seams=True)
    for path in (*SEAMS, f"{VOICE}/streams", f"{VOICE}/transcribe", f"{VOICE}/synthesize"):
        assert refusal(await gateway.client().post(gateway.url + path, json={})) == (401, "unauthenticated")


async def test_roles_and_the_tenants_flags_hold_as_on_the_other_wires(gateway):
    for caller, expected in [
        (Caller(gateway, (await gateway.user("viewer"))["token"]), [403, 403]),
        (await Caller.of_another_tenant(gateway, live_transcription_enabled=False), [403, 200]),
        (await Caller.of_another_tenant(gateway, voice_mode_enabled=False), [201, 403]),
    ]:
        assert [(await caller.post("streams")).status_code, (await caller.synthesize()).status_code] == expected
