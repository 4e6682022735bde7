"""Digits that are no amount: phone, card and account numbers, codes, versions and network addresses."""

import re

from myra_gateway.pure.speakable.wording.lexicon import START, STOP, Lexicon, digit_by_digit

_PHONE = re.compile(
    rf"{START}(?<!\d )(?:"
    r"\+\d{1,3}[ .-]?(?:\(\d{1,4}\) ?)?\d(?:[ ./-]?\d){5,12}"
    r"|\(?0\d{1,4}\)?(?: ?[/-] ?|[ .])?\d(?:[ .-]?\d){4,9}"
    r"|(?:1[ -])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"
    r"|\d{3}-\d\d(?!00)\d\d"
    r"|\d{4}(?:[ -]\d{4}){3}"
    rf"){STOP}"
)
_IBAN = re.compile(r"\b([A-Z])([A-Z])(\d\d(?: ?\d{4}){3,7}(?: ?\d{1,3})?)\b")
_CODE = re.compile(
    r"(?i:\b(?:pin|tan|plz|postleitzahl|zip|\w*code|(?:call|dial)(?= 911| 999)|\w+nummer"
    r"|(?:order|account|phone|ticket|reference|booking) number)(?: is| ist| lautet| est)?:? )"
    rf"(\d{{3,}}){STOP}"
)
_DOTTED = re.compile(rf"(?<![\d.,])\d{{1,4}}(?:\.\d{{1,4}}){{2,}}{STOP}")
_THOUSANDS = re.compile(r"\d{1,3}(?:\.\d{3})+")


def say_identifiers(text: str, lexicon: Lexicon) -> str:
    def grouped(digits: str) -> str:
        plus = f"{lexicon.signs['+']} " if digits.startswith("+") else ""
        return plus + ", ".join(map(lexicon.phone_group, re.findall(r"\d+", digits)))

    def dotted(match: re.Match[str]) -> str:
        if "." in lexicon.thousands_separators and _THOUSANDS.fullmatch(match[0]):
            return match[0]
        return " " + f" {lexicon.points['.']} ".join(lexicon.cardinal(int(part)) for part in match[0].split("."))

    text = _IBAN.sub(lambda m: f"{m[1]} {m[2]} {grouped(m[3])}", text)
    text = _PHONE.sub(lambda m: grouped(m[0]), text)
    text = _CODE.sub(lambda m: m[0].removesuffix(m[1]) + digit_by_digit(m[1], lexicon.code), text)
    return _DOTTED.sub(dotted, text)
