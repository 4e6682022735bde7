"""English as the American voice speaks it: month before day, where the figures allow both."""

import re

from myra_gateway.pure.speakable.wording import units
from myra_gateway.pure.speakable.wording.lexicon import (
    DAY,
    HOUR,
    MONTH,
    ROMAN,
    START,
    STOP,
    Lexicon,
    abbreviations,
    digit_by_digit,
    roman,
    rule,
    spelled,
    text_after,
    text_before,
)

_MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
_MONTH_NAME = rf"(?:{'|'.join(_MONTHS)}|(?:Jan|Feb|Mar|Apr|Ju[nl]|Aug|Sept?|Oct|Nov|Dec)\.?)(?!\w)"
_ORDINAL_ENDING = "(?:st|nd|rd|th)"
_MERIDIEM = r" ?([AaPp])(?:\.[Mm]\.?|[Mm])(?!\w)"
_YEAR = r"(?:1[1-9]|20)\d\d"
_YEAR_CUE = re.compile(r"(?i:\b(?:in|since|until|year) )$")
_MONARCHS = "Henry|Edward|George|Charles|Louis|Elizabeth|Richard|William|James|Paul|Benedict|Leo|Pius|Napoleon"
_FRACTION_NAMES = {2: "half", 4: "quarter"}


def _cardinal(number: int) -> str:
    return spelled(number, "en").replace(" and ", " ")


def _ordinal(digits: str) -> str:
    return spelled(int(digits), "en", "ordinal").replace(" and ", " ")


def _year(digits: str) -> str:
    return spelled(int(digits), "en", "year").replace(" and ", " ")


def _month(name: str) -> str:
    return next(month for month in _MONTHS if month.startswith(name[:3]))


def _date(month: str, day: str, year: str) -> str:
    return f"{_MONTHS[int(month) - 1]} {_ordinal(day)}, {_year(year)}"


def _days(first: str, last: str | None) -> str:
    return _ordinal(first) + (f" to {_ordinal(last)}" if last else "")


def _day_of_month(match: re.Match[str]) -> str:
    article = "" if text_before(match).lower().endswith("the ") else "the "
    return f"{article}{_days(match[1], match[2])} of {_month(match[3])}"


def _time(hour: str, minute: str | None, meridiem: str | None) -> str:
    minutes = int(minute or 0)
    words = [_cardinal(int(hour))]
    if minutes:
        words.append(("oh " if minutes < 10 else "") + _cardinal(minutes))
    elif not meridiem:
        words.append("o'clock" if 0 < int(hour) <= 12 else "hundred")
    # Of the ways to write it, espeak-ng spells out this one in every position.
    return " ".join([*words, f"{meridiem.lower()}.m."] if meridiem else words)


def _clock(match: re.Match[str]) -> str:
    words = _time(match[1], match[2], None)
    return words.removesuffix(" o'clock") if text_after(match).startswith(" o'clock") else words


def _decade(match: re.Match[str]) -> str:
    words = _year(match[1]) if len(match[1]) == 4 else _cardinal(int(match[1]))
    return re.sub("y$", "ie", words) + "s"


def _year_or_amount(match: re.Match[str]) -> str:
    is_counting = re.match(r" (?!was|is|has|as\b)(?:[a-z]+s|people)\b", text_after(match))
    return match[0] if is_counting and not _YEAR_CUE.search(text_before(match)) else _year(match[0])


def _fraction(match: re.Match[str]) -> str:
    whole, count, parts = match[1], int(match[2]), int(match[3])
    if count >= parts:
        return match[0]
    name = _FRACTION_NAMES.get(parts) or _ordinal(match[3])
    fraction = f"{_cardinal(count)} {name}s" if count > 1 else f"{'a' if whole and parts != 8 else 'one'} {name}"
    return f"{_cardinal(int(whole))} and {fraction}" if whole else fraction


LEXICON = Lexicon(
    code="en",
    thousands_separators=",",
    points={".": "point"},
    signs={
        "+": "plus",
        "-": "minus",
        "×": "times",
        "÷": "divided by",
        "=": "equals",
        "^": "to the power of",
        "±": "plus or minus",
        "/": "per",
        "&": "and",
        "~": "about",
        "≈": "about",
        "<": "less than",
        ">": "more than",
        "#": "number",
        "§": "section",
    },
    range_word="to",
    redacted="redacted",
    cardinal=_cardinal,
    count=lambda number, before, after: _cardinal(number),
    decimals=lambda digits: digit_by_digit(digits, "en"),
    is_singular=lambda whole, decimals: whole == 1 and not decimals,
    phone_group=lambda digits: digit_by_digit(digits, "en"),
    calendar=[
        rule(r"\bNo\. ?(?=\d)", "number "),
        rule(r"\b(p?)p\. ?(?=\d)", lambda m: "pages " if m[1] else "page "),
        rule(rf"{START}(\d)['′] ?(\d\d?)[\"″]", r"\1 foot \2"),
        rule(rf"{START}24/7{STOP}", "twenty-four seven"),
        rule(rf"{START}({_YEAR})-({MONTH})-({DAY}){STOP}", lambda m: _date(m[2], m[3], m[1])),
        rule(rf"{START}({MONTH})/({DAY})/({_YEAR}|\d\d){STOP}", lambda m: _date(m[1], m[2], m[3])),
        rule(rf"{START}({DAY})[/.]({MONTH})[/.]({_YEAR}){STOP}", lambda m: _date(m[2], m[1], m[3])),
        rule(
            rf"\b({_MONTH_NAME}) ({DAY}){_ORDINAL_ENDING}?(?:[-–]({DAY}){_ORDINAL_ENDING}?)?{STOP}",
            lambda m: f"{_month(m[1])} {_days(m[2], m[3])}",
        ),
        rule(rf"{START}({DAY})(?:[-–]({DAY}))?{_ORDINAL_ENDING}? (?:of )?({_MONTH_NAME})", _day_of_month),
        rule(rf"\b({_MONTH_NAME}) (?={_YEAR})", lambda m: f"{_month(m[1])} "),
        rule(rf"(:\d\d|\d{_MERIDIEM}) ?[-–] ?(?=\d)|(\d) ?[-–] ?(?=\d\d?(?::\d\d)?{_MERIDIEM})", r"\1\3 to "),
        rule(rf"{START}(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))?{_MERIDIEM}", lambda m: _time(m[1], m[2], m[3])),
        rule(rf"(?:(?<=\bat )|(?<=\bAt ))({HOUR})\.([0-5][05])(?=[.,!?]?$|,| (?:on|in|to\w*|and|sharp)\b)", _clock),
        rule(rf"{START}({HOUR}):([0-5]\d){STOP}", _clock),
        rule(rf"{START}(\d{{1,3}}):(\d{{1,2}}){STOP}", r"\1 to \2"),
        rule(rf"{START}(\d{{1,3}}(?:,\d{{3}})?|\d{{4}}){_ORDINAL_ENDING}\b", lambda m: _ordinal(m[1].replace(",", ""))),
        rule(rf"{START}['’]?((?:1[1-9]|20)\d0|[2-9]0)['’]?s\b", _decade),
    ],
    late=[
        rule(
            rf"{START}({_YEAR})[-–]({_YEAR}|\d\d){STOP}(?! ?{units.UNIT})", lambda m: f"{_year(m[1])} to {_year(m[2])}"
        ),
        rule(rf"{START}(?<![$€£#])(?<![$€£] )(?<!\d[-–]){_YEAR}{STOP}(?! ?{units.UNIT}|[-–]\d)", _year_or_amount),
        rule(rf"{START}(?:(\d{{1,2}}) )?([1-9])/([2-9]|10){STOP}", _fraction),
        rule(r"(?<![\w.])\.(?=\d)", "0."),
    ],
    abbreviations=[
        rule(rf"\b({_MONARCHS}) ({ROMAN})", lambda m: f"{m[1]} the {_ordinal(str(roman(m[2])))}"),
        rule(rf"(?<=[a-z] ){ROMAN}", lambda m: _cardinal(roman(m[0]))),
        rule(r"(?<=\b[A-G])#", " sharp"),
        rule(r"\bSt\.(?= [A-Z])", "Saint"),
        rule(r"(?<=[a-z] )Dr\.(?=,|$)", "Drive"),
        *abbreviations(
            {
                "Dr.": "Doctor",
                "Mr.": "Mister",
                "Mrs.": "Missus",
                "Ms.": "Miz",
                "Prof.": "Professor",
                "Jr.": "Junior",
                "Sr.": "Senior",
                "St.": "Street",
                "Ave.": "Avenue",
                "Rd.": "Road",
                "Blvd.": "Boulevard",
                "Mt.": "Mount",
                "Inc.": "Incorporated",
                "Ltd.": "Limited",
                "dept.": "department",
                "e. g.": "for example",
                "i. e.": "that is",
                "etc.": "et cetera",
                "vs.": "versus",
                "vs": "versus",
                "approx.": "approximately",
                "incl.": "including",
                "cf.": "compare",
                "and/or": "and or",
                "w/o": "without",
            }
        ),
    ],
)
