"""Finds the head noun among a name's terms, and decides which kind it is, if it is produce at all."""

from collections.abc import Sequence
from itertools import takewhile

from kiosk.catalog.kinds.lexicon import NOUNS_OF_GOODS, PARTS, Lexicon, WordRole
from kiosk.catalog.kinds.table import KindEntry, all_entries
from kiosk.catalog.kinds.terms import Term, is_greens

_HEAD_COMES_FIRST = ("fr", "es")
_HARMLESS = {WordRole.NAME, WordRole.CULTIVAR, WordRole.FILLER, WordRole.BREAK}
# A stem has lost what joins it to the next word in a compound: Pflaum-en-tomate, Kaktu-s-feige.
_GERMAN_JOINTS = ("", "en", "n", "e", "s")


def join_split_name(terms: list[Term], lexicon: Lexicon) -> list[Term]:
    """Joins a name whose words stand apart or are turned round: "Potatoes, Sweet", "Citron bio vert"."""
    names_at = [at for at, term in enumerate(terms) if term.role is WordRole.NAME] or [0]
    noun_at = names_at[0]
    if lexicon.language not in _HEAD_COMES_FIRST:
        noun_at = next((at for at in names_at if terms[at].plural), noun_at)
    joined = _joined_to(noun_at, terms, lexicon)
    if lexicon.language == "de" and names_at[:-1] == [noun_at] and joined == terms:
        return _joined_to(names_at[1], terms, lexicon)  # A compound written apart: "Pflaumen Tomaten".
    return joined


def _joined_to(noun_at: int, terms: list[Term], lexicon: Lexicon) -> list[Term]:
    noun = terms[noun_at]
    family = lexicon.names[noun.key].kind.family if noun.role is WordRole.NAME else None
    joined = list(terms)
    head_first = lexicon.language in _HEAD_COMES_FIRST
    for at, term in enumerate(terms):
        # The word that comes first in the joined name must be the beginning of one.
        opening = noun.key if head_first else term.key
        if at == noun_at or (at > 0 and opening not in lexicon.name_beginnings):
            continue
        key = _joined_key(noun, term, lexicon)
        if key:
            # "Orange Juice" is not "Juice Orange" turned round, though "Oranges, Juice" is.
            is_goods = term.role in (WordRole.GOODS, WordRole.USE) or term.key in lexicon.doubtful
            names_a_variety = term.key in lexicon.varieties or (noun.plural and lexicon.language != "de")
            if is_goods and not (at > noun_at and names_a_variety):
                continue
        elif at == 0 < noun_at and _may_be_filed_under(term, lexicon):
            key = _joined_key(term, noun, lexicon)
        if not key:
            continue
        if lexicon.names[key].kind.family == family:
            # Only a variety: a later word may yet name another family, as in "Potatoes, Red, Sweet".
            joined[at] = Term(key, WordRole.NAME)
            continue
        rest = terms[:at] + terms[at + 1 :]
        rest[noun_at - (at < noun_at)] = Term(key, WordRole.NAME, noun.plural)
        return rest
    return joined


def _joined_key(noun: Term, modifier: Term, lexicon: Lexicon) -> str | None:
    if noun.bound or is_greens(modifier, lexicon):
        return None
    if lexicon.language == "de":
        for joint in _GERMAN_JOINTS:
            if (key := modifier.key + joint + noun.key) in lexicon.names:
                return key
        return None
    key = noun.key + modifier.key if lexicon.language in _HEAD_COMES_FIRST else modifier.key + noun.key
    return key if key in lexicon.names else None


def _may_be_filed_under(first: Term, lexicon: Lexicon) -> bool:
    """Whether a first word that names no kind may be the head noun: "GREENS TURNIP", "SEEDS PUMPKIN"."""
    return lexicon.language not in _HEAD_COMES_FIRST and (first.role in PARTS or first.plural)


def find_named_kind(terms: Sequence[Term], lexicon: Lexicon) -> KindEntry | None:
    names_at = [at for at, term in enumerate(terms) if term.role is WordRole.NAME]
    if names_at:
        head_at = names_at[0] if len(names_at) == 1 else _head_among(names_at, terms, lexicon)
        if head_at is None:
            return None
        head = lexicon.names[terms[head_at].key]
    else:
        head_at = next(at for at, term in enumerate(terms) if term.role is WordRole.CULTIVAR)
        head = lexicon.cultivars[terms[head_at].key]
    if len(terms) == 1:
        return head
    entry = _most_specific(head, terms, lexicon)
    if entry is head and _is_doubtful(terms, head_at, entry, lexicon):
        return None
    if {term.role for term in terms} <= _HARMLESS:
        return entry
    # "Chocolate" is a sweet, except beside "Persimmon".
    terms = [term._replace(role=WordRole.FILLER) if _describes(term, entry, lexicon) else term for term in terms]
    if _is_goods(terms, head_at, lexicon) or _has_other_head(terms, head_at, entry, lexicon):
        return None
    roles = {term.role for term in terms}
    if not roles.isdisjoint(PARTS) and _is_other_part(terms, head_at, entry, lexicon):
        return None
    if WordRole.AND in roles and _is_mixture(terms, names_at, lexicon):
        return None
    if WordRole.RIPE in roles and entry.section not in ("fruit", "nuts", "dried"):
        return None  # Of a vegetable, the word for ripe means cooked.
    return _dried(entry) if WordRole.DRY in roles else entry


def _head_among(names_at: list[int], terms: Sequence[Term], lexicon: Lexicon) -> int | None:
    """Which of several names is the head noun; None if nothing tells."""
    kinds = {at: lexicon.names[terms[at].key] for at in names_at}
    families = {entry.kind.family for entry in kinds.values()}
    nouns_at = [
        at
        for at in names_at
        if terms[at].key not in lexicon.descriptions
        and not terms[at].bound
        and not any((terms[at].key, family) in lexicon.marks for family in families)
    ] or names_at
    first = nouns_at[0]
    clause_end = _clause_end(terms, first)
    nouns_at = [at for at in nouns_at if at < clause_end]
    last = nouns_at[-1]
    if lexicon.language == "zh":
        return last
    if lexicon.language == "en" and (terms[first].plural or terms[last].plural):
        return first if terms[first].plural else last
    head_first = lexicon.language in _HEAD_COMES_FIRST
    if _are_related(kinds[first], kinds[last]):
        return first if head_first else last

    # Tills write both "Lemon Cucumber" and "CUCUMBER LEMON", so the order alone does not tell.
    own_at = [at for at in nouns_at if not _family_of(kinds[at]).namesake]
    side_by_side = last == first + 1
    if head_first:
        return None if side_by_side and len(own_at) == 2 else first
    if own_at:
        return own_at[-1] if _are_related(kinds[own_at[0]], kinds[own_at[-1]]) else None
    return None if side_by_side and lexicon.language == "en" else first


def _clause_end(terms: Sequence[Term], start: int) -> int:
    return next((at for at in range(start, len(terms)) if terms[at].role is WordRole.BREAK), len(terms))


def _family_of(entry: KindEntry) -> KindEntry:
    return all_entries()[entry.kind.family]


def _are_related(one: KindEntry, other: KindEntry) -> bool:
    return (
        one.kind.family == other.kind.family
        or one.kind.family in _family_of(other).loosely
        or other.kind.family in _family_of(one).loosely
    )


def _most_specific(entry: KindEntry, terms: Sequence[Term], lexicon: Lexicon) -> KindEntry:
    """A name says more than a mark, and a mark more than a colour: yellow cherry tomatoes are cherry."""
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
    """Growers use a cultivar's name again in other families, so it does not overrule a named variety."""
    return term.role is not WordRole.CULTIVAR or entry.kind.parent is None or other.kind.family == entry.kind.family


def _narrows(other: KindEntry, entry: KindEntry) -> bool:
    if other.kind.parent == entry.kind.id:
        return True
    # A colour says little: "Jalapeño Green Peppers" are jalapeños.
    is_vague = entry.kind.parent is None or bool(entry.colours)
    if other.kind.family == entry.kind.family:
        return is_vague and other.kind.parent is not None and not other.colours
    return is_vague and entry.kind.family in _family_of(other).loosely


def _describes(term: Term, entry: KindEntry, lexicon: Lexicon) -> bool:
    return (
        term.role not in _HARMLESS and term.role is not WordRole.DRY and (term.key, entry.kind.family) in lexicon.marks
    )


def _is_doubtful(terms: Sequence[Term], head_at: int, entry: KindEntry, lexicon: Lexicon) -> bool:
    """A word with other meanings needs clean company: not "Gala Dinner", "Coco Pops" or "Gurkensalat"."""
    head = terms[head_at]
    if head.key in lexicon.borrowed:
        return any(_changes_the_meaning(term, entry, lexicon) for term in terms if term is not head)
    if head.role is WordRole.NAME and (head.plural or head.key not in lexicon.doubtful):
        return False
    # A brand opens the name, and a word that changes a noun's meaning stands next to it.
    suspects = [terms[0], *terms[max(head_at - 1, 0) : head_at + 2]] if head.role is WordRole.NAME else terms
    if any(term.role is WordRole.UNKNOWN for term in suspects):
        return True
    related = (entry.kind.family, *_family_of(entry).loosely)
    nouns = (term.key for term in terms if term.role is WordRole.NAME and term.key not in lexicon.descriptions)
    return any(lexicon.names[noun].kind.family not in related for noun in nouns)


def _changes_the_meaning(term: Term, entry: KindEntry, lexicon: Lexicon) -> bool:
    """Whether a word beside a borrowed name may make it another thing: "Pointed Gourd", "Caña de lomo"."""
    if term.key in lexicon.descriptions or (term.key, entry.kind.family) in lexicon.marks:
        return False
    if term.role is WordRole.NAME:
        return not _are_related(lexicon.names[term.key], entry)
    is_a_mark_of_another_kind = term.role is WordRole.FILLER and term.key in lexicon.mark_keys
    return is_a_mark_of_another_kind or term.role is WordRole.UNKNOWN or term.role in NOUNS_OF_GOODS


def _is_goods(terms: Sequence[Term], head_at: int, lexicon: Lexicon) -> bool:
    # "Juice Oranges" and "Naranja zumo" are fruit; "Juice Apple" is a drink filed under its noun.
    may_have_use = terms[head_at].plural or lexicon.language in _HEAD_COMES_FIRST
    for at, term in enumerate(terms):
        if term.role is WordRole.PURPOSE and at > head_at:
            break
        if term.role is WordRole.GOODS or (term.role is WordRole.USE and not may_have_use):
            return True
    return False


def _has_other_head(terms: Sequence[Term], head_at: int, entry: KindEntry, lexicon: Lexicon) -> bool:
    """Whether the produce only describes another noun, known ("Garlic Butter") or not ("Lemon Pledge")."""
    language, plural = lexicon.language, terms[head_at].plural
    if language == "en" and plural:
        return False  # English never puts a describing noun in the plural.
    head_side = _head_side(terms, head_at, lexicon)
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


def _is_other_part(terms: Sequence[Term], head_at: int, entry: KindEntry, lexicon: Lexicon) -> bool:
    """Whether the head noun is a part of the plant that the kind is not: "Taro Stems", but not "Taro Root"."""
    nouns = _head_side(terms, head_at, lexicon)
    if lexicon.language == "en":
        if terms[head_at].plural:
            nouns = []  # "Cherries Stem On"
        before = [term for term in terms[:head_at] if term.role is not WordRole.BREAK]
        if len(before) == 1 and before[0].plural:
            nouns.append(before[0])  # "LEAVES GRAPE"
    return any(term.role in PARTS and PARTS[term.role] not in _family_of(entry).parts for term in nouns)


def _head_side(terms: Sequence[Term], head_at: int, lexicon: Lexicon) -> list[Term]:
    """The terms that stand where a noun that the produce describes would stand, the nearest first."""
    if lexicon.language in _HEAD_COMES_FIRST:
        return list(
            takewhile(lambda term: term.role not in (WordRole.BREAK, WordRole.PURPOSE), reversed(terms[:head_at]))
        )
    return list(
        takewhile(lambda term: term.role not in (WordRole.BREAK, WordRole.PURPOSE, WordRole.AND), terms[head_at + 1 :])
    )


def _is_mixture(terms: Sequence[Term], names_at: list[int], lexicon: Lexicon) -> bool:
    """Whether "and" or "with" ties the produce to something else: "Peas & Carrots", "Tofu mit Ingwer"."""
    families = {lexicon.names[terms[at].key].kind.family for at in names_at}
    if len(families) > 1 and any(term.role is WordRole.AND for term in terms[names_at[0] : names_at[-1]]):
        return True
    before = [term.role for term in terms[: names_at[0]]][-2:] if names_at else []
    return before[1:] == [WordRole.AND] and before[0] not in _HARMLESS


def _dried(entry: KindEntry) -> KindEntry | None:
    dried = entry.dried or _family_of(entry).dried
    if dried == entry.kind.family:
        return entry
    return all_entries()[dried] if dried else None
