"""The texts in the test data's `cases/texts.tsv`, each as the model's answer to a spoken turn."""

import csv
import re

from tests.support.gateway import STREAM

EVERY_WORD = None
# For each kind, in the order of its rows: what the voice must be given. A bar stands between two clips.
SAID = {
    "stress": [EVERY_WORD],
    "aside": [EVERY_WORD],
    "footer": [EVERY_WORD, EVERY_WORD],
    "key": [EVERY_WORD],
    "list": [r"is one, two, three\."],
    "less": [r"eigh is less than b,"],
    "latex": [r"^\w+ x equals ten\.$"],
    "street": [r"twelve \w+ Street\. \| Turn"],
    "drive": [r" Drive to "],
    "roman": [r"an I V line", r"War one .* the fifth, .* the first\.", r"part three\."],
    "zip": [r"I L six two seven zero four\.", r"vier, drei vier eins eins sieben Kassel"],
    "letter": [r"vitamin eigh "],
    "money": [r"one point five to two million dollars\."],
    "seconds": [r"in thirty seconds\."],
    "scale": [r"five million users"],
    "duration": [r"one hour, two minutes and three seconds\."],
    "power": [r"three times ten to the power of eight or ten to the power of minus three\."],
    "iso": [r"March fourth, twenty twenty-six at nine thirty UTC\."],
    "day": [r"on March fourth\."],
    "weekday": [r"Monday to Friday\."],
    "phone": [
        r"five five five, zero one zero zero\.",
        r"two one two, five five five, zero one four seven ",
        r"one one six one one seven or one one two\.",
    ],
    "range": [r"two hundred fifty to one thousand twenty-four people"],
    "code": [r"is four eight two, nine one three\."],
    "degree": [r"twenty-one degrees Celsius\."],
    "address": [r"ninety-two dot one hundred sixty-eight dot zero dot ten, port eight zero eight zero\."],
}


def words(text):
    return re.findall(r"\w+", text)


async def test_each_text_is_said_as_a_person_would(gateway, speech_dir):
    with (speech_dir.parent / "cases" / "texts.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    expected = {kind: iter(patterns) for kind, patterns in SAID.items()}
    gateway.tts.seconds = 0.05
    line = await gateway.call()
    heard = []
    for row in rows:
        written, pattern = row["written"].replace("\\n", "\n"), next(expected[row["kind"]])
        gateway.llm.script, gateway.tts.requests = re.findall(r"(?s).{1,3}", written), []
        await line.ask("Okay.", row["language"])
        spoken = " | ".join(request.text for request in gateway.tts.requests)
        assert words(spoken) == words(written) if pattern is EVERY_WORD else re.search(pattern, spoken), spoken
        heard.append(written)
    assert not [pattern for patterns in expected.values() for pattern in patterns]
    assert (await gateway.texts(line.conversation))[1::2] == heard


async def test_a_clause_tells_how_to_read_the_digits_in_the_next(gateway):
    gateway.llm.script = ["Here is your door code: ", "4821."]
    await (await gateway.call(subprotocols=[STREAM])).ask()
    assert [request.text for request in gateway.tts.requests] == ["Here is your door code:", "four eight two one."]


async def test_code_without_a_secret_is_stored_as_written(gateway):
    code = "Try this.\n```python\npassword = ask_user()\nclient = Client(api_key=api_key)\n```"
    gateway.llm.script = re.findall(r"(?s).{1,3}", code)
    line = await gateway.call()
    await line.ask()
    assert (await gateway.texts(line.conversation))[1] == code
