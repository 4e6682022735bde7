"""English as the American voice speaks it: month before day, where the figures allow both."""

import math
import re

from myra_gateway.pure.speakable.wording import streets, units
from myra_gateway.pure.speakable.wording.day_names import name_rule
from myra_gateway.pure.speakable.wording.lexicon import (
    DAY,
    HOUR,
    MONTH,
    START,
    STOP,
    Lexicon,
    abbreviations,
    digit_by_digit,
    rule,
    spelled,
    text_after,
    text_before,
)
from myra_gateway.pure.speakable.wording.signs import signs_of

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
_MAY_BE_YEAR = re.compile(
    rf"(?:^|\(|(?i:\b(?:from|by|of|to|around|before|after|and|between|circa) )"
    rf"|[a-z]{{2}}, |{_MONTH_NAME} )$"
)
_AMOUNT_CUE = re.compile(
    r"(?:\b(?:costs?|total|sum|price|balance|answer|result|equals|times|plus|minus)(?: is| of)?:?|[=×+]) $"
)
_COUNTED = re.compile(
    r" (?!(?:was|is|has|as|its|this|unless|plus|always|does|works|connects|reaches|expires|gets|means"
    r"|answers|handles)\b)"
    r"(?:[a-z]+s|people|children|men|women|staff|feet)\b"
)
_WEEKDAYS = {
    "Monday": "Mon",
    "Tuesday": "Tue Tues",
    "Wednesday": "Wed",
    "Thursday": "Thu Thur Thurs",
    "Friday": "Fri",
    "Saturday": "Sat",
    "Sunday": "Sun",
}
_BEFORE_NUMBERS = {"fig": "figure", "vol": "volume", "ch": "chapter", "max": "maximum", "ca": "circa"}
_FRACTION_NAMES = {2: "half", 4: "quarter"}
_DATE_CUE = re.compile(
    r"(?:\b(?:on|until|till|through|due(?: by)?|dated|since|before|after|starting|starts|ends|born|today is"
    r"|\w+day,?|held|(?:re)?opens?|close[sd]|begins?|arrive[sd]"
    r"|(?:scheduled|booked|set|planned|moved|rescheduled|confirmed|appointment|closed|open|away|available)"
    r" (?:for|to|from)"
    r"|(?:date|deadline|appointment|meeting|birthday|visit|opening|slot)(?: is|:)"
    r"|(?:pay|reply|respond|submit|ready|back|arrive)\w*(?: \w+)? by)"
    r"|\b(?:first|second|third|[a-z]+th) (?:to|and|or|-|–)) $",
    re.IGNORECASE,
)
_MEASURED = re.compile(
    rf" (?:of|an?|cups?|inch\w*|teaspoons?|tablespoons?|tablets?|miles?|hours?|tank|speed|time)\b"
    rf"| ?{units.UNIT}"
)
_SCORE_CUE = re.compile(r"\b(?:rat(?:e|ed|ing)|scor(?:e|ed)|got|pain|gave|give)\b", re.IGNORECASE)
_AGE_CUE = re.compile(
    r"(?:\b(?:the|his|her|their|my|your|our|early|mid|late|low|high|upper|lower)[ -]"
    r"|(?:over|under)-|\d{4}s(?:,| and| or| to) )$",
    re.IGNORECASE,
)
_TIMED = re.compile(r" (?:time\w*|delay|wait|limit|mark|interval|window|clip|video|rest|break|pause)\b")
_LENGTH = re.compile(
    r" (?:long|tall|high|wide|deep|away|apart|from|of|above|below|ahead|race|sprint|pool|cable|waves)\b"
)
_MILLIONS_CUE = re.compile(
    r"\b(?:population|revenue|budget|worth|profit|sales|audience|raised|funding)\b", re.IGNORECASE
)
_MINUTES_CUE = re.compile(r"\b(?:wait|takes?|took|lasts?|in|every|after|for)(?: about)? $", re.IGNORECASE)
# A capital A that is no article: in the middle of a sentence, or before what no noun can be.
_LETTER_A = re.compile(
    r"(?<=[^\W_] )A(?= [a-z]| [A-Z]\b)|(?<=[a-zA-Z], )A(?= [a-z]| [A-Z]\b)"
    r"|(?<![\w'’.-])[Aa](?= (?:is|was|and|or|to|because|equals|times|divided|squared|plus [a-z]|minus [a-z])\b)|^A(?= [A-Z] )"
)
_LABELLED_A = r"(?i:\b(vitamin|plan|type|part|terminal|building|gate|room|section|option|hall|wing|block|group)) A(?= )"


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
    if not (int(hour) or minutes or meridiem):
        return "midnight"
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


def _decade_or_seconds(match: re.Match[str]) -> str:
    # In "her 20s or 30s", the cue stands before the first.
    before, after = re.sub(r"(?:\d0s(?:,| and| or| to|-) ?)+$", "", text_before(match)), text_after(match)
    is_marked = len(match[1]) == 4 or re.search("['’]", match[0]) or re.match(" (?:music|style|fashion)", after)
    if not is_marked and (not _AGE_CUE.search(before) or _TIMED.match(after)):
        return match[0]
    words = _year(match[1]) if len(match[1]) == 4 else _cardinal(int(match[1]))
    return re.sub("y$", "ie", words) + "s"


def _meters_or_other(match: re.Match[str]) -> str:
    """Where it may as well be minutes or millions, the letter itself is said."""
    before, after = text_before(match), text_after(match)
    if after.startswith(" ago"):
        return f"{match[1]} min"
    if _LENGTH.match(after):
        return match[0]
    if _MILLIONS_CUE.search(before):
        return f"{match[1]} million"
    is_open = _MINUTES_CUE.search(before) or _COUNTED.match(after.lower())
    return f"{match[1]} M" if is_open else match[0]


def _year_or_amount(match: re.Match[str]) -> str:
    """As "twelve fifty", 1250 could be taken for a price, so an early year needs a sign that it is one."""
    before = text_before(match)
    if _YEAR_CUE.search(before):
        return _year(match[0])
    is_likely = int(match[0]) >= 1900 or _MAY_BE_YEAR.search(before) or re.match(" [A-Z]", text_after(match))
    is_amount = _COUNTED.match(text_after(match)) or _AMOUNT_CUE.search(before)
    return _year(match[0]) if is_likely and not is_amount else match[0]


def _short_dates(match: re.Match[str]) -> str:
    pairs = [(int(month), int(day)) for month, day in re.findall(r"(\d+)/(\d+)", match[0])]
    before, after = text_before(match), text_after(match)
    # "By 1/2" is a fraction, but no fraction is written "2/1".
    is_improper = pairs[0][0] > pairs[0][1] and re.search(r"\b(?:by|for|from) $", before)
    is_date = _DATE_CUE.search(before) or is_improper or match[0][0] == "0" or re.match(r" at \d", after)
    # A card's "03/27" is a month and a year.
    if not is_date or _MEASURED.match(after) or re.search("(?i)expir|valid", before) or match[0] == "24/7":
        return match[0]
    if any(min(pair) > 12 for pair in pairs):
        return match[0]
    dates = (
        f"{_MONTHS[a - 1]} {_ordinal(str(b))}" if a <= 12 else f"{_MONTHS[b - 1]} {_ordinal(str(a))}" for a, b in pairs
    )
    return f" {(match[1] or '').strip(' -–') or 'to'} ".join(dates)


def _slash(match: re.Match[str]) -> str:
    before, after = text_before(match), text_after(match)
    if match[2] in ("5", "10", "20", "100") and (_SCORE_CUE.search(before) or after.startswith(" stars")):
        return f"{match[1]} out of {match[2]}"
    is_pressure = "pressure" in before or after.lstrip().startswith("mmHg") or len(match[1]) == 3
    return f"{match[1]} over {match[2]}" if is_pressure and int(match[1]) > int(match[2]) >= 30 else match[0]


def _fraction(match: re.Match[str]) -> str:
    whole, count, parts = match[1], int(match[2]), int(match[3])
    if count >= parts or (math.gcd(count, parts) > 1 and parts > 10 and parts != 100):
        return match[0]
    name = _FRACTION_NAMES.get(parts) or _ordinal(match[3])
    fraction = f"{_cardinal(count)} {name}s" if count > 1 else f"{'a' if whole and parts != 8 else 'one'} {name}"
    return f"{_cardinal(int(whole))} and {fraction}" if whole else fraction


LEXICON = Lexicon(
    code="en",
    thousands_separators=",",
    points={".": "point"},
    signs=signs_of("en"),
    range_word="to",
    redacted="redacted",
    cardinal=_cardinal,
    count=lambda number, before, after: _cardinal(number),
    decimals=lambda digits: digit_by_digit(digits, "en"),
    is_singular=lambda whole, decimals: whole == 1 and not decimals,
    phone_group=lambda digits: digit_by_digit(digits, "en"),
    counted=_COUNTED,
    regnal=lambda number, before: f"the {_ordinal(str(number))}",
    names=[
        *streets.RULES,
        rule(r"\bM[-–]F(?=[ ,:]+\d)", "Monday to Friday"),
        rule(r"\bWW ?(II?|[12])\b", r"World War \1"),
        name_rule(_WEEKDAYS, ("", "to"), certain="Mon Tue Tues Thu Thur Thurs Fri"),
        name_rule({month: month[:3] + " Sept" * (month == "September") for month in _MONTHS}, ("", "to")),
    ],
    calendar=[
        rule(r"\b[Ee]xt\.? ?(?=\d)|(?<=\d{4} )x(?=\d)", "extension "),
        rule(r"\bNo\. ?(?=\d)", "number "),
        rule(r"\b([Ff]ig|[Vv]ol|[Cc]h|[Mm]ax|ca)\.(?= \d)", lambda m: _BEFORE_NUMBERS[m[1].lower()]),
        rule(r"(?<!\d )(?<!\d)\b[Mm]in\.(?= \d)", "minimum"),
        rule(r"\b(p?)p\. ?(?=\d)", lambda m: "pages " if m[1] else "page "),
        rule(rf"{START}(\d)['′] ?(\d\d?)[\"″]", r"\1 foot \2"),
        rule(rf"{START}(\d)['′](?= (?:tall|long|high|wide))", r"\1 foot"),
        rule(r"^([^\"]*\d)[\"″](?=[^\"]*$)", r"\1 inch"),
        rule(rf"{START}24/7{STOP}", "twenty-four seven"),
        rule(rf"{START}({_YEAR})-({MONTH})-({DAY}){STOP}", lambda m: _date(m[2], m[3], m[1])),
        rule(rf"{START}({_YEAR})/({MONTH})/({DAY}){STOP}", lambda m: _date(m[2], m[3], m[1])),
        rule(rf"{START}({MONTH})[/-]({DAY})[/-]({_YEAR}|(?<=/)\d\d){STOP}", lambda m: _date(m[1], m[2], m[3])),
        rule(rf"{START}({DAY})[/.-]({MONTH})[/.-]({_YEAR}|(?<=/)\d\d){STOP}", lambda m: _date(m[2], m[1], m[3])),
        rule(rf"{START}{DAY}/{DAY}(?:( ?[-–] ?| to | and | or | through ){DAY}/{DAY})?{STOP}", _short_dates),
        rule(
            rf"\b({_MONTH_NAME}) ({DAY}){_ORDINAL_ENDING}?(?:[-–]({DAY}){_ORDINAL_ENDING}?)?{STOP}",
            lambda m: f"{_month(m[1])} {_days(m[2], m[3])}",
        ),
        rule(rf"{START}({DAY})(?:[-–]({DAY}))?{_ORDINAL_ENDING}? (?:of )?({_MONTH_NAME})", _day_of_month),
        rule(rf"(\d{_ORDINAL_ENDING})[-–](?=\d+{_ORDINAL_ENDING}\b(?! {_MONTH_NAME}))", r"\1 to "),
        rule(rf"\b({_MONTH_NAME}) (?={_YEAR})", lambda m: f"{_month(m[1])} "),
        rule(rf"(:\d\d|\d{_MERIDIEM}) ?[-–] ?(?=\d)|(\d) ?[-–] ?(?=\d\d?(?::\d\d)?{_MERIDIEM})", r"\1\3 to "),
        rule(rf"{START}(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))?{_MERIDIEM}", lambda m: _time(m[1], m[2], m[3])),
        rule(rf"(?:(?<=\bat )|(?<=\bAt ))({HOUR})\.([0-5][05])(?=[.,!?]?$|,| (?:on|in|to\w*|and|sharp)\b)", _clock),
        rule(rf"{START}({HOUR}):([0-5]\d){STOP}", _clock),
        rule(rf"{START}(\d{{1,3}}(?:,\d{{3}})?|\d{{4}}){_ORDINAL_ENDING}\b", lambda m: _ordinal(m[1].replace(",", ""))),
        rule(rf"{START}['’]?((?:1[1-9]|20)\d0|[2-9]0)['’]?s\b", _decade_or_seconds),
        rule(rf"{START}(10+)s(?= of )", lambda m: _cardinal(int(m[1][:7])).removeprefix("one ") + "s"),
    ],
    late=[
        rule(rf"{START}(?<![$€£])(?<![$€£] )(?<![-–])(\d+(?:\.\d+)?)m\b(?![/-])", _meters_or_other),
        rule(rf"{START}(\d{{1,3}}) ?h ?([0-5]\d){STOP}", r"\1 h \2"),
        rule(rf"{START}(\d{{1,3}})x(?![\w-])", r"\1 times"),
        rule(rf"{START}([1-9]\d?)p\b", r"\1 pence"),
        rule(r"(?<=\d )sq\.? ?ft\b", "sqft"),
        rule(r"(?:(?<=\d)|(?<=ft \d )|(?<=ft \d\d ))in\b(?<!\d{4}in)(?!\d)", " inches"),
        rule(
            rf"{START}\d{{1,3}}(?: \d00)(?: 000)*{STOP}|{START}\d{{1,3}}(?: 000)+{STOP}",
            lambda m: m[0].replace(" ", ","),
        ),
        rule(rf"{START}(\d{{1,3}})/(\d{{1,3}}){STOP}", _slash),
        rule(
            rf"{START}({_YEAR})[-–]({_YEAR}|\d\d){STOP}(?! ?{units.UNIT})", lambda m: f"{_year(m[1])} to {_year(m[2])}"
        ),
        rule(rf"{START}(?<![$€£#])(?<![$€£] )(?<!\d[-–]){_YEAR}{STOP}(?! ?{units.UNIT}|[-–]\d| ×)", _year_or_amount),
        rule(rf"{START}(?:(\d{{1,2}}) )?([1-9]|1[135](?=/16))/([2-9]|1[026]|32|100){STOP}", _fraction),
        rule(r"(?<![\w.])\.(?=\d)", "0."),
    ],
    abbreviations=[
        rule(r"(?<=\b[A-G])#", " sharp"),
        *abbreviations(
            {
                "Mr.": "Mister",
                "Mrs.": "Missus",
                "Ms.": "Miz",
                "Prof.": "Professor",
                "Jr.": "Junior",
                "Sr.": "Senior",
                "Capt.": "Captain",
                "Lt.": "Lieutenant",
                "Sgt.": "Sergeant",
                "Gov.": "Governor",
                "Sen.": "Senator",
                "Corp.": "Corporation",
                "appt.": "appointment",
                "appt": "appointment",
                "tel.": "telephone",
                "N/A": "not applicable",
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
                "w/": "with",
            }
        ),
    ],
    letters=[rule(_LABELLED_A, r"\1 eigh"), (_LETTER_A, "eigh")],
)
