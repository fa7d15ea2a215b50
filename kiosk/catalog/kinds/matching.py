"""Match a product name to a kind, and tell which names of one kind look the same.

A name is read in each language that knows one of its words, and the reading that understands most of it is trusted.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from kiosk.catalog.cells import HAN, HAS_HAN
from kiosk.catalog.kinds.grammar import (
    LATIN_LANGUAGES,
    Term,
    chinese_terms,
    find_named_kind,
    join_split_name,
    languages_of,
    latin_terms,
    latin_words,
)
from kiosk.catalog.kinds.lexicon import Lexicon, WordRole, listed_words, load_lexicon, normalize_name, stem
from kiosk.catalog.kinds.table import LANGUAGES, Kind, all_kinds

_VOLUME = re.compile(r"\d ?(?:(?:ml|cl|l|ltr|litres?|liters?|litros?|fl\.? ?oz)(?![a-z])|毫?升)")
_CAPITALS = re.compile(r"\b[A-Z]{3,4}\b")

_DOTTED_INITIALS = re.compile(r"(?<![\w.])(?:[A-Z]\. ?){1,2}[A-Z]\b\.?")
_BARE_INITIALS = re.compile(r"(?<=\()[A-Z]{2,3}(?=\))|(?<![A-Za-z\d\u00c0-\u024f])[A-Z]{2,3}$")
_SIZE_OR_GRADE = re.compile(r"X*[SML]|I+|A+")
_DISCOUNT = re.compile(r"-? ?\d{1,2} ?%(?: off)?|\d(?:\.\d)?折")
_CLAUSE_BREAK = re.compile(r"[,;|()\[\]【】]| - ")
_WORD = re.compile(f"[{HAN}]|\\d+|[^\\W\\d_{HAN}]+")
_SPACE_IN_CHINESE = re.compile(f" (?<=[{HAN}] )(?=[{HAN}])")
# One rule for every language, as a key must not depend on which language a name is taken for.
_PLURAL_ENDING = re.compile(r"(?<=[a-z]{3})(?:e?[ns]|e|x)$")


class _Reading(NamedTuple):
    """A name's terms in one language."""

    lexicon: Lexicon
    terms: list[Term]


def match_kind(name: str, language: str | None = None) -> Kind | None:
    """Return the most specific kind that a product name names, or None for processed goods and when in doubt.

    The shop's `language` only settles what the name leaves open, such as "Raisins" or "Pomelo".
    """
    normalized = normalize_name(name)
    if _VOLUME.search(normalized):
        return None
    if HAS_HAN.search(normalized):
        lexicon = load_lexicon("zh")
        terms = chinese_terms(normalized, lexicon)
        roles = [term.role for term in terms]
        if WordRole.NAME in roles:
            return _kind_of(_Reading(lexicon, terms))
        if WordRole.GOODS in roles:
            return None
    words = latin_words(normalized)
    readings = _best_readings(words) if words else []
    if len(readings) > 1:
        readings = _likeliest_readings(readings, words, language)
    if not readings:
        return None
    if WordRole.UNKNOWN in [term.role for term in readings[0].terms]:
        readings = [_ignore_initials(reading, name) for reading in readings]
    return _agreed_kind(readings)


def _ignore_initials(reading: _Reading, name: str) -> _Reading:
    """Take a few unknown capitals for a supplier's initials, and not for a noun: "Avocat SAF"."""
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
    """Return False for capitals that may be a word, or a word for goods cut short: "APPLE JUI", "Tomato SAUC"."""
    if len(capitals) == 3 and not name.isupper():
        return True
    if len(capitals) == 4 and name.isupper():
        return False
    return normalize_name(capitals) not in lexicon.goods_prefixes


def _best_readings(words: list[str]) -> list[_Reading]:
    """Return the readings that name a kind with the fewest unknown words, and then the fewest terms."""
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
            best = []
            fewest_doubts = doubts
        if doubts == fewest_doubts:
            best.append(_Reading(lexicon, terms))
    return best


def _likeliest_readings(readings: list[_Reading], words: list[str], language: str | None) -> list[_Reading]:
    """Return the readings whose language is likeliest.

    A language's own word says most ("Golden Raisins"), then the shop's language, then a word that a language claims.
    """

    def likelihood(reading: _Reading) -> tuple[bool, bool, bool]:
        lexicon = reading.lexicon
        has_own_word = any(term.key in lexicon.own_words for term in reading.terms)
        has_claimed_word = not lexicon.claimed_words.isdisjoint(words)
        return has_own_word, lexicon.language == language, has_claimed_word

    best = max(map(likelihood, readings))
    return [reading for reading in readings if likelihood(reading) == best]


def _agreed_kind(readings: list[_Reading]) -> Kind | None:
    """Return the kind on which the readings agree. The first says whether this is produce at all."""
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


def appearance_key(name: str) -> str:
    """Return a key that is equal for names which differ only by organic, grower or offer.

    It is equal for "Bananen" and "Bio-Bananen", and differs for "Onions" and "Red Onions".
    """
    text = _remove_initials(unicodedata.normalize("NFKC", name))
    text = _DISCOUNT.sub(" ", normalize_name(text))
    main_clause, *notes = (_WORD.findall(clause) for clause in _CLAUSE_BREAK.split(text))
    words = list(main_clause)
    for note in notes:
        if not (main_clause and _names_only_a_grower(note)):
            words += note
    without_offers = _word_list_pattern("offers").sub(" ", " ".join(words))
    key = " ".join(map(_plain_form, without_offers.split()))
    return _SPACE_IN_CHINESE.sub("", key) or normalize_name(name).strip()


def _names_only_a_grower(note: list[str]) -> bool:
    text = " ".join(note)
    return bool(_word_list_pattern("growers").search(text)) and not any(map(match_kind, note))


def _remove_initials(name: str) -> str:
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
    return _singular(_remove_bio_prefix(word))


def _remove_bio_prefix(word: str) -> str:
    """Remove the "bio" that German writes into the word, as in Biobananen."""
    if word.startswith("bio") and load_lexicon("de").roles.get(stem(word[3:], "de")) is WordRole.NAME:
        return word[3:]
    return word


def _singular(word: str) -> str:
    # Twice, for singulars that end like a plural: melon and melons, limón and limones.
    word = _PLURAL_ENDING.sub("", _PLURAL_ENDING.sub("", word))
    return word[:-1] + "i" if word.endswith("y") else word


@cache
def _word_list_pattern(list_name: str) -> re.Pattern[str]:
    """Return the pattern of one word list's phrases, in all languages."""
    phrases = set()
    for language in LANGUAGES:
        for phrase in listed_words(language, list_name):
            phrases.add(" ".join(_WORD.findall(normalize_name(phrase))))
    longest_first = "|".join(sorted(phrases, key=lambda phrase: (-len(phrase), phrase)))
    return re.compile(rf"\b(?:{longest_first})(?:e[nrs]?|s)?\b")
