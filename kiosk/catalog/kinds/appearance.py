"""Tells which products look the same because their names differ only by organic, grower or offer."""

import re
import unicodedata
from functools import cache, lru_cache

from kiosk.catalog.cells import HAN
from kiosk.catalog.kinds.lexicon import Role, lexicon_of, listed
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.kinds.spelling import fold, stem
from kiosk.catalog.kinds.table import LANGUAGES

_DOTTED_INITIALS = re.compile(r"(?<![\w.])(?:[A-Z]\. ?){1,2}[A-Z]\b\.?")
_BARE_INITIALS = re.compile(r"(?<=\()[A-Z]{2,3}(?=\))|(?<![A-Za-z\d\u00c0-\u024f])[A-Z]{2,3}$")
_SIZE_OR_GRADE = re.compile(r"X*[SML]|I+|A+")
_DISCOUNT = re.compile(r"-? ?\d{1,2} ?%(?: off)?|\d(?:\.\d)?折")
_CLAUSE_BREAK = re.compile(r"[,;|()\[\]【】]| - ")
_WORD = re.compile(f"[{HAN}]|\\d+|[^\\W\\d_{HAN}]+")
_SPACE_IN_CHINESE = re.compile(f" (?<=[{HAN}] )(?=[{HAN}])")
# One rule for every language, as a key must not depend on which language a name is taken for.
_PLURAL_ENDING = re.compile(r"(?<=[a-z]{3})(?:e?[ns]|e|x)$")


def appearance_key(name: str) -> str:
    """Equal for "Bananen" and "Bio-Bananen", different for "Onions" and "Red Onions"."""
    text = _DISCOUNT.sub(" ", fold(_without_initials(unicodedata.normalize("NFKC", name))))
    first, *notes = (_WORD.findall(clause) for clause in _CLAUSE_BREAK.split(text))
    kept = [first, *(note for note in notes if not (first and _names_only_a_grower(note)))]
    words = _listed("offers").sub(" ", " ".join(word for clause in kept for word in clause)).split()
    key = " ".join(map(_plain_form, words))
    return _SPACE_IN_CHINESE.sub("", key) or fold(name).strip()


def _names_only_a_grower(note: list[str]) -> bool:
    text = " ".join(note)
    return bool(_listed("growers").search(text)) and not any(map(match_kind, note))


def _without_initials(name: str) -> str:
    name = _DOTTED_INITIALS.sub(" ", name).strip()
    return _BARE_INITIALS.sub(lambda found: "" if _are_initials(found[0], name) else found[0], name)


def _are_initials(letters: str, name: str) -> bool:
    if _SIZE_OR_GRADE.fullmatch(letters):
        return False
    if len(letters) == 3 and name.isupper() and name.isascii() and name.endswith(letters):
        return False  # In a name that is all capitals, three more are as likely a word.
    word = fold(letters)
    return word not in lexicon_of("en").abbreviations and not any(
        stem(word, language) in lexicon_of(language).roles for language in ("en", "de")
    )


@lru_cache(maxsize=1 << 15)
def _plain_form(word: str) -> str:
    return _singular(_without_bio(word))


def _without_bio(word: str) -> str:
    """German writes it into the word: Biobananen."""
    if word.startswith("bio") and lexicon_of("de").roles.get(stem(word[3:], "de")) is Role.NAME:
        return word[3:]
    return word


def _singular(word: str) -> str:
    # Twice, for singulars that end like a plural: melon and melons, limón and limones.
    word = _PLURAL_ENDING.sub("", _PLURAL_ENDING.sub("", word))
    return word[:-1] + "i" if word.endswith("y") else word


@cache
def _listed(list_name: str) -> re.Pattern[str]:
    phrases = {" ".join(_WORD.findall(fold(phrase))) for each in LANGUAGES for phrase in listed(each, list_name)}
    longest_first = "|".join(sorted(phrases, key=lambda phrase: (-len(phrase), phrase)))
    return re.compile(rf"\b(?:{longest_first})(?:e[nrs]?|s)?\b")
