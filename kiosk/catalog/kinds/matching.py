"""Reads a product name in each language, and trusts the reading that understands most of it."""

import re
from typing import NamedTuple

from kiosk.catalog.kinds.grammar import kind_named, with_split_name_joined
from kiosk.catalog.kinds.lexicon import Lexicon, Role, lexicon_of
from kiosk.catalog.kinds.spelling import HAS_HAN, fold
from kiosk.catalog.kinds.table import Kind, all_kinds
from kiosk.catalog.kinds.terms import Term, chinese_terms, latin_terms, latin_words

_LATIN_LANGUAGES = ("en", "de", "fr", "es")
_VOLUME = re.compile(r"\d ?(?:ml|cl|l|ltr|litres?|liters?|litros?|fl\.? ?oz)(?![a-z])|\d ?毫?升")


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
    return _agreed_kind(readings) if readings else None


def _best_readings(words: list[str]) -> list[_Reading]:
    best: list[_Reading] = []
    fewest_doubts = None
    for language in _LATIN_LANGUAGES:
        lexicon = lexicon_of(language)
        terms = latin_terms(words, lexicon)
        keys = [term.key for term in terms]
        has_name = not lexicon.names.keys().isdisjoint(keys)
        # Only English tills turn round a name of which no word is a name: "Sprouts, Brussels".
        if len(terms) > 1 and (has_name or language == "en"):
            terms = with_split_name_joined(terms, lexicon)
            has_name = has_name or len(terms) < len(keys)
        if not has_name and lexicon.cultivars.keys().isdisjoint(keys):
            continue
        doubts = ([term.role for term in terms].count(Role.UNKNOWN), not has_name, len(terms))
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
