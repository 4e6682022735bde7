from uuid import uuid4

import pytest

from myra_gateway.pure.dialogue import effects as fx
from myra_gateway.pure.dialogue import inputs
from tests.support.call import Call

ASKED = "Tell me about Paris."
CLIPS = (
    "Paris is the capital of France.",
    "The Eiffel Tower was finished in 1889.",
    "Many people stop there to enjoy the view.",
)
CLIP_S = 3


class Listening(Call):
    """A duplex call at the moment when its answer begins to play."""

    def __init__(self, clips=CLIPS, *, has_ended=True):
        super().__init__(barge_in=True)
        self.says(ASKED, then=700)
        self.answer_id = self.of(fx.ReleaseAnswer)[0].answer_id
        for text in clips:
            spoken = text.replace("1889", "eighteen eighty-nine")
            self.give(inputs.ClipSent(self.answer_id, text, spoken, CLIP_S, text.encode()))
        if has_ended:
            self.answer_ends()
        self.before = len(self.frames)

    def reports(self, seq, state):
        self.give(inputs.Playback(self.answer_id, seq, state == "finished"))

    def cut_is_stored(self):
        self.give(inputs.AnswerFinished(self.answer_id, uuid4(), None))

    @property
    def since(self):
        return self.frames[self.before :]

    @property
    def kept(self):
        return [cut.heard_clips for cut in self.of(fx.CutAnswer)]


def test_a_sound_pauses_at_once_and_words_cancel():
    call = Listening(has_ended=False)
    call.audio(4000)
    assert not call.dialogue.is_at_rest
    call.begins()
    assert call.since == ["barge_in"]
    call.audio(400)
    call.pauses()
    call.draft("Stop.")
    assert (call.since, call.kept) == (["barge_in", "cancelled"], [2])
    call.cut_is_stored()
    call.finishes("Stop.", then=2000)
    assert call.since == ["barge_in", "cancelled", "barged_in", "turn", "answer_start", "audio"]


def test_after_its_end_the_client_and_the_next_answer_wait_for_the_cut():
    call = Listening()
    call.says("What about Rome?", then=1000)
    assert (call.since, call.kept, call.asked) == (["barge_in", "turn"], [1], [ASKED])
    call.cut_is_stored()
    assert call.since[2:] == ["cancelled", "answer_start", "audio"]


@pytest.mark.parametrize(
    "text",
    [
        *("", "...", "(coughs)", "*Husten*", "Ahem.", "Mhm.", "Mm-hmm.", "Uh-huh.", "Hmm", "Oh, I see.", "Yeah, yeah."),
        *("Okay.", "Yes.", "Ja.", "Ja, genau.", "Ach so!", "Aha.", "D'accord.", "D’accord", "Oui, oui.", "Très bien."),
    ],
)
def test_a_backchannel_or_a_cough_is_no_turn(text):
    call = Listening()
    call.audio(1000)
    call.begins()
    call.audio(400)
    call.pauses()
    call.draft(text)
    call.finishes(text, then=3000)
    assert (call.since, call.asked) == (["barge_in", "continue"], [ASKED])
    assert [caption.text for caption in call.of(fx.Caption)] == [ASKED]


@pytest.mark.parametrize(
    "text",
    [
        *("Stop.", "No.", "Nein.", "Attends.", "Okay, stop.", "Yes, but why?", "Ja, aber warum?", "Rome."),
        *("Why Paris?", "Which Eiffel Tower?", "The Eiffel Tower, how tall is it?", "What is the capital of Spain?"),
        *("The Eiffel Tower?", "In 1889?", "What is the capital of France?", "Yes, stop."),
        "The Eiffel Tower was stop finished in",
        "Paris is the capital of France. The Eiffel Tower was finished in tell me more",
    ],
)
def test_words_of_ones_own_cancel_even_among_the_answers(text):
    call = Listening()
    call.audio(3200)
    call.says(text, then=2500)
    assert (call.kept, call.messages) == ([2], [ASKED, text])


def test_a_request_that_opens_with_the_answers_words_keeps_them_and_is_not_talked_over():
    call = Listening()
    call.audio(3200)
    call.begins()
    call.audio(800)
    call.partial("The Eiffel Tower")
    call.pauses()
    call.draft("The Eiffel Tower.")
    call.goes_on()
    call.audio(600)
    call.finishes("The Eiffel Tower, how tall is it?", then=2500)
    assert (call.since, call.messages[1:]) == (["barge_in", "turn"], ["The Eiffel Tower, how tall is it?"])


@pytest.mark.parametrize(
    ("reports", "at_ms", "is_turn"), [(True, 1000, True), (False, 1000, False), (False, 3200, True)]
)
def test_no_echo_goes_on_for_long_once_the_loudspeaker_is_silent(reports, at_ms, is_turn):
    call = Listening(CLIPS[:1])
    if reports:
        call.reports(0, "started")
    call.audio(at_ms)
    call.says(CLIPS[0], ms=2000, then=3000)
    assert call.messages == [ASKED] + [CLIPS[0]] * is_turn


def test_stop_is_a_command_even_while_the_answer_says_it():
    call = Listening()
    call.audio(6500)
    call.says("Stop!")
    assert call.kept == [3]


@pytest.mark.parametrize(
    "text",
    [
        *("The Eiffel Tower was", "of France. The Eif", "Tower.", "Porus.", "The Eifel Tower has finished in 1889."),
        "finished in eighteen eighty-nine",
    ],
)
def test_its_own_words_are_no_turn(text):
    call = Listening()
    call.audio(3200)
    call.says(text, then=3000)
    assert (call.since, call.messages) == (["barge_in", "continue"], [ASKED])


def test_once_its_echo_has_come_through_only_words_pause_it():
    call = Listening()
    call.says("Paris is", ms=400)
    call.begins()
    call.audio(2000)
    call.partial("the capital of France.")
    assert call.since == ["barge_in", "continue"]
    call.audio(2000)
    call.finishes("the capital of France. The Eiffel Tower Stop!", then=3000)
    call.cut_is_stored()
    assert (call.since[2:5], call.messages) == (["barge_in", "turn", "cancelled"], [ASKED, "Stop!"])


@pytest.mark.parametrize(
    ("after_ms", "text", "is_turn"),
    [(200, "enjoy the view.", False), (200, "view.", False), (200, "Okay.", True), (2000, "Enjoy the view.", True)],
)
def test_the_tail_after_playback(after_ms, text, is_turn):
    call = Listening()
    call.audio(9000 + after_ms)
    call.says(text, then=3000)
    assert call.since == ["turn", "answer_start", "audio"] * is_turn


@pytest.mark.parametrize(
    ("at_ms", "text", "is_turn"),
    [
        (500, "Ja.", False),
        (2500, "Ja.", True),
        (2500, "Yes.", True),
        (2500, "Of course.", True),
        (2500, "Genau.", True),
        (2500, "Mhm.", False),
        (2500, "(coughs)", False),
        (2500, "or coffee?", False),
        (3200, "Oui.", True),
        (3200, "Mhm.", True),
        (3200, "Coffee.", True),
        (3200, "like tea or coffee?", False),
    ],
)
def test_a_reply_to_a_finished_question_is_a_turn(at_ms, text, is_turn):
    call = Listening(["Would you like tea or coffee?"])
    call.audio(at_ms)
    call.says(text, ms=300, then=3000)
    assert call.messages == [ASKED] + [text] * is_turn


@pytest.mark.parametrize(
    ("at_ms", "text", "is_turn"),
    [(3200, "Yes.", True), (3200, "Go on.", True), (3200, "Mhm.", False), (6000, "Yes.", False)],
)
def test_a_question_in_the_middle_of_an_answer(at_ms, text, is_turn):
    call = Listening(["Shall I go on?", *CLIPS])
    call.audio(at_ms)
    call.says(text, ms=300, then=3000)
    assert call.messages == [ASKED] + [text] * is_turn


def test_a_noise_that_goes_on_is_given_up_on():
    call = Listening()
    call.begins()
    call.give(inputs.NoWords(call.utterance))
    call.audio(2100)
    call.pauses()
    call.goes_on()
    assert call.since == ["barge_in", "continue"]


@pytest.mark.parametrize(("ms", "kept"), [(2800, [1]), (3200, [2]), (8800, [3]), (9200, [])])
def test_the_estimate_leaves_out_the_pauses(ms, kept):
    call = Listening()
    call.says("Mhm.", ms=2000)
    call.audio(ms)
    call.give(inputs.Cancel())
    assert call.kept == kept


def test_reports_overrule_the_estimate():
    call = Listening()
    call.reports(0, "started")
    call.audio(7000)
    call.begins()
    call.reports(1, "started")  # It crossed the barge_in.
    call.finishes("Stop.")
    assert call.kept == [2]


def test_reports_that_make_no_sense_are_ignored():
    call = Listening()
    call.reports(1, "started")
    call.reports(0, "started")
    call.reports(0, "finished")
    call.reports(3, "finished")
    call.give(inputs.Playback(uuid4(), 2, True))
    call.give(inputs.Cancel())
    call.give(inputs.Cancel())
    assert call.kept == [2]


@pytest.mark.parametrize(("seq", "state", "over_ms"), [(2, "finished", 0), (2, "started", 3000), (0, "started", 12000)])
def test_playback_ends_whatever_the_client_leaves_out(seq, state, over_ms):
    call = Listening()
    call.reports(seq, state)
    if over_ms:
        call.wait(over_ms - 20)
        assert not call.dialogue.is_at_rest
        call.wait(40)
    assert call.dialogue.is_at_rest
    call.give(inputs.Cancel())
    assert call.kept == []


@pytest.mark.parametrize(
    ("has_ended", "started", "kept"), [(True, 2, [2]), (False, 3, [3]), (True, 3, []), (True, 0, []), (False, 0, [])]
)
def test_the_sessions_end_leaves_what_the_client_said_it_had_played(has_ended, started, kept):
    call = Listening(has_ended=has_ended)
    for seq in range(started):
        call.reports(seq, "started")
    call.ends()
    call.cut_is_stored()
    assert (call.kept, call.since) == (kept, [])
    assert [stop.keeps_text for stop in call.of(fx.StopAnswer)] == ([] if has_ended else [not kept])


def test_a_cancel_before_the_first_audio_leaves_no_answer():
    call = Call(answer_ms=None, barge_in=True)
    call.says(ASKED, then=1000)
    call.give(inputs.Cancel())
    call.says("And Rome?", then=1000)
    assert call.frames == ["turn", "answer_start", "cancelled", "barged_in", "turn", "answer_start"]
    assert (len(call.of(fx.VoidAnswer)), call.messages) == (1, [ASKED, "And Rome?"])


def test_a_backchannel_does_not_stop_a_tool():
    call = Listening(has_ended=False)
    call.begins()
    call.wants_tool()
    call.audio(300)
    call.finishes("Mhm.")
    assert call.tools == [True]


def test_the_recogniser_is_told_what_plays_and_from_when():
    call = Listening(CLIPS[:2])
    start = call.position
    call.audio(1000)
    call.says("Mhm.", ms=400)
    call.audio(2000)
    call.give(inputs.Cancel())
    told = [(each.audio.decode(), (each.start_sample - start) / 16000) for each in call.of(fx.ExpectEcho)]
    assert told == [(CLIPS[0], 0), (CLIPS[0], 1), (CLIPS[1], 4), ("", 4)]
