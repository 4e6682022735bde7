import pytest
from piper import espeakbridge

# With a switch of language in mid-text, and an unfinished quotation: neither may colour the next text.
TEXTS = ["Hello, there.", 'He said "Привет, Straße', "Is it 3.5 km?", "Ich möchte ein Baby, cool."]


@pytest.mark.parametrize("language", ["en-us", "de", "fr"])
def test_espeak_reads_the_same_without_having_its_voice_set_again(voice, language):
    afresh = []
    for text in TEXTS:
        espeakbridge.set_voice.cache_clear()
        espeakbridge.set_voice(language)
        afresh.append(espeakbridge.get_phonemes(text))
    assert [espeakbridge.get_phonemes(text) for text in TEXTS * 2] == afresh * 2


def test_a_voice_is_set_once_for_many_texts(voice):
    list(voice.phrases("Hello.", 1))
    before = espeakbridge.set_voice.cache_info()
    for text in TEXTS:
        list(voice.phrases(text, 1))
    after = espeakbridge.set_voice.cache_info()
    assert after.misses == before.misses
    assert after.hits >= before.hits + len(TEXTS)
