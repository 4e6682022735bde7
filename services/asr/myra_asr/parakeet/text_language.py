"""Which of Parakeet's languages a text is written in."""

from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

LANGUAGES = frozenset(
    {"bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "hr", "hu", "it"}
    | {"lt", "lv", "mt", "nl", "pl", "pt", "ro", "ru", "sk", "sl", "sv", "uk"}
)


class TextLanguage:
    def __init__(self) -> None:
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        self._identifier.set_languages(LANGUAGES)

    def probabilities(self, text: str) -> dict[str, float]:
        # The spaces show where the first word begins and the last one ends. A sentence's first capital says nothing.
        return dict(self._identifier.rank(f" {text[:1].lower()}{text[1:].rstrip('.,?! ')} "))
