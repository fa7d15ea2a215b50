"""Cuts a folded product name into the longest terms that a language knows."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from kiosk.catalog.kinds.lexicon import Lexicon, Role, lexicon_of
from kiosk.catalog.kinds.spelling import HAN, is_plural, stem


class Term(NamedTuple):
    key: str
    role: Role
    plural: bool = False


_BREAK = Term(",", Role.BREAK)
_SIGNS = {"&": Term("&", Role.AND), "+": Term("+", Role.AND)} | dict.fromkeys([*",;:|()[]", " - "], _BREAK)
_LATIN_WORD_OR_SIGN = re.compile(r"[a-z]+|[,;:|()\[\]&+]| - ")
_HAN_RUN = re.compile(f"[{HAN}]+")
_VOWEL = re.compile("[aeiou]")
_LONGEST_CHINESE_TERM = 7
_LONGEST_COMPOUND = 40
_SHORTEST_HEAD = 4
_SHORTEST_MODIFIER = 3


def latin_words(folded: str) -> list[str]:
    return _LATIN_WORD_OR_SIGN.findall(folded)


def latin_terms(words: Sequence[str], lexicon: Lexicon) -> list[Term]:
    singles: list[Term] = []
    for word in words:
        singles += _terms_of_word(word, lexicon.language)
    terms = []
    end, count = 0, len(singles)
    while end < count:
        term = singles[end]
        key, _, plural = term
        position = end = end + 1
        while position < count and key in lexicon.beginnings:
            key += singles[position].key
            plural = plural or singles[position].plural
            position += 1
            if key in lexicon.roles:
                term, end = Term(key, lexicon.roles[key], plural), position
        terms.append(term)
    return terms


def chinese_terms(folded: str, lexicon: Lexicon) -> list[Term]:
    """Cuts from the right, where the head noun stands: 海南瓜子 ends in seeds, whatever comes before."""
    terms = []
    for run in reversed(_HAN_RUN.findall(folded)):
        end = len(run)
        while end:
            start = max(0, end - _LONGEST_CHINESE_TERM)
            while start < end - 1 and run[start:end] not in lexicon.roles:
                start += 1
            terms.append(Term(run[start:end], lexicon.roles.get(run[start:end], Role.UNKNOWN)))
            end = start
        terms.append(_BREAK)
    return terms[-2::-1]


@lru_cache(maxsize=1 << 15)
def _terms_of_word(word: str, language: str) -> tuple[Term, ...]:
    if word in _SIGNS:
        return (_SIGNS[word],)
    lexicon = lexicon_of(language)
    key = stem(lexicon.abbreviations.get(word, word), language)
    if key in lexicon.roles:
        return (Term(key, lexicon.roles[key], is_plural(word, language)),)
    if language == "de" and len(word) <= _LONGEST_COMPOUND and (parts := _compound(word, key, lexicon)):
        return parts
    initials_or_code = len(word) <= 2 or not _VOWEL.search(word)
    return (Term(key, Role.FILLER if initials_or_code else Role.UNKNOWN),)


def _compound(word: str, key: str, lexicon: Lexicon) -> tuple[Term, ...]:
    """Splits a German word before the longest known ending: Speise|kartoffeln, Apfel|saft."""
    for start in range(_SHORTEST_MODIFIER, len(word) - _SHORTEST_HEAD + 1):
        if role := lexicon.roles.get(key[start:]):
            head = Term(key[start:], role, is_plural(word, "de"))
            modifiers = _terms_of_word(word[:start], "de")
            if role in (Role.NAME, Role.GOODS, Role.USE) or modifiers[-1].role is not Role.UNKNOWN:
                return (*modifiers, head)
    return ()
