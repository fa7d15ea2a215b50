"""Cuts a folded product name into the longest terms that a language knows."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from kiosk.catalog.cells import HAN
from kiosk.catalog.kinds.lexicon import LINK_WORDS, Lexicon, WordRole, is_plural, load_lexicon, stem


class Term(NamedTuple):
    key: str
    role: WordRole
    plural: bool = False
    bound: bool = False  # It opens a German compound, so it is not the head noun.


LATIN_LANGUAGES = ("en", "de", "fr", "es")
_BREAK = Term(",", WordRole.BREAK)
_SIGNS = {"&": Term("&", WordRole.AND), "+": Term("+", WordRole.AND)} | dict.fromkeys([*",;:|()[]", " - "], _BREAK)
_LATIN_WORD_OR_SIGN = re.compile(r"[a-z]+|[,;:|()\[\]&+]| - ")
_HAN_RUN = re.compile(f"[{HAN}]+")
_VOWEL = re.compile("[aeiou]")
# "Organic", a letter before a long word, or a letter that no word would have before the next one.
_GLUED_PREFIX = re.compile(r"(?:org|og|bio|eco)(?=.{4})|.(?=.{5})|[^aeious](?=[^aeiouhlrw].{3})")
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
    start = 0
    count = len(singles)
    while start < count:
        term = singles[start]
        if start + 1 < count and term.key in lexicon.beginnings and not is_greens(term, lexicon):
            term, start = _longest_term(singles, start, lexicon)
        else:
            start += 1
        terms.append(term)
    return terms


@lru_cache(maxsize=1 << 15)
def languages_of(word: str) -> frozenset[str]:
    """The languages in which a word names produce, or may begin a name."""
    languages = set()
    for language in LATIN_LANGUAGES:
        lexicon = load_lexicon(language)
        if any(term.key in lexicon.name_beginnings for term in _terms_of_word(word, language)):
            languages.add(language)
    return frozenset(languages)


def is_greens(term: Term, lexicon: Lexicon) -> bool:
    """The word has the stem of the colour, but "GREENS RADISH" is no green radish."""
    return term.key in lexicon.colours and term.role is WordRole.LEAF


def _longest_term(singles: list[Term], start: int, lexicon: Lexicon) -> tuple[Term, int]:
    """The longest phrase that begins at `start`, and where it ends."""
    term = singles[start]
    end = start + 1
    key = term.key
    plural = term.plural
    links = LINK_WORDS.get(lexicon.language, ())
    for position in range(end, len(singles)):
        word = singles[position]
        longer = key + word.key
        plural = plural or word.plural
        if longer in lexicon.roles:
            term = Term(longer, lexicon.roles[longer], plural, word.bound)
            end = position + 1
        # After a link word, the last word may be cut short: "Pomme de T.", "Choux de Brux."
        elif singles[position - 1].key in links and (name := _completed_name(key, word, lexicon)):
            return Term(name, WordRole.NAME, plural), position + 1
        if word.key in links and len(key) > 2:
            continue
        if longer not in lexicon.beginnings:
            break
        key = longer
    return term, end


def _completed_name(key: str, last_word: Term, lexicon: Lexicon) -> str | None:
    """The only name that begins so, not counting its varieties."""
    beginning = key + last_word.key
    if last_word.key in lexicon.roles or beginning not in lexicon.name_beginnings:
        return None
    names = sorted(name for name in lexicon.linked_names if name.startswith(beginning))
    if names and names[-1].startswith(names[0]):
        return names[0]
    return None


def chinese_terms(folded: str, lexicon: Lexicon) -> list[Term]:
    """Cuts from the right, where the head noun stands: 海南瓜子 ends in seeds, whatever comes before."""
    terms = []
    for run in reversed(_HAN_RUN.findall(folded)):
        end = len(run)
        while end:
            start = max(0, end - _LONGEST_CHINESE_TERM)
            while start < end - 1 and run[start:end] not in lexicon.roles:
                start += 1
            if _splits_a_word(run, start, end, lexicon):
                start += 1
            terms.append(Term(run[start:end], lexicon.roles.get(run[start:end], WordRole.UNKNOWN)))
            end = start
        terms.append(_BREAK)
    return terms[-2::-1]


def _splits_a_word(run: str, start: int, end: int, lexicon: Lexicon) -> bool:
    """Whether a term's first character ends the word before it: 余干辣椒 is from 余干, and is not 干辣椒."""
    known = lexicon.roles
    return (
        start > 0
        and run[start - 1] not in known
        and known.get(run[start - 1 : start + 1]) is WordRole.FILLER
        and known.get(run[start + 1 : end]) is WordRole.NAME
    )


@lru_cache(maxsize=1 << 15)
def _terms_of_word(word: str, language: str) -> tuple[Term, ...]:
    if word in _SIGNS:
        return (_SIGNS[word],)
    lexicon = load_lexicon(language)
    key = stem(lexicon.abbreviations.get(word, word), language)
    if key in lexicon.roles:
        plural = is_plural(word, language)
        if language == "en" and plural and lexicon.colours.get(key) == "green":
            return (Term(key, WordRole.LEAF, plural),)
        return (Term(key, lexicon.roles[key], plural),)
    if language == "de" and len(word) <= _LONGEST_COMPOUND and (parts := _compound(word, key, lexicon)):
        return parts
    if prefix := _GLUED_PREFIX.match(word):
        rest = key[prefix.end() :]
        if _may_follow_a_prefix(rest, lexicon):
            return Term(prefix[0], WordRole.FILLER), Term(rest, lexicon.roles[rest], is_plural(word, language))
    initials_or_code = len(word) <= 2 or not _VOWEL.search(word)
    return (Term(key, WordRole.FILLER if initials_or_code else WordRole.UNKNOWN),)


def _may_follow_a_prefix(key: str, lexicon: Lexicon) -> bool:
    """PLEMON is a lemon, but a rare name with other meanings ends a word by chance: "Rancho" is no ancho."""
    if key in lexicon.doubtful and key in lexicon.names:
        return lexicon.names[key].namesake
    return lexicon.roles.get(key) in (WordRole.NAME, WordRole.CULTIVAR, WordRole.FILLER)


def _compound(word: str, key: str, lexicon: Lexicon) -> tuple[Term, ...]:
    """Splits a German word before the longest known ending: Speise|kartoffeln, Apfel|saft."""
    for start in range(_SHORTEST_MODIFIER, len(word) - _SHORTEST_HEAD + 1):
        if role := lexicon.roles.get(key[start:]):
            modifiers = [term._replace(bound=True) for term in _terms_of_word(word[:start], "de")]
            if modifiers[-1].role is WordRole.NAME and lexicon.colours.get(key[start:]) == "green":
                role = WordRole.LEAF  # Selleriegrün
            if role in (WordRole.NAME, WordRole.GOODS, WordRole.USE) or modifiers[-1].role is not WordRole.UNKNOWN:
                return (*modifiers, Term(key[start:], role, is_plural(word, "de")))
    return ()
