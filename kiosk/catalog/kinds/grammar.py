"""Parse a normalised product name in one language, and decide which kind it names, if it is produce at all.

The name is first cut into the longest terms that the language knows. The head noun among them gives the kind. The
other terms may narrow that to a variety, or show that the product is something else, such as a juice or a leaf.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from kiosk.catalog.cells import HAN
from kiosk.catalog.kinds.lexicon import (
    LINK_WORDS,
    NOUNS_OF_GOODS,
    PARTS,
    Lexicon,
    WordRole,
    is_plural,
    load_lexicon,
    stem,
)
from kiosk.catalog.kinds.table import KindEntry, all_entries


class Term(NamedTuple):
    """A word or phrase of a product name, with its role in one language."""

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
_MAX_CHINESE_TERM_LENGTH = 7
_MAX_COMPOUND_LENGTH = 40
_MIN_HEAD_LENGTH = 4
_MIN_MODIFIER_LENGTH = 3
_HEAD_COMES_FIRST = ("fr", "es")
# A name that has only these is plain produce.
_NEUTRAL_ROLES = {WordRole.NAME, WordRole.CULTIVAR, WordRole.FILLER, WordRole.BREAK}
# A stem has lost what joins it to the next word in a compound: Pflaum-en-tomate, Kaktu-s-feige.
_GERMAN_JOINTS = ("", "en", "n", "e", "s")


# Cutting a name into terms


def latin_words(normalized: str) -> list[str]:
    """Return the words and the signs that part clauses, without figures or Chinese."""
    return _LATIN_WORD_OR_SIGN.findall(normalized)


def latin_terms(words: Sequence[str], lexicon: Lexicon) -> list[Term]:
    """Return the terms of a name's words, with each known phrase as one term."""
    singles: list[Term] = []
    for word in words:
        singles += _terms_of_word(word, lexicon.language)
    terms = []
    start = 0
    count = len(singles)
    while start < count:
        term = singles[start]
        if start + 1 < count and term.key in lexicon.prefixes and not is_greens(term, lexicon):
            term, start = _longest_term(singles, start, lexicon)
        else:
            start += 1
        terms.append(term)
    return terms


@lru_cache(maxsize=1 << 15)
def languages_of(word: str) -> frozenset[str]:
    """Return the languages in which a word names produce, or may begin a name."""
    languages = set()
    for language in LATIN_LANGUAGES:
        lexicon = load_lexicon(language)
        if any(term.key in lexicon.name_prefixes for term in _terms_of_word(word, language)):
            languages.add(language)
    return frozenset(languages)


def is_greens(term: Term, lexicon: Lexicon) -> bool:
    """Return whether a term means leaves and not their colour: "GREENS RADISH" is no green radish."""
    return term.key in lexicon.colours and term.role is WordRole.LEAF


def _longest_term(singles: list[Term], start: int, lexicon: Lexicon) -> tuple[Term, int]:
    """Return the longest phrase that begins at `start`, and where it ends."""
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
        elif singles[position - 1].key in links:
            name = _complete_name(key, word, lexicon)
            if name:
                return Term(name, WordRole.NAME, plural), position + 1
        if word.key in links and len(key) > 2:
            continue
        if longer not in lexicon.prefixes:
            break
        key = longer
    return term, end


def _complete_name(key: str, last_word: Term, lexicon: Lexicon) -> str | None:
    """Return the only name that begins with the key and a word cut short, not counting its varieties."""
    prefix = key + last_word.key
    if last_word.key in lexicon.roles or prefix not in lexicon.name_prefixes:
        return None
    names = sorted(name for name in lexicon.linked_names if name.startswith(prefix))
    if names and names[-1].startswith(names[0]):
        return names[0]
    return None


def chinese_terms(normalized: str, lexicon: Lexicon) -> list[Term]:
    """Return the terms of Chinese text. It is cut from the right, where the head noun stands: 海南瓜子 are seeds."""
    terms = []
    for run in reversed(_HAN_RUN.findall(normalized)):
        end = len(run)
        while end:
            start = max(0, end - _MAX_CHINESE_TERM_LENGTH)
            while start < end - 1 and run[start:end] not in lexicon.roles:
                start += 1
            if _splits_a_word(run, start, end, lexicon):
                start += 1
            terms.append(Term(run[start:end], lexicon.roles.get(run[start:end], WordRole.UNKNOWN)))
            end = start
        terms.append(_BREAK)
    return list(reversed(terms[:-1]))  # no break comes before the first run


def _splits_a_word(run: str, start: int, end: int, lexicon: Lexicon) -> bool:
    """Return whether a term's first character ends the word before it: 余干辣椒 is from 余干, and not 干辣椒."""
    known = lexicon.roles
    return (
        start > 0
        and run[start - 1] not in known
        and known.get(run[start - 1 : start + 1]) is WordRole.FILLER
        and known.get(run[start + 1 : end]) is WordRole.NAME
    )


@lru_cache(maxsize=1 << 15)
def _terms_of_word(word: str, language: str) -> tuple[Term, ...]:
    """Return the terms of one word: several if it is a compound, or has a till's prefix glued to it."""
    if word in _SIGNS:
        return (_SIGNS[word],)
    lexicon = load_lexicon(language)
    key = stem(lexicon.abbreviations.get(word, word), language)
    if key in lexicon.roles:
        plural = is_plural(word, language)
        if language == "en" and plural and lexicon.colours.get(key) == "green":
            return (Term(key, WordRole.LEAF, plural),)
        return (Term(key, lexicon.roles[key], plural),)
    may_be_compound = language == "de" and len(word) <= _MAX_COMPOUND_LENGTH
    parts = _split_compound(word, key, lexicon) if may_be_compound else ()
    if parts:
        return parts
    if prefix := _GLUED_PREFIX.match(word):
        rest = key[prefix.end() :]
        if _may_follow_a_prefix(rest, lexicon):
            return Term(prefix[0], WordRole.FILLER), Term(rest, lexicon.roles[rest], is_plural(word, language))
    initials_or_code = len(word) <= 2 or not _VOWEL.search(word)
    return (Term(key, WordRole.FILLER if initials_or_code else WordRole.UNKNOWN),)


def _may_follow_a_prefix(key: str, lexicon: Lexicon) -> bool:
    """Return whether a key can be trusted after a glued prefix: PLEMON is a lemon, but "Rancho" is no ancho."""
    if key in lexicon.doubtful and key in lexicon.names:
        return lexicon.names[key].namesake
    return lexicon.roles.get(key) in (WordRole.NAME, WordRole.CULTIVAR, WordRole.FILLER)


def _split_compound(word: str, key: str, lexicon: Lexicon) -> tuple[Term, ...]:
    """Split a German word before the longest known ending: Speise|kartoffeln, Apfel|saft."""
    for start in range(_MIN_MODIFIER_LENGTH, len(word) - _MIN_HEAD_LENGTH + 1):
        if role := lexicon.roles.get(key[start:]):
            modifiers = [term._replace(bound=True) for term in _terms_of_word(word[:start], "de")]
            if modifiers[-1].role is WordRole.NAME and lexicon.colours.get(key[start:]) == "green":
                role = WordRole.LEAF  # Selleriegrün
            if role in (WordRole.NAME, WordRole.GOODS, WordRole.USE) or modifiers[-1].role is not WordRole.UNKNOWN:
                return (*modifiers, Term(key[start:], role, is_plural(word, "de")))
    return ()


# Finding the head noun and its kind


def join_split_name(terms: list[Term], lexicon: Lexicon) -> list[Term]:
    """Join a name whose words stand apart or are turned round: "Potatoes, Sweet", "Citron bio vert"."""
    name_indexes = [index for index, term in enumerate(terms) if term.role is WordRole.NAME] or [0]
    noun_index = name_indexes[0]
    if lexicon.language not in _HEAD_COMES_FIRST:
        noun_index = next((index for index in name_indexes if terms[index].plural), noun_index)
    result = _join_to_noun(noun_index, terms, lexicon)
    is_first_of_two = len(name_indexes) == 2 and name_indexes[0] == noun_index
    if lexicon.language == "de" and is_first_of_two and result == terms:
        return _join_to_noun(name_indexes[1], terms, lexicon)  # A compound written apart: "Pflaumen Tomaten".
    return result


def _join_to_noun(noun_index: int, terms: list[Term], lexicon: Lexicon) -> list[Term]:
    """Return the terms with every word joined to the noun that makes a known name with it."""
    noun = terms[noun_index]
    family = lexicon.names[noun.key].kind.family if noun.role is WordRole.NAME else None
    result = list(terms)
    head_first = lexicon.language in _HEAD_COMES_FIRST
    for index, term in enumerate(terms):
        # The word that comes first in the joined name must be the beginning of one.
        opening = noun.key if head_first else term.key
        if index == noun_index or (index > 0 and opening not in lexicon.name_prefixes):
            continue
        key = _joined_key(noun, term, lexicon)
        if key:
            # "Orange Juice" is not "Juice Orange" turned round, though "Oranges, Juice" is.
            is_goods = term.role in (WordRole.GOODS, WordRole.USE) or term.key in lexicon.doubtful
            names_a_variety = term.key in lexicon.varieties or (noun.plural and lexicon.language != "de")
            if is_goods and not (index > noun_index and names_a_variety):
                continue
        elif index == 0 and noun_index > 0 and _may_be_filed_under(term, lexicon):
            key = _joined_key(term, noun, lexicon)
        if not key:
            continue
        if lexicon.names[key].kind.family == family:
            # Only a variety: a later word may yet name another family, as in "Potatoes, Red, Sweet".
            result[index] = Term(key, WordRole.NAME)
            continue
        rest = list(terms)
        rest[noun_index] = Term(key, WordRole.NAME, noun.plural)
        del rest[index]
        return rest
    return result


def _joined_key(noun: Term, modifier: Term, lexicon: Lexicon) -> str | None:
    """Return the key of the name that a noun and a modifier make in this language's order, if there is one."""
    if noun.bound or is_greens(modifier, lexicon):
        return None
    if lexicon.language == "de":
        for joint in _GERMAN_JOINTS:
            key = modifier.key + joint + noun.key
            if key in lexicon.names:
                return key
        return None
    key = noun.key + modifier.key if lexicon.language in _HEAD_COMES_FIRST else modifier.key + noun.key
    return key if key in lexicon.names else None


def _may_be_filed_under(first: Term, lexicon: Lexicon) -> bool:
    """Return whether a first word that names no kind may be the head noun: "GREENS TURNIP", "SEEDS PUMPKIN"."""
    return lexicon.language not in _HEAD_COMES_FIRST and (first.role in PARTS or first.plural)


def find_named_kind(terms: Sequence[Term], lexicon: Lexicon) -> KindEntry | None:
    """Return the kind that the terms name, or None for other goods. They must hold a name or a cultivar."""
    name_indexes = [index for index, term in enumerate(terms) if term.role is WordRole.NAME]
    if name_indexes:
        head_index = name_indexes[0] if len(name_indexes) == 1 else _choose_head(name_indexes, terms, lexicon)
        if head_index is None:
            return None
        head = lexicon.names[terms[head_index].key]
    else:
        head_index = next(index for index, term in enumerate(terms) if term.role is WordRole.CULTIVAR)
        head = lexicon.cultivars[terms[head_index].key]
    if len(terms) == 1:
        return head
    entry = _narrow_to_variety(head, terms, lexicon)
    if entry is head and _is_doubtful(terms, head_index, entry, lexicon):
        return None
    if {term.role for term in terms} <= _NEUTRAL_ROLES:
        return entry
    # "Chocolate" is a sweet, except beside "Persimmon".
    terms = [term._replace(role=WordRole.FILLER) if _describes(term, entry, lexicon) else term for term in terms]
    if _is_goods(terms, head_index, lexicon) or _has_other_head(terms, head_index, entry, lexicon):
        return None
    roles = {term.role for term in terms}
    if not roles.isdisjoint(PARTS) and _is_other_part(terms, head_index, entry, lexicon):
        return None
    if WordRole.AND in roles and _is_mixture(terms, name_indexes, lexicon):
        return None
    if WordRole.RIPE in roles and entry.section not in ("fruit", "nuts", "dried"):
        return None  # Of a vegetable, the word for ripe means cooked.
    return _dried_entry(entry) if WordRole.DRY in roles else entry


def _choose_head(name_indexes: list[int], terms: Sequence[Term], lexicon: Lexicon) -> int | None:
    """Return the index of the head noun among several names, or None if nothing tells."""
    kinds = {index: lexicon.names[terms[index].key] for index in name_indexes}
    families = {entry.kind.family for entry in kinds.values()}

    def may_be_head(term: Term) -> bool:
        is_mark = any((term.key, family) in lexicon.marks for family in families)
        return not (is_mark or term.bound or term.key in lexicon.descriptions)

    noun_indexes = [index for index in name_indexes if may_be_head(terms[index])] or name_indexes
    first = noun_indexes[0]
    clause_end = _clause_end(terms, first)
    noun_indexes = [index for index in noun_indexes if index < clause_end]
    last = noun_indexes[-1]
    if lexicon.language == "zh":
        return last
    if lexicon.language == "en" and (terms[first].plural or terms[last].plural):
        return first if terms[first].plural else last
    head_first = lexicon.language in _HEAD_COMES_FIRST
    if _are_related(kinds[first], kinds[last]):
        return first if head_first else last

    # Tills write both "Lemon Cucumber" and "CUCUMBER LEMON", so the order alone does not tell.
    specific_indexes = [index for index in noun_indexes if not _family_of(kinds[index]).namesake]
    side_by_side = last == first + 1
    if head_first:
        return None if side_by_side and len(specific_indexes) == 2 else first
    if specific_indexes:
        return specific_indexes[-1] if _are_related(kinds[specific_indexes[0]], kinds[specific_indexes[-1]]) else None
    return None if side_by_side and lexicon.language == "en" else first


def _clause_end(terms: Sequence[Term], start: int) -> int:
    return next((index for index in range(start, len(terms)) if terms[index].role is WordRole.BREAK), len(terms))


def _family_of(entry: KindEntry) -> KindEntry:
    return all_entries()[entry.kind.family]


def _are_related(one: KindEntry, other: KindEntry) -> bool:
    return (
        one.kind.family == other.kind.family
        or one.kind.family in _family_of(other).loosely
        or other.kind.family in _family_of(one).loosely
    )


def _narrow_to_variety(entry: KindEntry, terms: Sequence[Term], lexicon: Lexicon) -> KindEntry:
    """Return the variety of a kind that the terms pick.

    A name says more than a mark, and a mark more than a colour: yellow cherry tomatoes are cherry tomatoes.
    """
    for term in terms:
        other = lexicon.names.get(term.key) or lexicon.cultivars.get(term.key)
        if other and _narrows(other, entry) and _may_refine(term, other, entry):
            entry = other
    if entry.kind.parent and not entry.colours:
        return entry
    for term in terms:
        marked = lexicon.marks.get((term.key, entry.kind.family))
        if marked and marked.kind.id != entry.kind.family and _may_refine(term, marked, entry):
            return marked
    # A vegetable may be sold in another colour than its usual one: 红线椒, "Buschbohnen gelb".
    if entry.kind.parent is None or entry.section == "vegetables":
        for term in terms:
            if term.key in lexicon.colours:
                return lexicon.coloured.get((term.key, entry.kind.family), entry)
    return entry


def _may_refine(term: Term, other: KindEntry, entry: KindEntry) -> bool:
    """Return whether a term may replace `entry` with `other`.

    Growers use a cultivar's name again in other families, so it does not overrule a named variety.
    """
    return term.role is not WordRole.CULTIVAR or entry.kind.parent is None or other.kind.family == entry.kind.family


def _narrows(other: KindEntry, entry: KindEntry) -> bool:
    """Return whether `other` is a more specific kind than `entry`."""
    if other.kind.parent == entry.kind.id:
        return True
    # A colour says little: "Jalapeño Green Peppers" are jalapeños.
    is_vague = entry.kind.parent is None or bool(entry.colours)
    if other.kind.family == entry.kind.family:
        return is_vague and other.kind.parent is not None and not other.colours
    return is_vague and entry.kind.family in _family_of(other).loosely


def _describes(term: Term, entry: KindEntry, lexicon: Lexicon) -> bool:
    """Return whether a word that elsewhere means other goods is a mark of this family."""
    return (
        term.role not in _NEUTRAL_ROLES
        and term.role is not WordRole.DRY
        and (term.key, entry.kind.family) in lexicon.marks
    )


def _is_doubtful(terms: Sequence[Term], head_index: int, entry: KindEntry, lexicon: Lexicon) -> bool:
    """Return whether the words around an ambiguous name speak against it: "Gala Dinner", "Coco Pops"."""
    head = terms[head_index]
    if head.key in lexicon.borrowed:
        return any(_changes_the_meaning(term, entry, lexicon) for term in terms if term is not head)
    if head.role is WordRole.NAME and (head.plural or head.key not in lexicon.doubtful):
        return False
    # A brand opens the name, and a word that changes a noun's meaning stands next to it.
    suspects = [terms[0], *terms[max(head_index - 1, 0) : head_index + 2]] if head.role is WordRole.NAME else terms
    if any(term.role is WordRole.UNKNOWN for term in suspects):
        return True
    related = (entry.kind.family, *_family_of(entry).loosely)
    nouns = (term.key for term in terms if term.role is WordRole.NAME and term.key not in lexicon.descriptions)
    return any(lexicon.names[noun].kind.family not in related for noun in nouns)


def _changes_the_meaning(term: Term, entry: KindEntry, lexicon: Lexicon) -> bool:
    """Return whether a word beside a borrowed name may make it another thing: "Pointed Gourd", "Caña de lomo"."""
    if term.key in lexicon.descriptions or (term.key, entry.kind.family) in lexicon.marks:
        return False
    if term.role is WordRole.NAME:
        return not _are_related(lexicon.names[term.key], entry)
    is_a_mark_of_another_kind = term.role is WordRole.FILLER and term.key in lexicon.mark_keys
    return is_a_mark_of_another_kind or term.role is WordRole.UNKNOWN or term.role in NOUNS_OF_GOODS


def _is_goods(terms: Sequence[Term], head_index: int, lexicon: Lexicon) -> bool:
    """Return whether a word makes this a processed product."""
    # "Juice Oranges" and "Naranja zumo" are fruit; "Juice Apple" is a drink filed under its noun.
    may_have_use = terms[head_index].plural or lexicon.language in _HEAD_COMES_FIRST
    for index, term in enumerate(terms):
        if term.role is WordRole.PURPOSE and index > head_index:
            break
        if term.role is WordRole.GOODS or (term.role is WordRole.USE and not may_have_use):
            return True
    return False


def _has_other_head(terms: Sequence[Term], head_index: int, entry: KindEntry, lexicon: Lexicon) -> bool:
    """Return whether the produce only describes another noun, known ("Garlic Butter") or not ("Lemon Pledge")."""
    language = lexicon.language
    plural = terms[head_index].plural
    if language == "en" and plural:
        return False  # English never puts a describing noun in the plural.
    head_side = _head_side(terms, head_index, lexicon)
    # German writes an unknown head noun into the same word, so a separate one is a cultivar or a brand.
    unknown_is_head = language != "de" and not plural
    if language == "en" and head_side:
        # What follows the noun of an inverted name is its variety: "Tomato Black Prince", "Tomato Sun Peach".
        # A colour shows that only if it is not itself named after the produce: "Cherry Red Lipstick".
        has_own_colour = head_side[0].key in lexicon.colours and not _family_of(entry).namesake
        unknown_is_head = not has_own_colour and head_side[-1].role is not WordRole.NAME
    for term in head_side:
        if term.role in NOUNS_OF_GOODS:
            return True
        if term.role is WordRole.UNKNOWN and unknown_is_head:
            return True
        if term.role is WordRole.OF:
            unknown_is_head = True
        elif term.role is WordRole.CULTIVAR:
            unknown_is_head = False
    return False


def _is_other_part(terms: Sequence[Term], head_index: int, entry: KindEntry, lexicon: Lexicon) -> bool:
    """Return whether the head noun is a part of the plant that the kind is not: "Taro Stems", but not "Taro Root"."""
    nouns = _head_side(terms, head_index, lexicon)
    if lexicon.language == "en":
        if terms[head_index].plural:
            nouns = []  # "Cherries Stem On"
        before = [term for term in terms[:head_index] if term.role is not WordRole.BREAK]
        if len(before) == 1 and before[0].plural:
            nouns.append(before[0])  # "LEAVES GRAPE"
    return any(term.role in PARTS and PARTS[term.role] not in _family_of(entry).parts for term in nouns)


def _head_side(terms: Sequence[Term], head_index: int, lexicon: Lexicon) -> list[Term]:
    """Return the terms that stand where a noun that the produce describes would stand, the nearest first."""
    boundaries = {WordRole.BREAK, WordRole.PURPOSE}
    if lexicon.language in _HEAD_COMES_FIRST:
        outwards = list(reversed(terms[:head_index]))
    else:
        outwards = list(terms[head_index + 1 :])
        boundaries.add(WordRole.AND)
    return list(takewhile(lambda term: term.role not in boundaries, outwards))


def _is_mixture(terms: Sequence[Term], name_indexes: list[int], lexicon: Lexicon) -> bool:
    """Return whether "and" or "with" ties the produce to something else: "Peas & Carrots", "Tofu mit Ingwer"."""
    families = {lexicon.names[terms[index].key].kind.family for index in name_indexes}
    if len(families) > 1 and any(term.role is WordRole.AND for term in terms[name_indexes[0] : name_indexes[-1]]):
        return True
    if not name_indexes or name_indexes[0] < 2:
        return False
    link = terms[name_indexes[0] - 1]
    other_noun = terms[name_indexes[0] - 2]
    return link.role is WordRole.AND and other_noun.role not in _NEUTRAL_ROLES


def _dried_entry(entry: KindEntry) -> KindEntry | None:
    """Return the kind that this one is when dried, if the table has it."""
    dried = entry.dried or _family_of(entry).dried
    if dried == entry.kind.family:
        return entry
    return all_entries()[dried] if dried else None
