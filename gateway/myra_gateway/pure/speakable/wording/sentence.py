"""The order in which a sentence is worded: from the most particular pattern to the most general."""

import re
import unicodedata
from collections.abc import Iterable

from myra_gateway.pure.redaction import MARKER
from myra_gateway.pure.speakable.wording import english, french, german, units
from myra_gateway.pure.speakable.wording.identifiers import say_identifiers
from myra_gateway.pure.speakable.wording.lexicon import Lexicon, Rule
from myra_gateway.pure.speakable.wording.quantities import say_quantities

_LEXICONS = {lexicon.code: lexicon for lexicon in (english.LEXICON, french.LEXICON, german.LEXICON)}
_DIGIT = re.compile(r"\d")
_VULGAR_FRACTION = re.compile("[¼½¾⅓⅔]")
_EMOTICON = re.compile(r"(?<!\S)(?:[:;]-?[()DP]|<3)(?!\w)")
_OPERATOR = re.compile(r"(?<=\d) ?([*x×]) ?(?=\d)|(?<=\d) ([-−/])(?= \d)|(?<=\w)(\^)(?=\d)|([~<>#]) ?(?=[\d$€£])")
_SPACED_RANGE = re.compile(r"(?<!\d)(\d{1,9}) - (?=(\d{1,9}))")
_SECONDS = re.compile(r"(?<=\d:\d\d):([0-5]\d)(?![\w:])")
_SIGN = re.compile(r"[&+=×÷±≈§→]|[-=]>")
_LONE_UNIT = re.compile(r"[€£%]|(?<!\S)\$(?![\w$\\])|°[CF]|\bkm/h\b")
# Piper takes text in double square brackets for phonemes, and espeak-ng names most of the others aloud.
_UNSPOKEN = re.compile(r"[\[\]{}<>*_#$^~|\\`]")
_GAP_BEFORE_MARK = re.compile(r" (?=[.,)](?: |$))|(?<=\() ")


def say(text: str, language: str) -> str:
    lexicon = _LEXICONS[language]
    spoken = _EMOTICON.sub("", text.replace(MARKER, f" {lexicon.redacted} "))
    spoken = _VULGAR_FRACTION.sub(lambda m: " " + unicodedata.normalize("NFKC", m[0]).replace("⁄", "/"), spoken)
    if _DIGIT.search(spoken):
        spoken = _numbers(" ".join(spoken.split()), lexicon)
    spoken = _apply(lexicon.abbreviations, spoken)
    spoken = _SIGN.sub(lambda m: f" {lexicon.signs.get(m[0], lexicon.range_word)} ", spoken)
    spoken = _LONE_UNIT.sub(lambda m: f" {units.name(m[0], language, singular=False)} ", spoken)
    spoken = _GAP_BEFORE_MARK.sub("", " ".join(_UNSPOKEN.sub(" ", spoken).split()))
    if language != "fr":
        spoken = re.sub(r" (?=[!?:;]$)", "", spoken)
    # An abbreviation or an ordinal may have taken the sentence's full stop with it, or brought one of its own.
    return spoken.rstrip(".") + "." if text.endswith(".") and not text.endswith("..") else spoken


def _numbers(text: str, lexicon: Lexicon) -> str:
    def operator(match: re.Match[str]) -> str:
        sign = "×" if match[1] else match[3] or match[4] or ("÷" if match[2] == "/" else "-")
        return f" {lexicon.signs[sign]} "

    text = _SECONDS.sub(lambda m: "" if m[1] == "00" else f" & {int(m[1])} s", text)
    text = _apply(lexicon.calendar, text)
    text = say_identifiers(text, lexicon)
    if "=" not in text:
        text = _SPACED_RANGE.sub(lambda m: f"{m[1]}–" if int(m[1]) < int(m[2]) else m[0], text)
    text = _OPERATOR.sub(operator, text)
    return say_quantities(_apply(lexicon.late, text), lexicon)


def _apply(rules: Iterable[Rule], text: str) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text
