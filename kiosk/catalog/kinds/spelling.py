"""Folds away the ways in which one word can be written: case, width, accents, script and plural."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from kiosk.catalog.cells import HAN, HAS_HAN
from kiosk.catalog.kinds.files import word_lists

_ACCENT = re.compile("[\u0300-\u036f]")
_POSSESSIVE = re.compile("['\u2019`]s\\b")
_SPELLED_OUT = (("œ", "o"), ("æ", "a"), ("ae", "a"), ("oe", "o"), ("ue", "u"))
_NOT_IN_A_KEY = re.compile(f"[^a-z{HAN},]+")

# -er is an ending in "roter" and "frischer", but not in "Kräuter" or "Schäler".
_GERMAN_ADJECTIVE_ENDS = "rot|run|elb|iss|arz|aun|lau|ell|sch|ild|uss|ein|oss|ung|att"
# Each pattern matches an ending after at least three letters. A stem need not be a word: it only has to be
# the same for singular and plural. The lookbehind stands last because a pattern that opens with a letter is
# searched much faster.
_ENDINGS = {
    "en": re.compile(r"(?:es?(?<=\w\wies)|es?(?<=[hxs]es)|e(?<=\w\w[hxi]e)|s(?<=\w\w[^s\W]s))\b"),
    "de": re.compile(
        rf"(?:e(?<=\w{{4}})n?|er(?<=(?:{_GERMAN_ADJECTIVE_ENDS})er)"
        r"|n(?<=\we[lr]n)(?<!kern)|s(?<=\w\w[aiouyn]s)|sse(?<=kurbisse))\b"
    ),
    "fr": re.compile(r"[sx](?<=\w{4})\b"),
    "es": re.compile(r"(?:e(?<=\w{4})s?|s(?<=\w{4}))\b"),
}
# berry and berries, nuez and nueces
_LAST_LETTERS = {"en": (re.compile(r"y\b"), "i"), "es": (re.compile(r"z\b"), "c")}
_PLURAL_ENDINGS = {"en": ("s",), "de": ("n", "s"), "fr": ("s", "x"), "es": ("s",)}
# Tills change these words inside a name, or leave them out: "Noix de Brésil", "Noix cajou".
LINK_WORDS = {"fr": ("de", "du", "des", "d", "la", "l"), "es": ("de", "del", "la")}


def fold(text: str) -> str:
    """Gives Möhren, MOEHREN and Mohren one spelling, and 蘋果 and 苹果 another."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
        if HAS_HAN.search(text):
            text = text.translate(_simplified())
    text = _POSSESSIVE.sub("", text.lower())
    for spelled_out, letter in _SPELLED_OUT:
        text = text.replace(spelled_out, letter)
    return text


def stem(folded: str, language: str) -> str:
    """Takes the inflection off every word."""
    if language in _ENDINGS:
        folded = _ENDINGS[language].sub("", folded)
    if language in _LAST_LETTERS:
        letter, replacement = _LAST_LETTERS[language]
        folded = letter.sub(replacement, folded)
    return folded


def is_plural(word: str, language: str) -> bool:
    return word.endswith(_PLURAL_ENDINGS[language]) and not word.endswith(("ss", "us"))


def keys_of(phrases: Iterable[str], language: str) -> list[str]:
    """Stems run together, so that "lemon grass" and "lemongrass" have one key."""
    text = fold(",".join(phrases))
    if language in LINK_WORDS:
        links = "|".join(LINK_WORDS[language])
        text = re.sub(rf" (?<=[^,]{{3}} )(?:(?:{links})[ '\u2019])+", " ", text)
    return _NOT_IN_A_KEY.sub("", stem(text, language)).split(",") if text else []


@cache
def _simplified() -> dict[int, str]:
    return {ord(pair[0]): pair[1] for pair in word_lists()["characters"]["simplified"].split()}
