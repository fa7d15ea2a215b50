"""Finds the head noun among a name's terms, and decides which kind it is, if it is produce at all."""

from collections.abc import Sequence

from kiosk.catalog.kinds.lexicon import Lexicon, Role
from kiosk.catalog.kinds.table import Entry, all_entries
from kiosk.catalog.kinds.terms import Term

_HEAD_COMES_FIRST = ("fr", "es")
_NOUNS_OF_GOODS = (Role.GOODS, Role.USE, Role.FLAVOUR)
_HARMLESS = (Role.NAME, Role.CULTIVAR, Role.FILLER, Role.BREAK)


def with_split_name_joined(terms: list[Term], lexicon: Lexicon) -> list[Term]:
    """Joins a name whose words stand apart or are turned round: "Potatoes, Sweet", "Citron bio vert"."""
    head_first = lexicon.language in _HEAD_COMES_FIRST
    names_at = [at for at, term in enumerate(terms) if term.key in lexicon.names] or [0]
    noun_at = names_at[0] if head_first else next((at for at in names_at if terms[at].plural), names_at[0])
    noun = terms[noun_at]
    family = lexicon.names[noun.key].kind.family if noun.role is Role.NAME else None
    joined = list(terms)
    for at, term in enumerate(terms):
        key = noun.key + term.key if head_first else term.key + noun.key
        if at == noun_at or key not in lexicon.names:
            continue
        # "Orange Juice" is not "Juice Orange" turned round, though "Oranges, Juice" is.
        is_goods = term.role in (Role.GOODS, Role.USE) or term.key in lexicon.doubtful
        if is_goods and not (at > noun_at and noun.plural and lexicon.language != "de"):
            continue
        if lexicon.names[key].kind.family == family:
            # Only a variety: a later word may yet name another family, as in "Potatoes, Red, Sweet".
            joined[at] = Term(key, Role.NAME)
            continue
        rest = terms[:at] + terms[at + 1 :]
        rest[noun_at - (at < noun_at)] = Term(key, Role.NAME, noun.plural)
        return rest
    return joined


def kind_named(terms: Sequence[Term], lexicon: Lexicon) -> Entry | None:
    names_at = [at for at, term in enumerate(terms) if term.role is Role.NAME]
    if names_at:
        head_at = names_at[0] if len(names_at) == 1 else _head_among(names_at, terms, lexicon)
        head = lexicon.names[terms[head_at].key]
    else:
        head_at = next(at for at, term in enumerate(terms) if term.role is Role.CULTIVAR)
        head = lexicon.cultivars[terms[head_at].key]
    if len(terms) == 1:
        return head
    entry = _most_specific(head, terms, lexicon)
    if entry is head and _is_doubtful(terms, head_at, entry, lexicon):
        return None
    if all(term.role in _HARMLESS for term in terms):
        return entry
    # "Chocolate" is a sweet, except beside "Persimmon".
    terms = [term._replace(role=Role.FILLER) if _describes(term, entry, lexicon) else term for term in terms]
    if _is_goods(terms, head_at, lexicon) or _has_other_head(terms, head_at, entry, lexicon):
        return None
    if _is_mixture(terms, names_at, lexicon):
        return None
    return _dried(entry) if any(term.role is Role.DRY for term in terms) else entry


def _head_among(names_at: list[int], terms: Sequence[Term], lexicon: Lexicon) -> int:
    families = {lexicon.names[terms[at].key].kind.family for at in names_at}
    nouns_at = [
        at
        for at in names_at
        if terms[at].key not in lexicon.descriptions
        and not any((terms[at].key, family) in lexicon.marks for family in families)
    ] or names_at
    if lexicon.language in _HEAD_COMES_FIRST:
        return nouns_at[0]
    first = nouns_at[0]
    if lexicon.language == "en" and terms[first].plural:
        return first
    clause_end = next((at for at in range(first, len(terms)) if terms[at].role is Role.BREAK), len(terms))
    return max(at for at in nouns_at if at < clause_end)


def _most_specific(entry: Entry, terms: Sequence[Term], lexicon: Lexicon) -> Entry:
    """A name says more than a mark, and a mark more than a colour: yellow cherry tomatoes are cherry."""
    for term in terms:
        other = lexicon.names.get(term.key) or lexicon.cultivars.get(term.key)
        if other and _narrows(other, entry):
            entry = other
    if entry.kind.parent and not entry.colours:
        return entry
    for term in terms:
        marked = lexicon.marks.get((term.key, entry.kind.family))
        if marked and marked.kind.id != entry.kind.family:
            return marked
    if entry.kind.parent is None:
        for term in terms:
            if term.key in lexicon.colours:
                return lexicon.coloured.get((term.key, entry.kind.id), entry)
    return entry


def _narrows(other: Entry, entry: Entry) -> bool:
    if other.kind.parent == entry.kind.id:
        return True
    # A colour says little: "Jalapeño Green Peppers" are jalapeños.
    is_vague = entry.kind.parent is None or bool(entry.colours)
    if other.kind.family == entry.kind.family:
        return is_vague and other.kind.parent is not None and not other.colours
    return is_vague and entry.kind.family in all_entries()[other.kind.family].loosely


def _describes(term: Term, entry: Entry, lexicon: Lexicon) -> bool:
    return term.role in _NOUNS_OF_GOODS and (term.key, entry.kind.family) in lexicon.marks


def _is_doubtful(terms: Sequence[Term], head_at: int, entry: Entry, lexicon: Lexicon) -> bool:
    """A word with other meanings needs clean company: not "Gala Dinner", "Coco Pops" or "Gurkensalat"."""
    head = terms[head_at]
    if head.role is Role.NAME and (head.plural or head.key not in lexicon.doubtful):
        return False
    # A brand opens the name, and a word that changes a noun's meaning stands next to it.
    suspects = [terms[0], *terms[max(head_at - 1, 0) : head_at + 2]] if head.role is Role.NAME else terms
    if any(term.role is Role.UNKNOWN for term in suspects):
        return True
    related = (entry.kind.family, *all_entries()[entry.kind.family].loosely)
    nouns = (term.key for term in terms if term.role is Role.NAME and term.key not in lexicon.descriptions)
    return any(lexicon.names[noun].kind.family not in related for noun in nouns)


def _is_goods(terms: Sequence[Term], head_at: int, lexicon: Lexicon) -> bool:
    # "Juice Oranges" and "Naranja zumo" are fruit; "Juice Apple" is a drink filed under its noun.
    may_have_use = terms[head_at].plural or lexicon.language in _HEAD_COMES_FIRST
    for at, term in enumerate(terms):
        if term.role is Role.PURPOSE and at > head_at:
            break
        if term.role is Role.GOODS or (term.role is Role.USE and not may_have_use):
            return True
    return False


def _has_other_head(terms: Sequence[Term], head_at: int, entry: Entry, lexicon: Lexicon) -> bool:
    """Whether the produce only describes another noun, known ("Garlic Butter") or not ("Lemon Pledge")."""
    language, plural = lexicon.language, terms[head_at].plural
    if language == "en" and plural:
        return False  # English never puts a describing noun in the plural.
    head_side = terms[:head_at][::-1] if language in _HEAD_COMES_FIRST else terms[head_at + 1 :]
    # German writes an unknown head noun into the same word, so a separate one is a cultivar or a brand.
    unknown_is_head = language != "de" and not plural
    for term in head_side:
        if term.role in (Role.BREAK, Role.PURPOSE):
            break
        if term.role is Role.AND and language not in _HEAD_COMES_FIRST:
            break
        if term.role in _NOUNS_OF_GOODS or (term.role is Role.LEAF and not entry.leafy):
            return True
        if term.role is Role.UNKNOWN and unknown_is_head:
            return True
        if term.role is Role.OF:
            unknown_is_head = True
        elif term.role is Role.CULTIVAR:
            unknown_is_head = False
    return False


def _is_mixture(terms: Sequence[Term], names_at: list[int], lexicon: Lexicon) -> bool:
    """Whether "and" or "with" ties the produce to something else: "Peas & Carrots", "Tofu mit Ingwer"."""
    families = {lexicon.names[terms[at].key].kind.family for at in names_at}
    if len(families) > 1 and any(term.role is Role.AND for term in terms[names_at[0] : names_at[-1]]):
        return True
    before = [term.role for term in terms[: names_at[0]]][-2:] if names_at else []
    return before[1:] == [Role.AND] and before[0] not in _HARMLESS


def _dried(entry: Entry) -> Entry | None:
    dried = entry.dried or all_entries()[entry.kind.family].dried
    if dried == entry.kind.family:
        return entry
    return all_entries()[dried] if dried else None
