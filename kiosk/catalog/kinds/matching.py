"""Reads a product name in each language, and trusts the reading that understands most of it."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from kiosk.catalog.cells import HAN, HAS_HAN
from kiosk.catalog.kinds.grammar import find_named_kind, join_split_name
from kiosk.catalog.kinds.lexicon import Lexicon, WordRole, listed_words, load_lexicon, normalize_name, stem
from kiosk.catalog.kinds.table import LANGUAGES, Kind, all_kinds
from kiosk.catalog.kinds.terms import LATIN_LANGUAGES, Term, chinese_terms, languages_of, latin_terms, latin_words

_VOLUME = re.compile(r"\d ?(?:(?:ml|cl|l|ltr|litres?|liters?|litros?|fl\.? ?oz)(?![a-z])|毫?升)")
_CAPITALS = re.compile(r"\b[A-Z]{3,4}\b")


class _Reading(NamedTuple):
    lexicon: Lexicon
    terms: list[Term]


def match_kind(name: str, language: str | None = None) -> Kind | None:
    """The most specific kind that a product name names; None for processed goods and when in doubt.

    The shop's `language` only settles what the name leaves open, such as "Raisins" or "Pomelo".
    """
    folded = normalize_name(name)
    if _VOLUME.search(folded):
        return None
    if HAS_HAN.search(folded):
        lexicon = load_lexicon("zh")
        terms = chinese_terms(folded, lexicon)
        roles = [term.role for term in terms]
        if WordRole.NAME in roles:
            return _kind_of(_Reading(lexicon, terms))
        if WordRole.GOODS in roles:
            return None
    words = latin_words(folded)
    readings = _best_readings(words) if words else []
    if len(readings) > 1:
        readings = _likeliest(readings, words, language)
    if not readings:
        return None
    if WordRole.UNKNOWN in [term.role for term in readings[0].terms]:
        readings = [_with_initials_ignored(reading, name) for reading in readings]
    return _agreed_kind(readings)


def _with_initials_ignored(reading: _Reading, name: str) -> _Reading:
    """Takes a few unknown capitals for a supplier's initials, and not for a noun: "Avocat SAF"."""
    lexicon, terms = reading
    initials = {
        stem(normalize_name(word), lexicon.language)
        for word in _CAPITALS.findall(name)
        if _may_be_initials(word, name, lexicon)
    }
    terms = [
        term._replace(role=WordRole.FILLER) if term.role is WordRole.UNKNOWN and term.key in initials else term
        for term in terms
    ]
    return _Reading(lexicon, terms)


def _may_be_initials(capitals: str, name: str, lexicon: Lexicon) -> bool:
    """Not if they may be a word, or a word for goods that is cut short: "APPLE JUI", "Tomato SAUC"."""
    if len(capitals) == 3 and not name.isupper():
        return True
    if len(capitals) == 4 and name.isupper():
        return False
    return normalize_name(capitals) not in lexicon.goods_beginnings


def _best_readings(words: list[str]) -> list[_Reading]:
    best: list[_Reading] = []
    fewest_doubts: tuple[int, bool, int] | None = None
    possible = frozenset().union(*map(languages_of, words))
    for language in LATIN_LANGUAGES:
        if language not in possible:
            continue
        lexicon = load_lexicon(language)
        terms = latin_terms(words, lexicon)
        roles = [term.role for term in terms]
        if fewest_doubts and roles.count(WordRole.UNKNOWN) > fewest_doubts[0] + 1:
            continue  # Joining a split name explains one more word, which would not be enough.
        has_name = WordRole.NAME in roles
        # A name that is turned round may have no word that is a name: "Sprouts, Brussels", "Beeren Stachel".
        may_be_turned = language in ("en", "de") and roles[0] is not WordRole.UNKNOWN
        if len(terms) > 1 and (has_name or may_be_turned):
            terms = join_split_name(terms, lexicon)
            roles = [term.role for term in terms]
            has_name = WordRole.NAME in roles
        if not has_name and WordRole.CULTIVAR not in roles:
            continue
        doubts = (roles.count(WordRole.UNKNOWN), not has_name, len(terms))
        if fewest_doubts is None or doubts < fewest_doubts:
            best, fewest_doubts = [], doubts
        if doubts == fewest_doubts:
            best.append(_Reading(lexicon, terms))
    return best


def _likeliest(readings: list[_Reading], words: list[str], language: str | None) -> list[_Reading]:
    """A language's own word says most ("Golden Raisins"), then the shop's language, then a claim."""
    ranks = [
        (
            any(term.key in lexicon.own_words for term in terms),
            lexicon.language == language,
            not lexicon.claims.isdisjoint(words),
        )
        for lexicon, terms in readings
    ]
    best = max(ranks)
    return [reading for reading, rank in zip(readings, ranks, strict=True) if rank == best]


def _agreed_kind(readings: list[_Reading]) -> Kind | None:
    """The first language says whether this is produce at all; the others may dispute which kind."""
    kind = _kind_of(readings[0])
    if kind is None:
        return None
    for reading in readings[1:]:
        other = _kind_of(reading)
        if other is None or other is kind:
            continue
        if other.family != kind.family:
            return None
        kind = all_kinds()[kind.family]
    return kind


def _kind_of(reading: _Reading) -> Kind | None:
    entry = find_named_kind(reading.terms, reading.lexicon)
    return entry.kind if entry else None


# JOINED from kiosk/catalog/kinds/appearance.py:
# Tells which products look the same because their names differ only by organic, grower or offer.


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
    text = _DISCOUNT.sub(" ", normalize_name(_without_initials(unicodedata.normalize("NFKC", name))))
    first, *notes = (_WORD.findall(clause) for clause in _CLAUSE_BREAK.split(text))
    kept = [first, *(note for note in notes if not (first and _names_only_a_grower(note)))]
    words = _listed("offers").sub(" ", " ".join(word for clause in kept for word in clause)).split()
    key = " ".join(map(_plain_form, words))
    return _SPACE_IN_CHINESE.sub("", key) or normalize_name(name).strip()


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
    word = normalize_name(letters)
    return word not in load_lexicon("en").abbreviations and not any(
        stem(word, language) in load_lexicon(language).roles for language in ("en", "de")
    )


@lru_cache(maxsize=1 << 15)
def _plain_form(word: str) -> str:
    return _singular(_without_bio(word))


def _without_bio(word: str) -> str:
    """German writes it into the word: Biobananen."""
    if word.startswith("bio") and load_lexicon("de").roles.get(stem(word[3:], "de")) is WordRole.NAME:
        return word[3:]
    return word


def _singular(word: str) -> str:
    # Twice, for singulars that end like a plural: melon and melons, limón and limones.
    word = _PLURAL_ENDING.sub("", _PLURAL_ENDING.sub("", word))
    return word[:-1] + "i" if word.endswith("y") else word


@cache
def _listed(list_name: str) -> re.Pattern[str]:
    phrases = {
        " ".join(_WORD.findall(normalize_name(phrase)))
        for each in LANGUAGES
        for phrase in listed_words(each, list_name)
    }
    longest_first = "|".join(sorted(phrases, key=lambda phrase: (-len(phrase), phrase)))
    return re.compile(rf"\b(?:{longest_first})(?:e[nrs]?|s)?\b")
