"""Recognises stage directions and citation markers by their words, since their brackets are those of ordinary text."""

import re

_ACTIONS = (
    "laughs|laughing|chuckles|chuckling|giggles|giggling|sighs|sighing|smiles|smiling|grins|grinning|nods|nodding"
    "|winks|winking|shrugs|pauses|coughs|gasps|groans|whispers|whispering|clears|blushes|frowns|waves|leans|smirks"
    "|thinks|hesitates|yawns|sniffs|hums|claps|shakes|adjusts|exhales|inhales|takes a (?:deep )?breath"
    "|lacht|lächelt|seufzt|kichert|grinst|nickt|zwinkert|hustet|räuspert|flüstert|schmunzelt|zuckt|überlegt|gähnt|winkt"
    "|atmet|lach|seufz|grins|zwinker|rit|sourit|soupire|tousse|chuchote|murmure|hoche|hausse les|réfléchit|hésite"
)
_SOUNDS = (
    "pause|laugh|laughter|chuckle|sigh|smile|grin|wink|cough|gasp|applause|silence|music|beat|inaudible|deep breath"
    "|lachen|gelächter|seufzer|applaus|stille|musik|rires?|sourire|soupirs?|applaudissements|musique|clin d['’]œil"
)
_MANNER = r"\w+ly|short|long|brief|dramatic|awkward|soft|kurze|lange|leises?|petite?|longue|courte"
_NOT_PROSE = r"(?! (?:is|are|and|or|of|that|und|oder|et|ou)\b)"
_ACTION = re.compile(rf"(?:(?:{_MANNER}) )?(?:{_ACTIONS}){_NOT_PROSE}(?:,? [\w'’]+){{0,4}}", re.IGNORECASE)
_SOUND = re.compile(rf"(?:(?:{_MANNER}) )?(?:{_SOUNDS})", re.IGNORECASE)
_FIRST_WORDS = "|".join(phrase.split()[0] for phrase in f"{_ACTIONS}|{_SOUNDS}|{_MANNER}".split("|"))
_FIRST_WORD = re.compile(_FIRST_WORDS, re.IGNORECASE)
_CITATION = re.compile(
    r"\^[\w-]+|(?:(?:source|quelle|ref|doc|cite|citation)[.: ]{0,2})?\d{1,3}(?:[,;–-] ?\d{1,3})*(?:†.*)?"
    r"|citation needed|(?:source|quelle) ?:.*",
    re.IGNORECASE,
)


def may_open_direction(word: str) -> bool:
    return _FIRST_WORD.fullmatch(word) is not None


def is_direction(inner: str, *, may_be_emphasis: bool = False) -> bool:
    """A noun such as "pause" between asterisks, in the middle of a sentence, is a word that is being stressed."""
    return bool(_ACTION.fullmatch(inner) or (not may_be_emphasis and _SOUND.fullmatch(inner)))


def is_citation(inner: str) -> bool:
    return _CITATION.fullmatch(inner) is not None
