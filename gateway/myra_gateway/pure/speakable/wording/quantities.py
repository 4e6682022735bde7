"""Numbers with their sign, range, scale, currency and unit."""

import functools
import re

from myra_gateway.pure.speakable.wording import units
from myra_gateway.pure.speakable.wording.lexicon import Lexicon, digit_by_digit, text_after, text_before

# Beyond the trillions a number is an identifier.
_MAX_DIGITS = 15
# So is one of this length that has no separators, no unit and no round end.
_IDENTIFIER_DIGITS = 7
# "A 5 km run", and not "a five kilometers run".
_ENGLISH_ATTRIBUTE = re.compile(r"\b[Aa]n? $")


def say_quantities(text: str, lexicon: Lexicon) -> str:
    pattern = _pattern(lexicon.thousands_separators, "".join(lexicon.points))
    return pattern.sub(lambda match: _set_off(_quantity(match, lexicon), match), text)


@functools.cache
def _pattern(thousands_separators: str, points: str) -> re.Pattern[str]:
    number = rf"(?:[1-9]\d{{0,2}}(?:[{thousands_separators}]\d{{3}})+(?!\d)|\d+)(?:[{points}]\d+)?"
    return re.compile(
        rf"(?P<sign>(?<![\w)%°])(?<!\d )[-−–+])?(?:(?P<currency>{units.LEADING_CURRENCY}) ?)?"
        rf"(?:(?P<low>{number})(?:[-–]| – ){units.LEADING_CURRENCY}?(?![\d.,]+-\d))?(?P<number>{number})(?:,[-–])?"
        rf"(?:(?: (?!\w\b)| (?=\w{units.CURRENCY})|)(?P<scale>{units.SCALE}))?"
        rf"(?:[ -]?(?P<unit>{units.UNIT}))?(?:/(?P<per>[^\W\d]+[²³]?))?"
    )


def _set_off(words: str, match: re.Match[str]) -> str:
    """Keeps the words apart from letters that the digits touched, as in "B12" or "4G"."""
    return " " * text_before(match)[-1:].isalnum() + words + " " * text_after(match)[:1].isalnum()


def _quantity(match: re.Match[str], lexicon: Lexicon) -> str:
    symbol = match["currency"] or match["unit"]
    before, after = text_before(match), text_after(match)
    whole, point, decimals = _parts(match["number"], lexicon)
    words = []
    if match["sign"]:
        words.append(lexicon.signs["+" if match["sign"] == "+" else "-"])
    if match["low"]:
        words += [_number(*_parts(match["low"], lexicon), lexicon, before, "", is_plain=False), lexicon.range_word]
    is_price = bool(symbol and re.fullmatch(units.CURRENCY, symbol))
    if is_price and len(decimals) == 2 and len(whole) <= _MAX_DIGITS and not match["scale"]:
        words += _price(int(whole), int(decimals), symbol, lexicon, before)
    else:
        singular = len(whole) <= _MAX_DIGITS and lexicon.is_singular(int(whole), decimals)
        is_attribute = after.startswith(" ") and after[1:2].isalpha() and _ENGLISH_ATTRIBUTE.search(before) is not None
        nouns = _nouns(match, lexicon, singular=singular, is_attribute=is_attribute and lexicon.code == "en")
        is_plain = not nouns and whole == match["number"]
        words += [
            _number(whole, point, decimals, lexicon, before, " ".join(["", *nouns]) or after, is_plain=is_plain),
            *nouns,
        ]
    if per := match["per"]:
        words += [
            lexicon.signs["/"],
            units.name(per, lexicon.code, singular=True) if re.fullmatch(units.UNIT, per) else per,
        ]
    return " ".join(words)


def _parts(number: str, lexicon: Lexicon) -> tuple[str, str, str]:
    separators = f"[{lexicon.thousands_separators}]"
    is_grouped = re.match(rf"[1-9]\d{{0,2}}{separators}\d{{3}}(?!\d)", number)
    joined = re.sub(rf"{separators}(?=\d{{3}}(?!\d))", "", number) if is_grouped else number
    whole, point, decimals, *_ = *re.split(r"(\D)", joined), "", ""
    return whole, point, decimals


def _number(whole: str, point: str, decimals: str, lexicon: Lexicon, before: str, after: str, *, is_plain: bool) -> str:
    is_identifier = is_plain and len(whole) >= _IDENTIFIER_DIGITS and not whole.endswith("000")
    if len(whole) > _MAX_DIGITS or is_identifier or (len(whole) > 1 and whole[0] == "0"):
        words = digit_by_digit(whole, lexicon.code)
    else:
        words = lexicon.cardinal(int(whole)) if decimals else lexicon.count(int(whole), before, after)
    return f"{words} {lexicon.points.get(point, '')} {lexicon.decimals(decimals)}" if decimals else words


def _nouns(match: re.Match[str], lexicon: Lexicon, *, singular: bool, is_attribute: bool) -> list[str]:
    scale, symbol = match["scale"], match["currency"] or match["unit"]
    if match["currency"] and match["unit"] == "m":
        scale = "M"
    if scale and len(scale) == 1 and not symbol:
        # "4K" and "seat 12B" are names.
        return [scale]
    nouns = [units.name(scale, lexicon.code, singular=singular)] if scale else []
    if symbol:
        noun = units.name(symbol, lexicon.code, singular=(singular and not scale) or is_attribute)
        if lexicon.code == "fr" and nouns and nouns != ["mille"]:
            noun = f"d'{noun}" if noun[0] in "eh" else f"de {noun}"
        nouns.append(noun)
    if match["currency"] and match["unit"] and not re.fullmatch(f"m|{units.CURRENCY}", match["unit"]):
        nouns.append(match["unit"])
    return nouns


def _price(whole: int, cents: int, currency: str, lexicon: Lexicon, before: str) -> list[str]:
    def counted(amount: int, symbol: str) -> str:
        noun = units.name(symbol, lexicon.code, singular=lexicon.is_singular(amount, ""))
        return f"{lexicon.count(amount, before, f' {noun}')} {noun}"

    if not cents:
        return [counted(whole, currency)]
    change = counted(cents, units.small_change(currency))
    if not whole:
        return [change]
    return [counted(whole, currency), f"and {change}" if lexicon.code == "en" else lexicon.cardinal(cents)]
