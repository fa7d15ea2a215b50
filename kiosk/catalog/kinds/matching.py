"""Reads a product name in each language, and trusts the reading that understands most of it."""

import re
from typing import NamedTuple

from kiosk.catalog.cells import HAS_HAN
from kiosk.catalog.kinds.grammar import kind_named, with_split_name_joined
from kiosk.catalog.kinds.lexicon import Lexicon, Role, lexicon_of
from kiosk.catalog.kinds.spelling import fold, stem
from kiosk.catalog.kinds.table import Kind, all_kinds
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
    folded = fold(name)
    if _VOLUME.search(folded):
        return None
    if HAS_HAN.search(folded):
        lexicon = lexicon_of("zh")
        terms = chinese_terms(folded, lexicon)
        roles = [term.role for term in terms]
        if Role.NAME in roles:
            return _kind_of(_Reading(lexicon, terms))
        if Role.GOODS in roles:
            return None
    words = latin_words(folded)
    readings = _best_readings(words) if words else []
    if len(readings) > 1:
        readings = _likeliest(readings, words, language)
    if not readings:
        return None
    if Role.UNKNOWN in [term.role for term in readings[0].terms]:
        readings = [_with_initials_ignored(reading, name) for reading in readings]
    return _agreed_kind(readings)


def _with_initials_ignored(reading: _Reading, name: str) -> _Reading:
    """Takes a few unknown capitals for a supplier's initials, and not for a noun: "Avocat SAF"."""
    lexicon, terms = reading
    initials = {
        stem(fold(word), lexicon.language) for word in _CAPITALS.findall(name) if _may_be_initials(word, name, lexicon)
    }
    terms = [
        term._replace(role=Role.FILLER) if term.role is Role.UNKNOWN and term.key in initials else term
        for term in terms
    ]
    return _Reading(lexicon, terms)


def _may_be_initials(capitals: str, name: str, lexicon: Lexicon) -> bool:
    """Not if they may be a word, or a word for goods that is cut short: "APPLE JUI", "Tomato SAUC"."""
    if len(capitals) == 3 and not name.isupper():
        return True
    if len(capitals) == 4 and name.isupper():
        return False
    return fold(capitals) not in lexicon.goods_beginnings


def _best_readings(words: list[str]) -> list[_Reading]:
    best: list[_Reading] = []
    fewest_doubts: tuple[int, bool, int] | None = None
    possible = frozenset().union(*map(languages_of, words))
    for language in LATIN_LANGUAGES:
        if language not in possible:
            continue
        lexicon = lexicon_of(language)
        terms = latin_terms(words, lexicon)
        roles = [term.role for term in terms]
        if fewest_doubts and roles.count(Role.UNKNOWN) > fewest_doubts[0] + 1:
            continue  # Joining a split name explains one more word, which would not be enough.
        has_name = Role.NAME in roles
        # A name that is turned round may have no word that is a name: "Sprouts, Brussels", "Beeren Stachel".
        may_be_turned = language in ("en", "de") and roles[0] is not Role.UNKNOWN
        if len(terms) > 1 and (has_name or may_be_turned):
            terms = with_split_name_joined(terms, lexicon)
            roles = [term.role for term in terms]
            has_name = Role.NAME in roles
        if not has_name and Role.CULTIVAR not in roles:
            continue
        doubts = (roles.count(Role.UNKNOWN), not has_name, len(terms))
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
    entry = kind_named(reading.terms, reading.lexicon)
    return entry.kind if entry else None
